import json

import numpy as np
import pytest
from PIL import Image

from oodlens.data.probes.broden import read_broden
from oodlens.data.probes.coco import read_coco
from oodlens.data.probes.demo import read_demo
from oodlens.data.probes.masks import read_masks
from oodlens.errors import OodlensError

SIZE = (6, 4)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def annotation(probe, index=0):
    return probe.annotate(probe.images.paths[index], probe.images.image(index).size)


def areas(probe, index=0):
    return {label: int(mask.sum()) for label, mask in annotation(probe, index).masks.items()}


def write_coco(root, name, images, categories, shapes):
    content = {
        "images": [{"id": at, "file_name": f"{at}.jpg", "width": 6, "height": 4} for at in images],
        "categories": [
            {"id": at, "name": own, "supercategory": parent}
            for at, (own, parent) in enumerate(categories.items())
        ],
        "annotations": [{"image_id": 0, "category_id": c, "segmentation": s} for c, s in shapes],
    }
    (root / "annotations" / f"{name}.json").write_text(json.dumps(content))


@pytest.fixture
def coco(tmp_path):
    codec = pytest.importorskip("pycocotools.mask")
    (tmp_path / "annotations").mkdir()
    for index in range(2):
        save(tmp_path / "val" / f"{index}.jpg", np.zeros((4, 6, 3), np.uint8))
    boxes = [(0, [[x, 0, x + 2, 0, x + 2, 2, x, 2]]) for x in (0, 1)]
    shapes = [*boxes, (0, [[1, 1, 5, 3]]), (1, {"counts": [20, 4], "size": [4, 6]})]
    write_coco(tmp_path, "instances_val", [0, 1], {"dog": "animal", "person": "person"}, shapes)
    write_coco(tmp_path, "instances_train", [5], {"dog": "animal"}, [])
    sky = codec.encode(np.asfortranarray(np.arange(24).reshape(4, 6) < 6, np.uint8))
    sky["counts"] = sky["counts"].decode()
    write_coco(tmp_path, "stuff_val", [0], {"sky": "above", "other": "other"}, [(0, sky), (1, sky)])
    return tmp_path


def test_coco_polygons_run_lengths_and_stuff(coco):
    probe = read_coco(coco)
    assert probe.kinds == {"dog": "object", "person": "object", "sky": "stuff"}
    assert probe.parents == {"dog": "animal", "sky": "above"}
    assert areas(probe) == {"dog": 6, "person": 4, "sky": 6}
    masks, kinds = annotation(probe)
    assert masks["person"][:, 5].all() and masks["sky"][0].all() and kinds == {"object", "stuff"}
    assert annotation(probe, 1) == ({}, {"object"})


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((0, {"counts": [4], "size": [2, 2]}), "the mask has 2×2 pixels, but its image .*0.jpg"),
        ((0, {"size": [4, 6]}), "is damaged"),
        ((9, [[0, 0, 2, 0, 2, 2]]), "unknown category_id 9"),
        ((0, []), "has no segmentation"),
    ],
)
def test_bad_coco_annotations(coco, shape, cause):
    write_coco(coco, "instances_val", [0], {"dog": "animal"}, [shape])
    with pytest.raises(OodlensError, match=f"instances_val.json.*{cause}"):
        annotation(read_coco(coco))


def test_coco_with_resized_images_or_a_broken_file(coco):
    save(coco / "val/0.jpg", np.zeros((8, 12, 3), np.uint8))
    with pytest.raises(OodlensError, match=r"instances_val\.json: the mask has 6×4.*12×8"):
        annotation(read_coco(coco))
    (coco / "annotations/stuff_val.json").write_text("{")
    with pytest.raises(OodlensError, match=r"stuff_val\.json is not in COCO's format"):
        read_coco(coco)


def test_real_coco_masks_have_the_areas_that_the_files_state(photos):
    root = photos / "segmented/coco"
    probe, content = (
        read_coco(root),
        json.loads((root / "annotations/stuff_val2017.json").read_text()),
    )
    assert len(probe.images) == 737 and len(probe.kinds) == 80 + 91
    names, image = (
        {each["id"]: each["name"] for each in content["categories"]},
        content["images"][0],
    )
    found = areas(probe, probe.images.paths.index(str(root / "val2017" / image["file_name"])))
    own = [each for each in content["annotations"] if each["image_id"] == image["id"]]
    stated = {names[e["category_id"]]: e["area"] for e in own if e["category_id"] != 183}
    assert stated and {label: found[label] for label in stated} == pytest.approx(stated, rel=0.05)


@pytest.fixture
def own(tmp_path):
    for name in ("a/x.jpg", "alone.jpg"):
        save(tmp_path / "images" / name, np.zeros((4, 6, 3), np.uint8))
    save(tmp_path / "masks/a/x.png", np.array([[0, 1, 1, 2, 300, 255]] * 4, np.uint16))
    (tmp_path / "labels.csv").write_text("ID;Name;Kind\n1;dog;\n2;sky;Stuff\n300;dog;\n")
    return tmp_path


def test_label_maps(own, caplog):
    probe = read_masks(own)
    assert areas(probe) == {"dog": 12, "sky": 4}
    assert probe.kinds == {"dog": "object", "sky": "stuff"}
    assert len(probe.images) == 1 and "alone.jpg" in caplog.text


def test_a_palette_map_is_read_by_its_indices(own):
    image = Image.new("P", SIZE, 2)
    image.putpalette([0, 0, 0, 9, 9, 9, 200, 10, 10])
    image.save(own / "masks/a/x.png")
    assert areas(read_masks(own)) == {"sky": 24}


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.ones((6, 4), np.uint8), "the mask has 4×6 pixels"),
        (np.full((4, 6), 7, np.uint8), "the value 7, an unknown label: .*labels.csv"),
        (np.full((4, 6, 3), (1, 2, 3), np.uint8), "is a colour picture"),
    ],
)
def test_bad_label_maps(own, pixels, cause):
    save(own / "masks/a/x.png", pixels)
    with pytest.raises(OodlensError, match=f"x.png.*{cause}"):
        annotation(read_masks(own))


@pytest.mark.parametrize("rows", ["1,dog\n1,cat", "1,dog\none,cat", "1,dog\n2,"])
def test_bad_label_tables(own, rows):
    (own / "labels.csv").write_text(f"value,name\n{rows}\n")
    with pytest.raises(OodlensError, match=r"labels\.csv, line 3"):
        read_masks(own)


def test_ade20k(photos, tmp_path):
    table = tmp_path / "objectInfo150.txt"
    table.write_text("Idx\tName\n" + "".join(f"{n}\tthing, no. {n}\n" for n in range(1, 151)))
    probe = read_masks(photos / "segmented/ade20k", labels=table)
    assert len(probe.images) == 30 and "thing, no. 1" in areas(probe)


@pytest.fixture
def broden(tmp_path):
    for name in ("ade/a.jpg", "dtd/b.jpg"):
        save(tmp_path / "images" / name, np.zeros((4, 6, 3), np.uint8))
    planes = {"object": [12, 300, 0], "part_1": [300, 0, 0], "part_2": [0, 0, 21]}
    for name, values in planes.items():
        high, low = np.divmod(np.array([values] * 2), 256)
        save(tmp_path / f"images/ade/a_{name}.png", np.dstack([low, high, 0 * low]).astype("u1"))
    (tmp_path / "index.csv").write_text(
        "image,split,ih,iw,sh,sw,color,object,part,material,scene,texture\n"
        "ade/a.jpg,train,4,6,2,3,,ade/a_object.png,ade/a_part_1.png;ade/a_part_2.png,,,\n"
        "dtd/b.jpg,val,4,6,2,3,,,,,,314;315\n"
    )
    (tmp_path / "label.csv").write_text(
        "number,name,category,frequency,coverage,syns\n12,wall,object(90);part(1),91,9.5,\n"
        "21,head,part(40),40,1.0,\n300,door,object(5);part(8),13,1.0,gate;portal\n"
        "314,striped,texture(9),9,9,\n315,lined,texture(9),9,9,\n"
    )
    return tmp_path


def test_broden(broden):
    probe = read_broden(broden)
    assert areas(probe) == {"wall": 8, "door": 16, "head": 8}
    assert areas(probe, 1) == {"striped": 24, "lined": 24}
    assert [annotation(probe, at).kinds for at in (0, 1)] == [{"object", "part"}, {"texture"}]
    assert (probe.kinds["wall"], probe.kinds["door"], probe.numbers[21]) == (
        "object",
        "part",
        "head",
    )


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.ones((2, 3, 3), np.uint8), "257, an unknown label"),
        (np.ones((3, 3, 3), np.uint8), "3×3"),
    ],
)
def test_bad_broden_masks(broden, pixels, cause):
    save(broden / "images/ade/a_object.png", pixels)
    with pytest.raises(OodlensError, match=f"a_object.png.*{cause}"):
        annotation(read_broden(broden))


def test_a_sample_keeps_each_image_with_its_masks():
    whole = read_demo(16, seed=0)
    part = whole.sample(3, seed=1)
    assert len(part.images) == 3
    assert areas(part, 2) == areas(whole, whole.images.paths.index(part.images.paths[2]))
    assert {"stripes", "wings"} < areas(whole).keys() <= whole.kinds.keys()
