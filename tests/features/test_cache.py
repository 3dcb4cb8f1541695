import os
import shutil
from dataclasses import replace

import pytest
import torch
from PIL import Image

from oodlens import OodlensError, Preprocessing
from oodlens.backbones.cutting import cut
from oodlens.backbones.zoo import create_model
from oodlens.data.sources import open_images
from oodlens.features import inventory
from oodlens.features.cache import FeatureCache
from oodlens.features.extraction import Extractor, InputStep


def cache(root, layer="stage4", size=32, change=None, **options):
    model = create_model("timm", "tiny", False, None).requires_grad_(False)
    if change:
        change(model)
    classifier = cut(model, layer, Preprocessing(size))
    return FeatureCache(Extractor(classifier, torch.device("cpu"), **options), root)


@pytest.fixture
def folder(folders, tmp_path):
    return shutil.copytree(folders / "ood", tmp_path / "images")


def test_cached_maps_equal_the_backbones(tmp_path, folder):
    images, first = open_images(folder), cache(tmp_path)
    steps = first.extractor.classifier.preprocessing
    pixels = steps.pixels([steps.crop(images.image(index)) for index in range(len(images))])
    expected = first.extractor.classifier.features(pixels)
    torch.testing.assert_close(torch.cat(list(first.features(images).batches())), expected)
    assert cache(tmp_path).holds(open_images(folder))
    fast = torch.cat(list(cache(tmp_path, precision="fast").features(images).batches()))
    assert (fast - expected).norm() < 0.03 * expected.norm()


@pytest.mark.parametrize(
    "difference",
    [
        {"change": lambda model: model.stage1[0].weight[0, 0, 0, 0].add_(1e-3)},
        {"change": lambda model: model.stage1.__setitem__(1, torch.nn.GELU())},
        {"change": lambda model: model.register_buffer("shift", torch.ones(1), persistent=False)},
        {"change": lambda model: setattr(model, "mean", [0.5, 0.4, 0.3])},
        {"layer": "stage3"},
        {"size": 48},
        {"precision": "fast"},
        {"step": InputStep("darker", lambda pixels: pixels / 2)},
    ],
)
def test_another_model_misses(tmp_path, folder, difference):
    cache(tmp_path).features(open_images(folder))
    assert not cache(tmp_path, **difference).holds(open_images(folder))


def test_a_changed_image_misses_even_with_its_old_time(tmp_path, folder):
    cache(tmp_path).features(open_images(folder))
    before = (folder / "0.png").stat()
    Image.new("RGB", (9, 9)).save(folder / "0.png")
    os.truncate(folder / "0.png", before.st_size)
    os.utime(folder / "0.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not cache(tmp_path).holds(open_images(folder))


def test_unreadable_images_are_left_out_and_named(tmp_path, folder):
    whole = cache(tmp_path).features(open_images(folder))
    (folder / "00 empty.jpg").touch()
    (folder / "5 cut.png").write_bytes((folder / "0.png").read_bytes()[:200])
    found = cache(tmp_path).features(open_images(folder))
    assert found.images.paths == whole.images.paths
    assert ["empty.jpg" in found.skipped[0], "cut.png" in found.skipped[1]] == [True, True]
    torch.testing.assert_close(found.take(range(len(found))), whole.take(range(len(whole))))


def test_a_shortened_entry_is_extracted_again(tmp_path, folder):
    first = cache(tmp_path).features(open_images(folder))
    expected = first.take([len(first) - 1])
    os.truncate(first.store.path, 100)
    assert torch.equal(
        cache(tmp_path).features(open_images(folder)).take([len(first) - 1]), expected
    )


def test_space_is_checked_first(tmp_path, folder, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(OodlensError, match="cache_dir"):
        cache(tmp_path).features(open_images(folder))
    assert inventory.list_entries(tmp_path) == []


def test_entries_are_listed_and_cleared_and_other_files_stay(tmp_path, folder):
    images = open_images(folder)
    (
        cache(tmp_path).features(images),
        cache(tmp_path).features(replace(images, paths=images.paths[:3])),
    )
    (tmp_path / "features" / "mine").mkdir()
    first, second = inventory.list_entries(tmp_path)
    inventory.clear(tmp_path, first.folder.name)
    assert inventory.list_entries(tmp_path) == [second]
    inventory.clear(tmp_path, "all")
    assert os.listdir(tmp_path / "features") == ["mine"]
