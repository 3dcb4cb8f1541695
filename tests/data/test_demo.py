import pickle
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageFilter

from oodlens.data.demo import CLASS_PARTS, PARTS, demo_probe, demo_sets, part_masks, redraw
from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError

SETS = demo_sets(10)
DEFINING = Counter(part for parts in CLASS_PARTS.values() for part in parts)


def defining_parts(images, index):
    return set(part_masks(images, index)) & set(DEFINING)


def test_sizes_scale_with_the_class_size():
    assert Counter(SETS.id.labels) == dict.fromkeys(range(8), 10)
    assert {s.name: len(s) for s in (SETS.aux, *SETS.ood)} == {"aux": 53, "near": 20, "far": 20}
    with pytest.raises(OodlensError, match="at least 3"):
        demo_sets(2)


def test_each_class_shows_its_two_shared_parts():
    assert set(DEFINING.values()) == {2}
    for index in range(24):
        masks, parts = part_masks(SETS.id, index), CLASS_PARTS[SETS.id.classes[index % 8]]
        assert set(masks) & set(DEFINING) == set(parts)
        assert {"body", "eyes", "ground", "sky"} <= set(masks) <= set(PARTS)
        assert all(masks[part].shape == (224, 224) and masks[part].sum() > 500 for part in parts)
        assert not (masks[parts[0]] & masks[parts[1]]).any()


def test_the_ood_sets_differ_in_kind():
    near, far = SETS.ood
    classes = [set(parts) for parts in CLASS_PARTS.values()]
    for index in range(8):
        parts = defining_parts(near, index)
        assert len(parts) == 2
        assert parts not in classes
        assert "body" not in part_masks(far, index)
    assert all(len(defining_parts(SETS.aux, index)) < 2 for index in range(len(SETS.aux)))


@pytest.mark.parametrize("index", range(8))
def test_a_redraw_changes_its_part_and_nothing_else(index):
    original = np.asarray(SETS.id.image(index))
    for part, mask in part_masks(SETS.id, index).items():
        changed = (np.asarray(redraw(SETS.id, index, part)) != original).any(axis=2)
        around = np.asarray(Image.fromarray(mask).convert("L").filter(ImageFilter.BoxBlur(2))) > 0
        assert changed[mask].mean() > 0.15, part
        # Slivers thinner than a pixel show in the antialiased picture but in no mask.
        assert (changed & ~around).sum() < 40, part


def test_a_part_can_be_replaced_by_one_of_its_kind():
    stripy = SETS.id.subset([8])
    pictures = [redraw(stripy, 0, "stripes", other) for other in (None, "spots", "stripes")]
    assert len({picture.tobytes() for picture in pictures}) == 3
    assert pictures[2].tobytes() == SETS.id.image(8).tobytes()
    with pytest.raises(OodlensError, match="cannot take the place"):
        redraw(stripy, 0, "stripes", "horns")
    with pytest.raises(OodlensError, match="shows no 'horns'"):
        redraw(stripy, 0, "horns")
    with pytest.raises(OodlensError, match="Only demo images"):
        part_masks(ImageSet("photos", ("/a.jpg",)), 0)


def test_seed_and_path_decide_an_image():
    again = pickle.loads(pickle.dumps(demo_sets(10).id))
    assert again.fingerprint() == SETS.id.fingerprint()
    assert again.image(3).tobytes() == SETS.id.image(3).tobytes()
    for other in (demo_sets(10, seed=1).id, demo_probe(80, seed=0)):
        assert other.labels == SETS.id.labels
        assert other.fingerprint() != SETS.id.fingerprint()
        assert other.image(3).tobytes() != SETS.id.image(3).tobytes()
