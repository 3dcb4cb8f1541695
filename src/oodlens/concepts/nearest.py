"""Each concept's nearest patches, found in one streaming pass."""

from typing import NamedTuple

import torch
from torch import Tensor

from oodlens.features.store import FeatureSet
from oodlens.matmul import matmul


class Nearest(NamedTuple):
    """All [k, m], best first: the cosine, the image's index and the patch's."""

    values: Tensor
    images: Tensor
    patches: Tensor


@torch.no_grad()
def nearest_patches(concepts: Tensor, features: FeatureSet, count: int) -> Nearest:
    """As coherency counts them: an image can give several."""
    best, start = None, 0
    for maps in features.batches(concepts.device):
        cosines = _cosines(maps, concepts).flatten(0, 1)
        values, rows = cosines.topk(min(count, len(cosines)), dim=0)
        found = Nearest(values, start + rows // maps.shape[1], rows % maps.shape[1])
        best, start = _merged(best, found, count), start + len(maps)
    assert best is not None
    return Nearest(*(part.cpu() for part in best))


@torch.no_grad()
def nearest_by_image(concepts: Tensor, features: FeatureSet, count: int, prefix: int) -> Nearest:
    """The nearest patch of different images. `patches` leave out the `prefix` tokens."""
    best, start = None, 0
    for maps in features.batches(concepts.device):
        values, patches = _cosines(maps[:, prefix:], concepts).max(1)
        images = torch.arange(start, start + len(maps)).to(patches)[:, None].expand_as(patches)
        best, start = _merged(best, Nearest(values, images, patches), count), start + len(maps)
    assert best is not None
    return Nearest(*(part.cpu() for part in best))


def _cosines(maps: Tensor, concepts: Tensor) -> Tensor:
    """By inner product, a few images with long patches would be nearest to every concept."""
    return matmul(maps, concepts) / maps.norm(dim=2, keepdim=True).clamp_min(1e-12)


def _merged(best: Nearest | None, found: Nearest, count: int) -> Nearest:
    if best is not None:
        found = Nearest(*map(torch.cat, zip(best, found, strict=True)))
    order = found.values.topk(min(count, len(found.values)), dim=0).indices
    return Nearest(*(part.gather(0, order) for part in found))
