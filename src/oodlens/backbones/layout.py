"""A layer's output as patches by channels."""

import math
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Layout:
    """`prefix` tokens (a class token, registers) and then a `grid` of patches, row by row."""

    shape: tuple[int, ...]  # Of the layer's output for one image.
    channels_first: bool
    grid: tuple[int, int]
    prefix: int

    @classmethod
    def infer(cls, shape: tuple[int, ...], image: tuple[int, int]) -> "Layout":
        aspect = image[0] / image[1]
        if len(shape) == 1:
            return cls(shape, False, (1, 1), 0)
        if len(shape) == 2:
            rows = max(1, math.isqrt(shape[0] * image[0] // image[1]))
            columns = max(1, rows * image[1] // image[0])
            return cls(shape, False, (rows, columns), shape[0] - rows * columns)
        first, second, third = shape
        # Swin and its kin keep channels last: the grid is the pair with the image's proportions.
        if abs(math.log(first / second / aspect)) < abs(math.log(second / third / aspect)):
            return cls(shape, False, (first, second), 0)
        return cls(shape, True, (second, third), 0)

    @property
    def patches(self) -> int:
        return self.prefix + math.prod(self.grid)

    @property
    def channels(self) -> int:
        return self.shape[0 if self.channels_first else -1]

    def to_patches(self, output: Tensor) -> Tensor:
        """The layer's output as [B, P, d]."""
        output = output.movedim(1, -1) if self.channels_first else output
        return output.reshape(len(output), self.patches, self.channels)

    def from_patches(self, maps: Tensor) -> Tensor:
        if self.channels_first:
            return maps.unflatten(1, self.grid).movedim(-1, 1)
        return maps.reshape(len(maps), *self.shape)

    def to_grid(self, values: Tensor) -> Tensor:
        """[B, P, k] as [B, k, rows, columns], without the tokens that have no place."""
        return values[:, self.prefix :].unflatten(1, self.grid).movedim(-1, 1)
