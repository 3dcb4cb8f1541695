"""Batches of cached feature maps.

A training batch is a function of the seed, the step and the rank alone, so a resumed run sees
exactly what an uninterrupted one would.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Dataset, Sampler

from oodlens.concepts.mixing import mixed_maps
from oodlens.concepts.objective import Batch
from oodlens.features.store import FeatureSet

FEWEST_STEPS = 25
_PAPER_BATCH, _SMALL_BATCH = 256, 64


@dataclass(frozen=True)
class Schedule:
    """`batch_size` ID images and as many auxiliary ones make a step, over all ranks."""

    batch_size: int
    steps_per_epoch: int

    @classmethod
    def plan(cls, images: int, batch_size: int | None, steps: int | None) -> "Schedule":
        """An epoch is a pass over the ID images, but never so short that nothing is learned."""
        large = images >= FEWEST_STEPS * _PAPER_BATCH
        size = batch_size or (_PAPER_BATCH if large else _SMALL_BATCH)
        return cls(size, steps or max(FEWEST_STEPS, math.ceil(images / size)))


@dataclass(frozen=True)
class TrainingBatches(Dataset[Batch]):
    inside: FeatureSet
    outside: FeatureSet
    size: int
    mixed_share: float
    seed: int
    rank: int = 0
    ranks: int = 1

    def __getitem__(self, step: int) -> Batch:
        inside, outside = self._indices(self.inside, step, 0), self._indices(self.outside, step, 1)
        real = len(inside) + len(outside)
        maps = torch.empty(real + int(self.mixed_share * real), *self.inside.store.shape[1:])
        self.inside.take(inside, out=maps[: len(inside)])
        self.outside.take(outside, out=maps[len(inside) : real])
        if len(maps) > real:
            seed = int(np.random.default_rng([self.seed, 2, step, self.rank]).integers(2**62))
            generator = torch.Generator().manual_seed(seed)
            maps[real:] = mixed_maps(maps[:real], len(maps) - real, generator)
        return Batch(maps, self.inside.labels[inside], real)

    def _indices(self, features: FeatureSet, step: int, stream: int) -> NDArray[np.int64]:
        """This rank's share of the step's images, from an endless series of shuffled passes."""
        share = math.ceil(min(self.size, len(features)) / self.ranks)
        positions = (step * self.ranks + self.rank) * share + np.arange(share)
        passes, offsets = np.divmod(positions, len(features))
        indices = np.empty(share, dtype=np.int64)
        for number in np.unique(passes):
            order = np.random.default_rng([self.seed, stream, number]).permutation(len(features))
            indices[passes == number] = order[offsets[passes == number]]
        return indices


class EpochSteps(Sampler[int]):
    """The numbers of the current epoch's steps."""

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[int]:
        yield from range(self.epoch * self.steps, (self.epoch + 1) * self.steps)


class ValidationBatches(Dataset[Batch]):
    """Every validation image once, ID and auxiliary ones in each batch, shared among the ranks."""

    def __init__(
        self, inside: FeatureSet, outside: FeatureSet, size: int, rank: int = 0, ranks: int = 1
    ) -> None:
        self.inside = inside
        self.outside = outside
        needed = math.ceil(max(len(inside), len(outside)) / size)
        self.count = min(max(needed, ranks), len(inside))
        self.numbers = range(rank, self.count, ranks)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Batch:
        inside, outside = (
            np.arange(self.numbers[index], len(each), self.count)
            for each in (self.inside, self.outside)
        )
        maps = torch.cat([self.inside.take(inside), self.outside.take(outside)])
        return Batch(maps, self.inside.labels[inside], len(maps))
