"""Blend the linear part, recovery and the network into one decoder that follows the detector."""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import approx_fprime, least_squares
from torch import Tensor

from oodlens.concepts.model import ConceptModel
from oodlens.concepts.recovery import TRAITS, reach, traits
from oodlens.detectors.judge import Judge

_DECILES = np.linspace(0, 1, 11)
_RIDGE = 0.03
_DIFFERENCE = 0.01  # Far above float32's noise. Finite differences suit any detector.
_MOST_ROUNDS = 8


class _Parts(NamedTuple):
    """Of one batch. `start` and `network` are mean patches where those stand for the maps."""

    start: Tensor
    network: Tensor
    correction: Tensor
    traits: Tensor

    def blended(self, share: Tensor, weights: Tensor) -> Tensor:
        factors = reach(self.traits, weights)
        if self.start.shape == self.correction.shape:
            correction = factors * self.correction
        else:
            correction = factors.mT @ self.correction / factors.shape[1]
        return self.start + correction + share * self.network


@torch.no_grad()
def with_recovery(
    model: ConceptModel, judge: Judge, steps: int, maps: Iterable[Tensor], real: Tensor
) -> tuple[ConceptModel, Tensor]:
    """A copy with recovery, its reach and the network's share fitted to the maps' `real` scores,
    and the scores that it gives them.

    Errors count in ranks: the share of images between two scores is the chance that a threshold
    falls between them.
    """
    batches = [_parts(model, judge.averages, steps, each) for each in maps]
    standardise = _standardising(torch.cat([each.traits.flatten(0, 1) for each in batches]))
    deciles = np.quantile(real.numpy(), _DECILES)
    ranks = np.interp(real.numpy(), deciles, _DECILES)

    def unpacked(point: NDArray[np.float64]) -> tuple[Tensor, Tensor]:
        values = torch.from_numpy(point).to(standardise)
        return values[0], standardise @ values[1:]

    def scores(point: NDArray[np.float64]) -> Tensor:
        return judge.scores(each.blended(*unpacked(point)) for each in batches)

    def errors(point: NDArray[np.float64]) -> NDArray[np.float64]:
        missed = np.interp(scores(point).numpy(), deciles, _DECILES) - ranks
        return np.concatenate([np.nan_to_num(missed, nan=1), _RIDGE * point])

    best = least_squares(
        errors,
        np.zeros(1 + TRAITS),
        lambda point: approx_fprime(point, errors, _DIFFERENCE),
        ftol=0.01,
        max_nfev=_MOST_ROUNDS,
    ).x
    share, weights = unpacked(best)
    fitted = copy.deepcopy(model)
    fitted.recovery_steps.fill_(steps)
    fitted.reach_weights.copy_(weights)
    fitted.gain.mul_(share)
    return fitted, scores(best)


def _parts(model: ConceptModel, averaged: bool, steps: int, maps: Tensor) -> _Parts:
    assert model.inverse is not None
    scores = model.scores(maps)
    start, recovered = model.fixed_part(scores, model.inverse, steps)
    return _Parts(
        start.mean(1, keepdim=True) if averaged else start,
        model.network(scores, averaged),
        recovered - start,
        traits(start, recovered, model.mean),
    )


def _standardising(traits: Tensor) -> Tensor:
    """Turns weights on standardised traits into weights on the traits. The first is constant."""
    spread = traits.std(0).clamp_min(1e-3)
    matrix = torch.diag(1 / spread)
    matrix[0] = -traits.mean(0) / spread
    matrix[0, 0] = 1
    return matrix
