import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data.trees import make_tree
from oodlens.data.imageset import ImageSet
from oodlens.data.splits import hold_out, split_images
from oodlens.errors import OodlensError

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def labelled(sizes, top="/nowhere", given_split=None):
    labels = tuple(label for label, size in enumerate(sizes) for _ in range(size))
    paths = tuple(f"{top}/{index}.jpg" for index in range(len(labels)))
    return ImageSet("set", paths, labels, tuple("abcd"[: len(sizes)]), given_split)


def as_lists(split):
    return [part.tolist() for part in split]


@quick
@given(st.lists(st.integers(3, 40), min_size=2, max_size=4), st.integers(-5, 2**40))
def test_a_split_is_a_stratified_partition(sizes, seed):
    images = labelled(sizes)
    split = split_images(images, seed=seed)
    assert sorted(np.concatenate(split)) == list(range(len(images)))
    for part, share in zip(split, (0.6, 0.2, 0.2), strict=True):
        counts = np.bincount(np.array(images.labels)[part], minlength=len(sizes))
        assert part.dtype == np.int64
        assert counts.min() >= 1
        assert np.abs(counts - share * np.array(sizes)).max() <= 1


def test_only_the_seed_changes_a_split():
    images = labelled([20, 20])
    split = as_lists(split_images(images))
    assert as_lists(split_images(labelled([20, 20], "/moved"))) == split
    assert as_lists(split_images(images.with_classes(["z", "b", "a"]))) == split
    assert as_lists(split_images(images, seed=1)) != split


@pytest.mark.parametrize("other", ["val", "test"])
def test_a_missing_part_is_carved_out_of_train(other):
    split = split_images(labelled([10, 10], given_split=(("train",) * 8 + (other,) * 2) * 2))
    assert getattr(split, other).tolist() == [8, 9, 18, 19]
    assert [len(part) for part in split] == [12, 4, 4]


def test_a_whole_given_split_stands():
    images = labelled([3, 3], given_split=("test", "train", "val") * 2)
    assert as_lists(split_images(images)) == [[1, 4], [2, 5], [0, 3]]


def test_links_to_one_file_stay_together(tmp_path):
    make_tree(tmp_path, *(f"{index}.jpg" for index in range(10)))
    for index in range(10):
        (tmp_path / f"{index + 10}.jpg").symlink_to(f"{index}.jpg")
    images = ImageSet("set", tuple(f"{tmp_path}/{index}.jpg" for index in range(20)))
    assert [len(set(part % 10)) for part in split_images(images)] == [6, 2, 2]


@pytest.mark.parametrize(
    "fractions", [(60, 20, 20), (0.8, 0.2), (1, 0, 0), (0.6, 0.2, np.nan), "abc", 0.6]
)
def test_bad_fractions(fractions):
    with pytest.raises(OodlensError, match="three positive fractions"):
        split_images(labelled([5, 5]), fractions)


def test_too_few_images():
    with pytest.raises(OodlensError, match="Class 'b' of set has 2 image"):
        split_images(labelled([5, 2]))
    with pytest.raises(OodlensError, match="auxiliary set has 1 image"):
        hold_out(1, 0.2, 0)


@quick
@given(st.integers(2, 200), st.floats(0.01, 0.99))
def test_holding_out_leaves_both_sides_filled(count, fraction):
    train, val = hold_out(count, fraction, 0)
    assert sorted([*train, *val]) == list(range(count))
    assert 1 <= len(val) < count
    assert abs(len(val) - fraction * count) <= 1
