"""How well scores tell ID from OOD images. ID is the positive class, and scores high."""

import math

import numpy as np
from numpy.typing import NDArray

from oodlens.metrics.undefined import Undefined

Floats = NDArray[np.float64]
ACCEPTED_SHARE = 0.95


def auroc(inside: Floats, outside: Floats) -> float:
    """The chance that an ID image outscores an OOD image; ties count half."""
    _need_both(inside, outside)
    ordered = np.sort(outside)
    wins = np.searchsorted(ordered, inside, "left") + np.searchsorted(ordered, inside, "right")
    return float(wins.sum() / (2 * len(inside) * len(outside)))


def fpr95(inside: Floats, outside: Floats) -> float:
    """The share of OOD images accepted where 95% of the ID images are."""
    _need_both(inside, outside)
    return float(np.mean(outside >= threshold(inside)))


def threshold(inside: Floats) -> float:
    """γ: the highest threshold that accepts at least 95% of these ID scores."""
    return float(np.sort(inside)[-math.ceil(round(ACCEPTED_SHARE * len(inside), 9))])


def matching_threshold(scores: Floats, gamma: float, concept_scores: Floats) -> float:
    """The concept world's threshold that accepts as many of these ID images as γ does.

    Within the gap that allows, it lies as γ lies in its own, so equal scores give γ itself.
    """
    real, concept = np.sort(scores), np.sort(concept_scores)
    rejected = int(np.sum(real < gamma))
    if rejected == len(real):
        return float(concept[-1] + (gamma - real[-1]))
    if rejected == 0:
        return float(concept[0] - (real[0] - gamma))
    depth = (real[rejected] - gamma) / (real[rejected] - real[rejected - 1])
    return float(concept[rejected] - depth * (concept[rejected] - concept[rejected - 1]))


def _need_both(inside: Floats, outside: Floats) -> None:
    if not len(inside) or not len(outside):
        raise Undefined(f"no {'OOD' if len(inside) else 'ID'} image")
