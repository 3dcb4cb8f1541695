"""Overlaps between all directions' masks and all labels' masks, counted 64 pixels at a time."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Floats = NDArray[np.float64]
MEASURES = ("iou", "f1", "recall")
_LINES = 1024  # Lines of pixels resized at once, which keeps them in the processor's cache.


class Counts:
    """Sums over images: `both` is I [m, L], `labelled` is l [L], and `fired` is m [m, L].

    m depends on the label, since a label counts only on images in which it was looked for.
    `support` [L] is the number of images that show a label.
    """

    def __init__(self, directions: int, labels: int, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.both = np.zeros((directions, labels), np.int64)
        self.labelled = np.zeros(labels, np.int64)
        self.support = np.zeros(labels, np.int64)
        self._fired: dict[bytes, NDArray[np.int64]] = {}  # By the set of labels that count.

    def add(
        self, margins: Floats, labels: NDArray[np.int64], masks: Bits, counted: NDArray[np.bool_]
    ) -> None:
        """One image. `margins` [m, rows, columns] are activations less their thresholds."""
        fired = self._fired.setdefault(counted.tobytes(), np.zeros(len(self.both), np.int64))
        if len(labels):
            self.labelled[labels] += np.bitwise_count(masks).sum((1, 2), dtype=np.int64)
            self.support[labels] += 1
            by_word = np.ascontiguousarray(masks.transpose(2, 0, 1))
        # Resizing blends neighbours, so only a map or line with a positive value can give pixels.
        active = np.flatnonzero((margins > 0).any((1, 2)))
        down, across = map(bilinear, self.shape, margins.shape[1:])
        lines = down @ margins[active]
        owners, heights = np.nonzero((lines > 0).any(2))
        for start in range(0, len(owners), _LINES):
            owner, height = owners[start : start + _LINES], heights[start : start + _LINES]
            words = np.ascontiguousarray(pack(lines[owner, height] @ across.T > 0).T)
            starts = np.flatnonzero(np.diff(owner, prepend=-1))
            directions = active[owner[starts]]
            fired[directions] += _totals(words, starts)
            if len(labels):
                shared = by_word.take(height, 2) & words[:, None]
                self.both[np.ix_(directions, labels)] += _totals(shared, starts).T

    @property
    def fired(self) -> NDArray[np.int64]:
        total = np.zeros_like(self.both)
        for counted, area in self._fired.items():
            total[:, np.frombuffer(counted, np.bool_)] += area[:, None]
        return total

    def measure(self, name: str) -> Floats:
        """σ [m, L], which is 0 for a label that never occurs."""
        if name == "recall":
            return self.both / np.maximum(self.labelled, 1)
        total = self.fired + self.labelled
        if name == "f1":
            return 2 * self.both / np.maximum(total, 1)
        return self.both / np.maximum(total - self.both, 1)


def pack(masks: NDArray[np.bool_]) -> Bits:
    """[..., W] as [..., words]."""
    packed = np.zeros((*masks.shape[:-1], -(-masks.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-masks.shape[-1] // 8)] = np.packbits(masks, -1)
    return packed.view(np.uint64)


def unpack(bits: Bits, width: int) -> NDArray[np.bool_]:
    return np.unpackbits(bits.view(np.uint8), -1, width).view(np.bool_)


@cache
def bilinear(pixels: int, cells: int) -> Floats:
    """Weights [pixels, cells] that resize a line as torch does without `align_corners`."""
    centres = np.clip((np.arange(pixels) + 0.5) * cells / pixels - 0.5, 0, cells - 1)
    return np.maximum(0, 1 - abs(centres[:, None] - np.arange(cells)))


def _totals(words: Bits, starts: NDArray[np.intp]) -> NDArray[np.int64]:
    """The set bits of [words, ..., lines], summed over the lines from each start to the next."""
    per_line = np.bitwise_count(words).sum(0, dtype=np.uint16)
    return np.add.reduceat(per_line, starts, -1, dtype=np.int64)
