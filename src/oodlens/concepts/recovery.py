"""Recover non-negative features from their concept scores.

After a ReLU most channels of a patch are 0 and none is negative. Of all patches with the given
concept scores, few are like that, so looking for one recovers much of what a linear decoder
loses. The search sees the concept scores and nothing else.
"""

import torch
from torch import Tensor

from oodlens.matmul import linear

_BLOCK_VALUES = 2**19  # The iterates of a block stay in the processor's cache.


def recover(start: Tensor, scores: Tensor, concepts: Tensor, inverse: Tensor, steps: int) -> Tensor:
    """Douglas–Rachford steps between {φ ≥ 0} and {φC = v}, ending in the latter.

    `start` is [..., d], `scores` [..., m], `concepts` [d, m], and `inverse` [m, d] a left inverse.
    That inverse projects obliquely, which recovers more but need not converge, so a patch that
    ends less sparse than it began, by its L1 norm, keeps its start.
    """
    measure, correct = concepts.T.contiguous(), inverse.T.contiguous()
    rows = max(1, _BLOCK_VALUES // len(concepts)) if start.is_cpu else start[..., 0].numel()
    blocks = []
    pairs = zip(start.flatten(0, -2).split(rows), scores.flatten(0, -2).split(rows), strict=True)
    for first, v in pairs:
        x = first
        for step in range(steps + 1):
            positive = x.relu()
            # The reflection through {φ ≥ 0} is the absolute value.
            probe = x.abs() if step < steps else positive
            x = positive + linear(v - linear(probe, measure), correct)
        blocks.append(x.where(_mass(x) <= _mass(first), first))
    return torch.cat(blocks).view(start.shape)


def _mass(patches: Tensor) -> Tensor:
    return patches.detach().abs().sum(1, keepdim=True)
