"""How closely the concept world follows the canonical world."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from oodlens.metrics.detection import Floats
from oodlens.metrics.undefined import Undefined


def accuracy(predicted: NDArray[np.int64], labels: NDArray[np.int64]) -> float:
    if not len(labels) or labels.min() < 0:
        raise Undefined("the ID images have no labels")
    return float(np.mean(predicted == labels))


def classification_completeness(concept_accuracy: float, accuracy: float, classes: int) -> float:
    chance = 1 / classes
    if accuracy <= chance:
        raise Undefined("the classifier is no better than chance")
    return (concept_accuracy - chance) / (accuracy - chance)


def detection_completeness(concept_auroc: float, auroc: float) -> float:
    """Eq. 2, and eq. 11 when `concept_auroc` is that of one predicted class."""
    if auroc <= 0.5:
        raise Undefined("the detector is no better than chance")
    return (concept_auroc - 0.5) / (auroc - 0.5)


def agreement(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float:
    if not len(first):
        raise Undefined("no image has this verdict")
    return float(np.mean(first == second))


def score_correlation(scores: Floats, concept_scores: Floats) -> float:
    """Spearman's correlation."""
    if np.ptp(scores) == 0 or np.ptp(concept_scores) == 0:
        raise Undefined("a world gives every image the same score")
    return float(np.corrcoef(rankdata(scores), rankdata(concept_scores))[0, 1])


def score_error(scores: Floats, concept_scores: Floats) -> float:
    """Root mean squared difference, in standard deviations of the canonical score."""
    if np.ptp(scores) == 0:
        raise Undefined("the detector gives every image the same score")
    return float(np.sqrt(np.mean((scores - concept_scores) ** 2)) / scores.std())
