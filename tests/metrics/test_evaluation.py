import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from oodlens.metrics.coherency import coherency
from oodlens.metrics.evaluation import evaluate_sets
from oodlens.metrics.intervals import unzip
from oodlens.metrics.observations import Observations, Thresholds
from oodlens.metrics.separation import effect_size, relative_separability, separability

CLASSES = ["a", "b", "c"]


def observations(count, inside, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=count)  # Class c is never predicted.
    scores = random.normal(1.5 * inside, 1, count)
    return Observations(
        inside=np.full(count, inside),
        labels=labels if inside else np.full(count, -1),
        predicted=np.where(random.random(count) < 0.9, labels, 1 - labels),
        concept_predicted=np.where(random.random(count) < 0.8, labels, 1 - labels),
        scores=scores,
        concept_scores=scores + random.normal(0, 0.5, count),
        pooled=random.normal(size=(count, 8)) + scores[:, None] * np.linspace(0, 1, 8),
    )


INSIDE, OUTSIDE = observations(300, True, 0), observations(200, False, 1)
BOTH = Observations.join([INSIDE, OUTSIDE])


def figures(inside=INSIDE, outside=OUTSIDE, gamma=0.5, samples=200):
    return unzip(evaluate_sets(inside, {"x": outside}, Thresholds(gamma, 0.3), CLASSES, samples))


def test_figures_equal_their_definitions():
    found = figures(samples=0)
    accuracies = [np.mean(p == INSIDE.labels) for p in (INSIDE.concept_predicted, INSIDE.predicted)]
    assert found["classification_completeness"] == pytest.approx(
        (accuracies[0] - 1 / 3) / (accuracies[1] - 1 / 3)
    )
    real, concept = BOTH.scores, BOTH.concept_scores
    margin = roc_auc_score(BOTH.inside, real) - 0.5
    accepted = real >= 0.5
    expected = {
        "detection_completeness": (roc_auc_score(BOTH.inside, concept) - 0.5) / margin,
        "verdict_agreement": np.mean(accepted == (concept >= 0.3)),
        "verdict_agreement_same_threshold": np.mean(accepted == (concept >= 0.5)),
        "verdict_agreement_accepted": np.mean(concept[accepted] >= 0.3),
        "verdict_agreement_rejected": np.mean(concept[~accepted] < 0.3),
        "score_correlation": stats.spearmanr(real, concept).statistic,
        "score_error": np.linalg.norm(real - concept) / np.linalg.norm(real - real.mean()),
    }
    assert {name: found["ood"]["x"][name] for name in expected} == pytest.approx(expected)
    own = BOTH.concept_predicted == 1
    assert found["ood"]["x"]["per_class"]["b"]["detection_completeness"] == pytest.approx(
        (roc_auc_score(BOTH.inside[own], concept[own]) - 0.5) / margin
    )


def test_separability_and_effect_size_equal_textbook_forms():
    accepted = BOTH.scores > 0.5
    groups = BOTH.pooled[accepted], BOTH.pooled[~accepted]
    within = sum(len(each) * np.cov(each.T, bias=True) for each in groups) / len(BOTH)
    within = 0.95 * within + 0.05 * np.diag(np.diag(within))
    gap = groups[0].mean(0) - groups[1].mean(0)
    assert separability(BOTH.pooled, accepted) == pytest.approx(gap @ np.linalg.inv(within) @ gap)
    cohens = stats.ttest_ind(*groups).statistic * np.sqrt(1 / len(groups[0]) + 1 / len(groups[1]))
    assert effect_size(BOTH.pooled, accepted) == pytest.approx(np.sort(abs(cohens))[-5:].mean())


def test_intervals_match_scipy_and_hold_their_values():
    found = figures()
    reference = stats.bootstrap(
        (INSIDE.scores, OUTSIDE.scores),
        lambda a, b, axis: stats.mannwhitneyu(a, b, axis=axis).statistic / (300 * 200),
        n_resamples=1000,
        method="percentile",
        rng=0,
    ).confidence_interval
    intervals, values = found["intervals"]["ood"]["x"], found["ood"]["x"]
    assert intervals["auroc"] == pytest.approx(list(reference), abs=0.01)
    for name in values.keys() - {"per_class"}:
        assert intervals[name][0] <= values[name] <= intervals[name][1], name
    assert values["separability_shuffled"] < values["separability"] / 10


def test_undefined_figures_are_null_with_a_reason():
    unlabelled = replace(INSIDE, labels=np.full(300, -1))
    found = figures(unlabelled, replace(OUTSIDE, scores=OUTSIDE.scores + 9), gamma=-99, samples=5)
    json.dumps(found, allow_nan=False)
    assert found["classification_completeness"] is None
    assert "no labels" in found["reasons"]["classification_completeness"]
    values, reasons = found["ood"]["x"], found["reasons"]["ood"]["x"]
    assert values["detection_completeness"] is None
    assert "no better than chance" in reasons["detection_completeness"]
    assert values["separability"] is None and "0 rejected" in reasons["separability"]
    assert values["per_class"]["c"]["separability"] is None


def test_coherency_with_copies_equals_repeating_the_patches():
    random = np.random.default_rng(0)
    cosines, copies = random.random((80, 3)), random.integers(3, size=(80, 3))
    repeated = [np.sort(np.repeat(cosines[:, i], copies[:, i]))[-25:] for i in range(3)]
    assert coherency(cosines, copies) == pytest.approx(np.mean(repeated))
    assert coherency(cosines) == pytest.approx(np.sort(cosines, 0)[-25:].mean())


def test_relative_separability_is_the_median_gain():
    assert relative_separability(
        {"a": 2, "b": 9, "c": 5, "d": None}, {"a": 1, "b": 3, "c": 1, "d": 1}
    ) == pytest.approx(2)
