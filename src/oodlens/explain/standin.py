"""The concept world of a subset of concepts, without fitting g again for each.

The stand-in is the best linear map from the subset's mean signed scores to what the head and the
detector read (the judge's summary). That equals filling each absent concept with its conditional
mean given the present ones. With the scores' covariance factored in the order of a permutation,
each concept adds one independent piece, so a running sum gives every prefix at once.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

_RIDGE = 1e-6


@dataclass(frozen=True)
class StandIn:
    """Moments of mean concept scores [m] and summaries [D], in float64."""

    mean: Tensor
    covariance: Tensor
    summary_mean: Tensor
    cross: Tensor  # [m, D]

    @classmethod
    def fit(cls, scores: Tensor, summaries: Tensor) -> "StandIn":
        """From training images' mean concept scores [N, m] and concept-world summaries [N, D]."""
        scores, summaries = scores.double(), summaries.double()
        centred = scores - scores.mean(0)
        covariance = centred.T @ centred / len(scores)
        ridge = _RIDGE * covariance.diag().mean() + 1e-30
        covariance += ridge * torch.eye(len(covariance)).to(covariance)
        return cls(
            scores.mean(0), covariance, summaries.mean(0), centred.T @ summaries / len(scores)
        )

    def pieces(self, order: Tensor, deviations: Tensor) -> tuple[Tensor, Tensor]:
        """What each concept of `order` [k] reveals beyond those before it, and what that adds.

        For deviations [N, m] of the mean scores: surprises [k, N] and loadings [k, D].
        """
        factor = torch.linalg.cholesky(self.covariance[order][:, order])
        known = torch.cat([deviations.double().T[order], self.cross[order]], 1)
        solved = torch.linalg.solve_triangular(factor, known, upper=False).float()
        return solved[:, : len(deviations)], solved[:, len(deviations) :]


def running_sums(start: Tensor, surprises: Tensor, loadings: Tensor) -> Tensor:
    """Summaries [k, N, D] after each concept, from `start` [D] or [N, D]."""
    sums = surprises.new_empty(*surprises.shape, loadings.shape[1])
    previous = start.float()
    for row, surprise, loading in zip(sums, surprises, loadings, strict=True):
        previous = torch.addcmul(previous, surprise[:, None], loading, out=row)
    return sums
