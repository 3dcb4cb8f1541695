"""Every figure of a concept model, with its interval."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from oodlens.metrics.coherency import coherency
from oodlens.metrics.detection import Floats, auroc
from oodlens.metrics.fidelity import detection_completeness
from oodlens.metrics.intervals import SAMPLES, Estimate, estimate
from oodlens.metrics.observations import (
    Observations,
    Thresholds,
    classification_figures,
    detection_figures,
)
from oodlens.metrics.separation import PER_CLASS_MINIMUM, separability

Rows = NDArray[np.int64]
_INFLATED_BY_REPEATS = ("separability", "effect_size")


def evaluate_sets(
    inside: Observations,
    outside: Mapping[str, Observations],
    thresholds: Thresholds,
    classes: Sequence[str],
    samples: int = SAMPLES,
) -> dict[str, Any]:
    """Nested estimates: those of the ID images, and under "ood" those of each set."""
    draws = _resamples(inside, samples)
    tree: dict[str, Any] = {
        name: estimate(figure, inside, (inside[rows] for rows in draws))
        for name, figure in classification_figures(len(classes)).items()
    }
    with threadpool_limits(1, "blas"):  # Thousands of small solves: threads only slow them down.
        tree["ood"] = {
            name: _evaluate_set(Observations.join([inside, seen]), thresholds, classes, samples)
            for name, seen in outside.items()
        }
    return tree


def evaluate_coherency(cosines: Floats, images: Rows, image_count: int) -> Estimate:
    """From each concept's nearest patches [candidates, m], resampling the images they are from."""
    random = np.random.default_rng(0)
    even = np.full(image_count, 1 / image_count)
    copies = (random.multinomial(image_count, even)[images] for _ in range(SAMPLES))
    return estimate(partial(coherency, cosines), np.ones_like(images), copies, recentre=True)


def _evaluate_set(
    seen: Observations, thresholds: Thresholds, classes: Sequence[str], samples: int
) -> dict[str, Any]:
    draws = _resamples(seen, samples)
    tree: dict[str, Any] = {
        name: estimate(figure, seen, (seen[rows] for rows in draws), name in _INFLATED_BY_REPEATS)
        for name, figure in detection_figures(thresholds).items()
    }
    accepted = seen.scores >= thresholds.canonical
    tree["separability_shuffled"] = _shuffled(seen.pooled, accepted, 2, samples)
    everyone = np.arange(len(seen))
    # Eq. 11 keeps the global AUROC as denominator, so each resample carries its own.
    with_auroc = [(rows, seen[rows].auroc()) for rows in (everyone, *draws)]

    def completeness(label: int, sample: tuple[Rows, float]) -> float:
        rows = sample[0][seen.concept_predicted[sample[0]] == label]
        scores, inside = seen.concept_scores[rows], seen.inside[rows]
        return detection_completeness(auroc(scores[inside], scores[~inside]), sample[1])

    def class_separability(label: int, rows: Rows) -> float:
        minimum = PER_CLASS_MINIMUM if rows is everyone else 2
        rows = rows[seen.predicted[rows] == label]
        return separability(seen.pooled[rows], accepted[rows], minimum)

    tree["per_class"] = {}
    for label, name in enumerate(classes):
        own = seen.predicted == label
        tree["per_class"][name] = {
            "detection_completeness": estimate(
                partial(completeness, label), with_auroc[0], with_auroc[1:]
            ),
            "separability": estimate(partial(class_separability, label), everyone, draws, True),
            "separability_shuffled": _shuffled(
                seen.pooled[own], accepted[own], PER_CLASS_MINIMUM, samples
            ),
        }
    return tree


def _shuffled(pooled: Floats, accepted: NDArray[np.bool_], minimum: int, samples: int) -> Estimate:
    """What chance alone gives: the median and the central 95% under shuffled verdicts."""
    random = np.random.default_rng(0)

    def shuffles() -> Iterator[NDArray[np.bool_]]:
        return (random.permutation(accepted) for _ in range(max(samples, 1)))

    figure = partial(separability, pooled, minimum=minimum)
    if (real := estimate(figure, accepted)).value is None:
        return real
    values = [each.value for each in (estimate(figure, s) for s in shuffles()) if each.value]
    low, middle, high = map(float, np.quantile(values or [0.0], [0.025, 0.5, 0.975]))
    return Estimate(middle, (low, high))


def _resamples(seen: Observations, samples: int) -> list[Rows]:
    """Bootstrap rows that keep the numbers of ID and OOD images."""
    random = np.random.default_rng(0)
    groups = np.flatnonzero(seen.inside), np.flatnonzero(~seen.inside)
    return [np.concatenate([random.choice(g, len(g)) for g in groups]) for _ in range(samples)]
