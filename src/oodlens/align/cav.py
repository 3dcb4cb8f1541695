"""Concept activation vectors (Kim et al., 2018), from the mean patch of example images."""

from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlens.align.loading import pixel_batches
from oodlens.align.network import Network
from oodlens.data.imageset import ImageSet

_FOLDS = 5
_DRAWS = 1000  # Permutations fitted at once.


class Cav:
    """A ridge classifier between `examples` [n, d] and `others` [k, d].

    Its normal is linear in the labels, so refitting it to shuffled labels is one product.
    """

    def __init__(self, examples: Tensor, others: Tensor) -> None:
        self.examples, self.others = examples.double(), others.double()
        points = torch.cat([self.examples, self.others])
        left, values, self._basis = torch.linalg.svd(points - points.mean(0), full_matrices=False)
        # A penalty of the mean variance needs no tuning, and never sees the labels.
        penalty = values.square().mean().clamp_min(1e-30)
        self._solution = left * (values / (values.square() + penalty))
        self._labels = (torch.arange(len(points)) < len(examples)).double()
        self._labels -= self._labels.mean()

    @property
    def vector(self) -> Tensor:
        """The unit normal [d], pointing to the examples."""
        return self._fit(self._labels[None])[0]

    def shuffled(self, count: int, generator: torch.Generator) -> Iterator[Tensor]:
        """Batches of normals [b, d] for labels that are dealt out at random."""
        for start in range(0, count, _DRAWS):
            keys = torch.rand(min(_DRAWS, count - start), len(self._labels), generator=generator)
            yield self._fit(self._labels[keys.argsort(1)])

    def accuracy(self) -> float:
        """Balanced accuracy on held-out images, by cross-validation."""
        sides = self.examples, self.others
        folds = min(_FOLDS, *map(len, sides))
        right = [0.0, 0.0]
        for fold in range(folds):
            held = [torch.arange(len(side)) % folds == fold for side in sides]
            fitted = Cav(sides[0][~held[0]], sides[1][~held[1]])
            middle = (fitted.examples.mean(0) + fitted.others.mean(0)) / 2
            for at, sign in enumerate((1, -1)):
                margins = (sides[at][held[at]] - middle) @ fitted.vector
                right[at] += float((sign * margins > 0).sum()) / len(sides[at])
        return sum(right) / 2

    def _fit(self, labels: Tensor) -> Tensor:
        return F.normalize(labels @ self._solution @ self._basis, dim=1)


def mean_patches(network: Network, layers: Sequence[str], images: ImageSet) -> dict[str, Tensor]:
    """[N, d] for each layer."""
    parts: dict[str, list[Tensor]] = {layer: [] for layer in layers}
    for _, pixels in pixel_batches(images, network.preprocessing, "Reading"):
        for layer, maps in network.maps(pixels, layers).items():
            parts[layer].append(maps.mean(1))
    return {layer: torch.cat(means) for layer, means in parts.items()}
