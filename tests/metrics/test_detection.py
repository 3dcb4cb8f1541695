import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from oodlens.metrics.detection import auroc, fpr95, matching_threshold, threshold
from oodlens.metrics.undefined import Undefined

tied = st.lists(st.integers(-20, 20), min_size=1, max_size=80).map(lambda v: np.array(v, float))
distinct = st.lists(st.integers(-999, 999), min_size=30, max_size=30, unique=True).map(np.array)


def labelled(inside, outside):
    return np.r_[np.ones(len(inside)), np.zeros(len(outside))], np.r_[inside, outside]


@given(tied, tied, st.sampled_from([1e-9, 1, 1e9]))
def test_auroc_equals_scikit_learn_at_any_scale(inside, outside, scale):
    expected = roc_auc_score(*labelled(inside, outside))
    assert auroc(inside * scale, outside * scale) == pytest.approx(expected)


@given(tied, tied)
def test_fpr95_equals_scikit_learn_with_id_as_positive(inside, outside):
    false, true, _ = roc_curve(*labelled(inside, outside), drop_intermediate=False)
    assert fpr95(inside, outside) == pytest.approx(false[np.argmax(true >= 0.95)])


@given(distinct, distinct, st.integers(-1100, 1100))
def test_matching_threshold_accepts_as_many(scores, concept_scores, gamma):
    matched = matching_threshold(scores, gamma, concept_scores)
    assert np.sum(concept_scores >= matched) == np.sum(scores >= gamma)
    assert matching_threshold(scores, gamma, scores) == pytest.approx(gamma)


def test_threshold_accepts_95_percent():
    assert np.mean(np.arange(240.0) >= threshold(np.arange(240.0))) == 0.95


def test_an_empty_group_has_no_auroc():
    with pytest.raises(Undefined, match="no OOD image"):
        auroc(np.ones(3), np.ones(0))
