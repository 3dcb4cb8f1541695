import pytest

from data.trees import make_classes, make_tree
from oodlens.data.folders import read_class_folders, read_folder
from oodlens.errors import OodlensError


def test_clutter_and_links_change_nothing(tmp_path):
    top = make_classes(tmp_path / "pets")
    make_tree(tmp_path, "elsewhere/a.jpg")
    clean = read_class_folders(top)
    make_tree(top, ".DS_Store", "cat/._0.jpg", "__MACOSX/cat/0.jpg", "cat/.cache/0.jpg")
    make_tree(top, "notes.txt", "cat/Thumbs.db", "docs/about.txt", "cover.jpg")
    for link, target in {
        "cat/again": ".",
        "cat/up": "..",
        "cat/further": "../..",
        "cat/knot": "knot",
        "cat/00.jpg": "3.jpg",
    }.items():
        (top / link).symlink_to(target)
    assert read_class_folders(top) == clean


def test_nesting_accents_suffixes_and_linked_classes(tmp_path):
    top = make_tree(tmp_path / "id", "ze\u0301bu/day one/A.JPG", "ze\u0301bu/b.Png")
    (top / "snow fox").symlink_to(make_tree(tmp_path / "disk", "c.jpeg"))
    images = read_class_folders(top)
    assert (images.classes, images.labels) == (("snow fox", "z\u00e9bu"), (0, 1, 1))
    assert all(images.image(index).mode == "RGB" for index in range(3))


@pytest.mark.parametrize("layout", ["{split}/{name}", "{name}/{split}"])
def test_split_folders_are_respected(tmp_path, layout):
    folders = {"Train": "train", "VALID": "val", "test": "test"}
    expected = {}
    for folder, split in folders.items():
        for label, name in enumerate(("cat", "dog")):
            file = layout.format(split=folder, name=name) + "/a.jpg"
            expected[str(make_tree(tmp_path, file) / file)] = (label, split)
    images = read_class_folders(tmp_path)
    found = zip(images.paths, images.labels, images.given_split, strict=True)
    assert {path: (label, split) for path, label, split in found} == expected


def test_train_can_be_a_class(tmp_path):
    images = read_class_folders(make_classes(tmp_path, ("bus", "train")))
    assert (images.classes, images.given_split) == (("bus", "train"), None)


def test_an_unlabelled_test_folder_is_left_out_with_a_warning(tmp_path, caplog):
    make_classes(tmp_path / "train", count=1)
    make_tree(tmp_path, "test/a.jpg", "test/b.jpg", "test/c.jpg")
    assert read_class_folders(tmp_path).given_split == ("train", "train")
    assert "Leaving out 3 image(s) in no class folder" in caplog.text


def test_a_flat_folder_is_unlabelled(tmp_path):
    images = read_class_folders(make_tree(tmp_path, "a.jpg", "b.jpg"))
    assert (len(images), images.labels, images.classes) == (2, None, ())


def test_a_dangling_link_is_listed_so_that_it_gets_named(tmp_path):
    (tmp_path / "gone.jpg").symlink_to("nowhere.jpg")
    assert read_folder(tmp_path).paths == (str(tmp_path / "gone.jpg"),)


@pytest.mark.parametrize(("link", "kind"), [("test/cat", "splits"), ("train/dog", "classes")])
def test_a_file_cannot_be_in_two_places(tmp_path, link, kind):
    make_classes(tmp_path / "train")
    make_classes(tmp_path / "test")
    (tmp_path / link / "link.jpg").symlink_to(tmp_path / "train/cat/0.jpg")
    with pytest.raises(OodlensError, match=f"is in two {kind}"):
        read_class_folders(tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "No images in"),
        (["cat/a.HEIC"], r"Convert its \.heic"),
        (["a.jpg", "b.jpg", "misc/c.jpg"], "in no class folder"),
        (["pets/cat/a.jpg", "pets/dog/a.jpg"], "single class, 'pets'"),
        (["val/cat/a.jpg", "test/cat/a.jpg"], "no train folder"),
    ],
)
def test_unusable_layouts(tmp_path, files, message):
    with pytest.raises(OodlensError, match=message):
        read_class_folders(make_tree(tmp_path, *files))
