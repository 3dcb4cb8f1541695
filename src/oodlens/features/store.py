"""Feature maps on disk, read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from oodlens.allocator import release_freed_memory
from oodlens.data.imageset import ImageSet

_BATCH_VALUES = 2**21  # 8 MB of float32.
_BATCHES_PER_RELEASE = 32


class FeatureStore:
    """A memory-mapped float32 array [N, P, d]. It pickles as its path."""

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self.path = path
        self.shape = shape

    def __reduce__(self) -> tuple[type, tuple[Path, tuple[int, ...]]]:
        return FeatureStore, (self.path, self.shape)

    @cached_property
    def _array(self) -> NDArray[np.float32]:
        return np.asarray(np.memmap(self.path, np.float32, "r", shape=self.shape))

    def read(self, rows: NDArray[np.int64], out: Tensor | None = None) -> Tensor:
        out = torch.empty(len(rows), *self.shape[1:]) if out is None else out
        # "clip" spares NumPy a second copy; rows come from a FeatureSet and are in range.
        self._array.take(rows, axis=0, out=out.numpy(), mode="clip")
        return out


@dataclass(frozen=True)
class FeatureSet:
    """Images and their rows in a store. `skipped` says why other files were left out."""

    images: ImageSet
    store: FeatureStore
    rows: NDArray[np.int64]
    skipped: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def labels(self) -> Tensor:
        """[N], with -1 for an image without a label."""
        return torch.tensor(self.images.labels or [-1] * len(self), dtype=torch.int64)

    def take(self, indices: ArrayLike, out: Tensor | None = None) -> Tensor:
        """Feature maps [len(indices), P, d]."""
        return self.store.read(self.rows[np.asarray(indices, dtype=np.int64)], out)

    def batches(self, device: torch.device | str = "cpu") -> Iterator[Tensor]:
        """All maps in order, in batches of bounded memory."""
        size = max(1, min(256, _BATCH_VALUES // int(np.prod(self.store.shape[1:]))))
        for number, start in enumerate(range(0, len(self), size), 1):
            if number % _BATCHES_PER_RELEASE == 0:
                release_freed_memory()
            yield self.store.read(self.rows[start : start + size]).to(device)

    def subset(self, indices: ArrayLike) -> "FeatureSet":
        chosen = np.asarray(indices, dtype=np.int64)
        return replace(self, images=self.images.subset(chosen), rows=self.rows[chosen])

    def sample(self, most: int, seed: int = 0) -> "FeatureSet":
        """At most `most` images, in their order."""
        if len(self) <= most:
            return self
        return self.subset(np.sort(np.random.default_rng(seed).permutation(len(self))[:most]))
