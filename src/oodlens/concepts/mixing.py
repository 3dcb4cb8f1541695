"""Extra training maps. The canonical world can score any feature map, so they cost no images."""

import torch
from torch import Tensor


def mixed_maps(maps: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """`count` maps, each made of two maps' patches, with its channels scaled at random."""
    size, patches, channels = maps.shape
    parents = torch.randint(size, (2, count, 1), generator=generator)
    share = torch.rand(count, 1, generator=generator)
    first = torch.rand(count, patches, generator=generator) < share
    mixed = maps[torch.where(first, parents[0], parents[1]), torch.arange(patches)]
    strength = 0.4 * torch.rand(count, 1, 1, generator=generator)
    return mixed.mul_((strength * torch.randn(count, 1, channels, generator=generator)).exp())
