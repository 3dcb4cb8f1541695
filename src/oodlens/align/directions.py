"""A layer and some vectors in it: units, learned concepts, random directions or fitted ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlens.matmul import matmul

CONCEPT, UNIT, RANDOM, CAV, NET2VEC = "concept", "unit", "random", "cav", "net2vec"


@dataclass(frozen=True, eq=False)
class Directions:
    """`vectors` [d, m] has unit columns. `kind` is where they come from."""

    layer: str
    kind: str
    names: tuple[str, ...]
    vectors: Tensor

    @classmethod
    def of(
        cls, layer: str, kind: str, vectors: Tensor, tags: Sequence[str] | None = None
    ) -> "Directions":
        """Named "concept 12", or with `tags` "cav stripes"."""
        names = tuple(f"{kind} {tag}" for tag in tags or range(vectors.shape[1]))
        return cls(layer, kind, names, F.normalize(vectors.detach().float().cpu(), dim=0))

    @classmethod
    def units(cls, layer: str, channels: int) -> "Directions":
        return cls.of(layer, UNIT, torch.eye(channels))

    @classmethod
    def random(
        cls, layer: str, channels: int, count: int, generator: torch.Generator
    ) -> "Directions":
        return cls.of(layer, RANDOM, torch.randn(channels, count, generator=generator))

    def __len__(self) -> int:
        return len(self.names)

    def activations(self, maps: Tensor) -> Tensor:
        """A = φ·v: [..., m] for maps [..., d]."""
        if self.kind == UNIT and len(self) == maps.shape[-1]:
            return maps
        return matmul(maps, self.vectors)

    def subset(self, indices: Sequence[int]) -> "Directions":
        chosen = sorted(set(indices))
        names = tuple(self.names[index] for index in chosen)
        return Directions(self.layer, self.kind, names, self.vectors[:, chosen])

    def control(self, generator: torch.Generator) -> "Directions":
        """As many random directions. Those of units are units, as a unit is never negative."""
        channels = len(self.vectors)
        if self.kind != UNIT:
            return Directions.random(self.layer, channels, len(self), generator)
        chosen = torch.randperm(channels, generator=generator)[: len(self)]
        return Directions.units(self.layer, channels).subset(chosen.tolist())


def remover(vectors: Tensor) -> Callable[[Tensor], Tensor]:
    """Projects the span of vectors [d, k] out of maps [..., d], which sets a unit to zero."""
    left, values, _ = torch.linalg.svd(vectors.double(), full_matrices=False)
    basis = left[:, values > 1e-6 * values[0]].float()
    return lambda maps: maps - matmul(matmul(maps, basis.to(maps)), basis.T.to(maps))
