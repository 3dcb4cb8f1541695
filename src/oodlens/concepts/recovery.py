"""Recover non-negative features from their concept scores.

After a ReLU most channels of a patch are 0 and none is negative. Of all patches with the given
concept scores, few are like that, so looking for one recovers much of what a linear decoder
loses. The search sees the concept scores and nothing else.
"""

import math

import torch
from torch import Tensor

from oodlens.matmul import linear

TRAITS = 7
_FARTHEST = 4.0  # The largest reach.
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


def traits(start: Tensor, recovered: Tensor, mean: Tensor) -> Tensor:
    """Signs [..., TRAITS] of how much recovery has found: all of a sparse patch, part of a dense.

    After a constant come the patch's length, its density, what is still negative in it, how far it
    has moved, and the length and negative part of its start.
    """
    length = recovered.norm(dim=-1) + 0.01 * mean.norm()
    density = recovered.abs().sum(-1) / math.sqrt(len(mean))
    parts = recovered.clamp_max(0), recovered - start, start, start.clamp_max(0)
    shares = [each / length for each in (density, *(part.norm(dim=-1) for part in parts))]
    return torch.stack([torch.ones_like(length), length.log(), *shares], -1)


def reach(traits: Tensor, weights: Tensor) -> Tensor:
    """The factor [..., 1] on each patch's correction. Weights of 0 make it 1."""
    return _FARTHEST * torch.sigmoid(traits @ weights - math.log(_FARTHEST - 1))[..., None]


def _mass(patches: Tensor) -> Tensor:
    return patches.detach().abs().sum(1, keepdim=True)
