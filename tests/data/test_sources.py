import pytest
from PIL import Image

from data.trees import make_classes, make_tree
from oodlens.data.sources import open_images, open_ood, open_sets
from oodlens.errors import OodlensError


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    make_classes(tmp_path / "pets")
    make_tree(tmp_path, "aux/a.jpg", "aux/deep/b.jpg", "far/a.jpg", "one/cat/a.jpg")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/x.jpg").symlink_to(tmp_path / "pets/cat/0.jpg")
    monkeypatch.chdir(tmp_path)


def test_folders_open_with_absolute_paths(tmp_path):
    sets = open_sets("pets/", "aux", ["far"])
    assert (sets.name, sets.id.classes, len(sets.aux)) == ("pets", ("cat", "dog"), 2)
    assert sets.ood[0].paths == (str(tmp_path / "far/a.jpg"),)
    assert open_sets("pets", "synthetic", "far").aux is None


def test_the_reference_photos(photos):
    sets = open_sets(photos / "animals", photos / "coco", [photos / "sun", photos / "textures"])
    assert [len(images) for images in (sets.id, sets.aux, *sets.ood)] == [1197, 743, 530, 500]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        (("nowhere", "aux", ["far"]), "ID source .*nowhere does not exist"),
        (("pets", "", ["far"]), "No auxiliary set"),
        (("one", "aux", ["far"]), "single class, 'cat'"),
        (("pets", "aux", []), "No test OOD set"),
        (("pets", "aux", ["far/a.jpg"]), "neither a folder nor a CSV"),
        (("pets", "aux", ["aux"]), "training as auxiliary images"),
        (("pets", "aux", ["aux/deep"]), "training as auxiliary images"),
        (("pets", "aux", ["linked"]), "training as ID images"),
        (("pets", "pets/cat", ["far"]), "auxiliary set 'cat'.*as ID images"),
        (("pets", "aux", ["far", "./far"]), "same images"),
        (("pets", 3, ["far"]), "Cannot read images from"),
    ],
)
def test_bad_input_is_one_line(sources, message):
    with pytest.raises(OodlensError, match=message) as error:
        open_sets(*sources)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["a/test", "b/test", "c/sun"], ["a_test", "b_test", "sun"]),
        (["a/x/test", "b/x/test"], ["a_x_test", "b_x_test"]),
        (["a/id"], ["a_id"]),
    ],
)
def test_ood_names_stay_apart(tmp_path, given, names):
    make_tree(tmp_path, *(f"{folder}/a.jpg" for folder in given))
    assert [images.name for images in open_ood(given)] == names


def test_images_to_explain(tmp_path):
    (tmp_path / "list.csv").write_text("path,label\nfar/a.jpg,x\n")
    sources = ("far/a.jpg", "pets", "list.csv", ["far/a.jpg", tmp_path / "aux", "far"])
    opened = [open_images(source) for source in sources]
    assert [(len(s), s.labels) for s in opened] == [(1, None), (10, None), (1, None), (3, None)]


def test_a_csv_without_a_known_label_column_says_so(tmp_path, caplog):
    (tmp_path / "list.csv").write_text("path,species\npets/cat/0.jpg,cat\n")
    assert open_sets("list.csv", None, ["far"]).id.labels is None
    assert "no filled 'label' column" in caplog.text


def test_a_csv_gives_labels_and_splits(tmp_path):
    rows = "File Name;Class;Split\ncat\\0.jpg;cat;Train\ndog/0.jpg;dog;validation\n"
    (tmp_path / "pets/list.csv").write_text(rows)
    images = open_sets("pets/list.csv", None, ["far"]).id
    assert images.paths == (str(tmp_path / "pets/cat/0.jpg"), str(tmp_path / "pets/dog/0.jpg"))
    assert (images.labels, images.given_split) == ((0, 1), ("train", "val"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("pets/none.jpg,cat,train", "line 3: there is no file"),
        ("pets/cat/1.jpg,,train", "line 3: the label is empty"),
        ("pets/cat/1.jpg,Cat,train", "line 3: .* letter case"),
        ("pets/cat/1.jpg,cat,later", "line 3: unknown split"),
        ("pets/cat/0.jpg,cat,test", "two splits"),
    ],
)
def test_a_bad_csv_row_is_named(tmp_path, row, message):
    (tmp_path / "list.csv").write_text(f"path,label,split\npets/cat/0.jpg,cat,train\n{row}\n")
    with pytest.raises(OodlensError, match=message):
        open_sets("list.csv", None, ["far"])


class ImageFolder:
    def __init__(self, root):
        self.root, self.classes = root, ["dog", "cat"]
        self.samples = [(f"{root}/cat/0.jpg", 1), (f"{root}/dog/0.jpg", 0)]

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        return "a tensor", self.samples[index][1]


def test_an_image_folder_stands_for_its_files(tmp_path):
    images = open_sets(ImageFolder("pets"), None, ["far"]).id
    assert (images.name, images.classes, images.labels) == ("pets", ("dog", "cat"), (1, 0))
    assert images.paths[0] == str(tmp_path / "pets/cat/0.jpg")


def test_any_data_set_of_pil_images_is_known_by_content():
    def greys(*values):
        return [Image.new("L", (4, 4), value) for value in values]

    inside = list(zip(greys(0, 1), (1, 0), strict=True))
    sets = open_sets(inside, greys(2), [greys(3), greys(4)])
    assert (sets.id.labels, sets.id.classes) == ((1, 0), ("0", "1"))
    assert sets.id.subset([1]).image(0).getpixel((0, 0)) == (1, 1, 1)
    assert [images.name for images in sets.ood] == ["images", "images_2"]
    assert open_images(greys(3)).fingerprint() == sets.ood[0].fingerprint()
    with pytest.raises(OodlensError, match="also used for training"):
        open_sets(inside, None, [greys(1)])
    with pytest.raises(OodlensError, match="Remove its transform"):
        open_images([([0.5], 1)])
