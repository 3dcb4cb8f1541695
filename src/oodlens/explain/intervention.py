"""Test the why against the real detector: undo the blamed concepts, and see the score return."""

from dataclasses import dataclass

import torch
from torch import Tensor

from oodlens.explain.explainer import Explainer
from oodlens.explain.reading import read

MOVED = 5


@dataclass(frozen=True)
class WhyCheck:
    """Per rejected image, as shares of the gap between its score and the typical score."""

    recovered: Tensor  # By moving the most blamed concepts.
    moved_at_random: Tensor  # In either direction, by moving as many random ones.
    residual: Tensor


@torch.no_grad()
def check_why(explainer: Explainer, maps: Tensor, generator: torch.Generator) -> WhyCheck:
    """Make the smallest change to each real map [N, P, d] that moves five concepts' mean scores
    to the reference and holds all the others."""
    worlds, profiles = explainer.worlds, explainer.profiles
    maps = maps.to(worlds.judge.device)
    seen = read(worlds, [maps])
    shares = explainer.shares(seen, seen.predicted).to(maps.device)
    gaps = profiles.typical_scores[seen.predicted] - seen.scores
    inverse = torch.linalg.pinv(worlds.model.concepts.double()).float()

    def recovered(ranked: Tensor) -> Tensor:
        chosen = torch.zeros_like(seen.means).scatter_(1, ranked[:, :MOVED].to(maps.device), 1)
        shift = (chosen * (profiles.means[seen.predicted] - seen.means)) @ inverse
        return (worlds.judge(maps + shift[:, None]).scores - seen.scores) / gaps

    at_random = torch.rand(shares.shape, generator=generator).argsort(1)
    columns = (
        recovered(shares.argsort(1)),
        recovered(at_random).abs(),
        (shares.sum(1) / gaps + 1).abs(),
    )
    return WhyCheck(*(column[gaps > 0].cpu() for column in columns))
