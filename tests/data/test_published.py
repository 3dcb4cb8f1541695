import shutil

import pytest

from data.trees import make_classes, make_tree
from oodlens.data.published.catalogue import read_published
from oodlens.data.published.coco import read_coco, without_animals
from oodlens.data.sources import open_ood
from oodlens.errors import OodlensError


def test_awa2_follows_the_real_class_list(photos, tmp_path):
    listing = photos / "formats/awa2/classes.txt"
    names = listing.read_text().split()[1::2]
    folder = tmp_path / "Animals_with_Attributes2"
    make_classes(folder / "JPEGImages", names, 1)
    shutil.copyfile(listing, folder / "classes.txt")
    for root in (tmp_path, folder):
        images = read_published("awa2", root)
        assert len(images.classes) == 50
        assert images.classes[:3] == ("antelope", "grizzly+bear", "killer+whale")
        assert [path.split("/")[-2] for path in images.paths] == names
        assert images.labels == tuple(range(50))


def test_real_coco_annotations_lose_their_animals(photos):
    names = without_animals(photos / "formats/coco/instances_val2017_trimmed.json")
    assert len(names) == 5
    assert "000000017627.jpg" in names
    assert not {int(name[:-4]) for name in names} & {10363, 16010, 16228, 17178, 17899}


def test_the_coco_sample_is_fixed(photos):
    first, second = (read_coco(photos / "segmented/coco", sample=50) for _ in range(2))
    assert first.paths == second.paths
    assert len(set(first.paths)) == 50


def test_a_bare_name_is_the_published_set_only_with_a_root(tmp_path, monkeypatch, caplog):
    make_tree(tmp_path, "sun/a.jpg", "root/SUN/images/a.jpg", "root/SUN/images/b.jpg")
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "root"
    assert len(open_ood(["sun"])[0]) == len(open_ood(["./sun"], root)[0]) == 1
    assert len(open_ood(["sun"], root)[0]) == 2
    assert "published set has 10000" in caplog.text
    with pytest.raises(OodlensError, match=r"set data\.root"):
        open_ood(["places"])
    with pytest.raises(OodlensError, match="oodlens download data=places"):
        open_ood(["places"], root)
