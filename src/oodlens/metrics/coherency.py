"""Eq. 14: how close each concept lies to real patches."""

import numpy as np
from numpy.typing import NDArray

from oodlens.metrics.detection import Floats

NEIGHBOURS = 25


def coherency(cosines: Floats, copies: NDArray[np.int64] | None = None) -> float:
    """The mean of each concept's 25 largest cosines with patches; `cosines` is [candidates, m].

    `copies`, of the same shape, says how often a bootstrap sample holds each patch.
    """
    order = np.argsort(-cosines, axis=0)
    counts = np.ones_like(order) if copies is None else np.take_along_axis(copies, order, 0)
    used = np.diff(np.minimum(counts.cumsum(0), NEIGHBOURS), axis=0, prepend=0)
    return float(np.sum(used * np.take_along_axis(cosines, order, 0)) / max(used.sum(), 1))
