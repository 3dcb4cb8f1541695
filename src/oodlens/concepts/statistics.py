"""What the starts and the unit-free terms need to know of the training features."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from oodlens.errors import OodlensError
from oodlens.features.store import FeatureSet
from oodlens.matmul import linear

_MOST_PATCHES = 50_000  # Of each set.
_SAMPLED_PATCHES = 16_000


@dataclass(frozen=True)
class PatchStatistics:
    """`patches` [n, d] is a sample, drawn in proportion to length: strong patches carry meaning."""

    mean: Tensor
    patch_covariance: Tensor
    pooled_covariance: Tensor
    patches: Tensor
    non_negative: bool

    @property
    def covariance(self) -> Tensor:
        """Σ of the closed-form decoder, which weighs patches and whole images alike."""
        parts = self.patch_covariance, self.pooled_covariance
        return torch.stack([part / part.trace().clamp_min(1e-30) for part in parts]).sum(0)


def measure_patches(sets: Sequence[FeatureSet], device: torch.device) -> PatchStatistics:
    """One pass over a sample of the sets. Random numbers come from torch's global stream."""
    _, patches_per_image, channels = sets[0].store.shape
    samples = [each.sample(max(1000, _MOST_PATCHES // patches_per_image)) for each in sets]
    count = sum(map(len, samples)) * patches_per_image
    share = min(1.0, _SAMPLED_PATCHES / count)
    shift = next(samples[0].batches(device)).mean((0, 1))  # Keeps the sums of squares small.
    squares = torch.zeros(channels, channels, device=device)
    pooled, drawn, lowest = [], [], 0.0
    for maps in (maps for each in samples for maps in each.batches(device)):
        patches = maps.flatten(0, 1)
        centred = (patches - shift).T.contiguous()
        squares += linear(centred, centred)
        pooled.append(maps.mean(1))
        lengths = patches.norm(dim=1).cpu() + 1e-20
        chosen = torch.multinomial(lengths, max(1, round(share * len(patches))), replacement=True)
        drawn.append(patches[chosen])
        lowest = min(lowest, float(patches.min()))
    means = torch.cat(pooled)
    mean = means.mean(0)
    if not means.var(0).sum() > 0:
        raise OodlensError(
            "Every image gives the same features at this layer. Check the weights and the images."
        )
    covariance = squares / count - torch.outer(mean - shift, mean - shift)
    between = means.T.cov().reshape(channels, channels)
    return PatchStatistics(mean, covariance, between, torch.cat(drawn), lowest >= 0)
