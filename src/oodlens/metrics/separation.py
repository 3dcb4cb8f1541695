"""How far pooled concept scores [N, m] set accepted images apart from rejected ones."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from oodlens.metrics.detection import Floats
from oodlens.metrics.undefined import Undefined

SHRINKAGE = 0.05
PER_CLASS_MINIMUM = 10


def separability(pooled: Floats, accepted: NDArray[np.bool_], minimum: int = 2) -> float:
    """Δμᵀ Σ_w⁻¹ Δμ, with the scatter over the image count, shrunk toward its diagonal."""
    gap, centred = _gap(pooled, accepted, minimum)
    within = centred.T @ centred / len(centred)
    variances = within.diagonal().copy()
    within *= 1 - SHRINKAGE
    np.fill_diagonal(within, variances)
    return float(gap @ cho_solve(cho_factor(within, check_finite=False), gap, check_finite=False))


def effect_size(pooled: Floats, accepted: NDArray[np.bool_]) -> float:
    """Mean absolute Cohen's d of the five concepts where it is largest."""
    gap, centred = _gap(pooled, accepted, 2)
    deviations = np.sqrt(np.sum(centred**2, 0) / (len(centred) - 2))
    return float(np.sort(np.abs(gap) / deviations)[-5:].mean())


def relative_separability(
    per_class: Mapping[str, float | None], baseline: Mapping[str, float | None]
) -> float:
    """Eq. 8: the median over classes of (J − J′) / J′."""
    gains = [
        (value - base) / base
        for name, value in per_class.items()
        if value is not None and (base := baseline.get(name))
    ]
    if not gains:
        raise Undefined("no class has a separability in both runs")
    return float(np.median(gains))


def _gap(pooled: Floats, accepted: NDArray[np.bool_], minimum: int) -> tuple[Floats, Floats]:
    """The groups' difference in means and the centred scores, of the concepts that vary."""
    counts = int(accepted.sum()), int((~accepted).sum())
    if min(counts) < minimum:
        raise Undefined(
            f"{counts[0]} accepted and {counts[1]} rejected images; it takes {minimum} of each"
        )
    means = np.stack([pooled[~accepted].mean(0), pooled[accepted].mean(0)])
    centred = pooled - means[accepted.astype(int)]
    varying = np.abs(centred).max(0) > 1e-12 * np.abs(means).max(0)
    if not varying.any():
        raise Undefined("the concept scores do not vary")
    return (means[1] - means[0])[varying], centred[:, varying]
