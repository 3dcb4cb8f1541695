import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from oodlens.align.counting import Counts, pack, unpack
from oodlens.align.quantile import top_quantile

sides = st.tuples(st.integers(1, 12), st.sampled_from([1, 7, 64, 70]))
grids = st.tuples(st.integers(1, 4), st.integers(1, 5))


@given(st.integers(0, 2**16), sides, grids)
def test_counts_equal_a_loop_over_pixels(seed, shape, grid):
    rng, counts = np.random.default_rng(seed), Counts(3, 4, shape)
    both, fired, labelled = np.zeros((3, 4), int), np.zeros((3, 4), int), np.zeros(4, int)
    for _ in range(3):
        margins, counted = rng.normal(-0.7, 1, (3, *grid)), rng.random(4) < 0.8
        masks = rng.random((4, *shape)) < 0.4
        labels = np.flatnonzero(counted & masks.any((1, 2)))
        counts.add(margins, labels, pack(masks[labels]), counted)
        resized = F.interpolate(torch.from_numpy(margins)[None], shape, mode="bilinear")[0].numpy()
        for label in np.flatnonzero(counted):
            for y, x in np.ndindex(shape):
                labelled[label] += masks[label, y, x]
                for direction in range(3):
                    fired[direction, label] += resized[direction, y, x] > 0
                    both[direction, label] += resized[direction, y, x] > 0 and masks[label, y, x]
    assert (counts.both == both).all()
    assert (counts.fired == fired).all()
    assert (counts.labelled == labelled).all()


def test_a_direction_whose_lines_span_several_chunks_is_counted_once():
    counts, masks = Counts(9, 1, (300, 300)), np.ones((1, 300, 300), bool)
    counts.add(np.ones((9, 2, 2)), np.array([0]), pack(masks), np.array([True]))
    assert counts.both.ravel().tolist() == counts.fired.ravel().tolist() == [90_000] * 9


def test_measures_follow_their_formulas():
    counts, mask = Counts(1, 2, (1, 8)), np.array([[[0, 0, 1, 1, 1, 1, 1, 0]]], bool)
    margins = np.array([[[1.0, 1, 1, 1, -1, -1, -1, -1]]])
    counts.add(margins, np.array([0]), pack(mask), np.array([True, True]))
    assert counts.measure("iou").tolist() == [[2 / 7, 0]]
    assert counts.measure("f1").tolist() == [[4 / 9, 0]]
    assert counts.measure("recall").tolist() == [[2 / 5, 0]]
    assert counts.support.tolist() == [1, 0]


@given(arrays(bool, sides))
def test_packing_loses_nothing(mask):
    assert (unpack(pack(mask), mask.shape[1]) == mask).all()


@given(
    arrays(np.float32, (37, 3), elements=st.floats(width=32, allow_nan=False)),
    st.sampled_from([0.005, 0.1, 0.5, 1.0]),
    st.integers(1, 9),
)
def test_thresholds_are_exact_for_any_values_and_batches(values, share, parts):
    found = top_quantile(lambda: np.array_split(values, parts), 3, share)
    assert (found == np.sort(values, 0)[max(0, 36 - int(37 * share))]).all()


@pytest.mark.parametrize("shift", [0, -50, 1e4])
def test_thresholds_equal_numpys_quantile_without_error(shift):
    values = (np.random.default_rng(0).standard_t(2, (20_011, 4)) + shift).astype(np.float32)
    values[:, 0] = values[:, 0].clip(min=shift)  # Many ties, as after a ReLU.
    found = top_quantile(lambda: np.array_split(values, 7), 4, 0.005)
    assert (found == np.quantile(values, 0.995, axis=0, method="inverted_cdf")).all()
