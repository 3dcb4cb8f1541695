"""Decode images in threads, a batch at a time."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor

from oodlens.backbones.preprocessing import Preprocessing
from oodlens.data.imageset import ImageSet
from oodlens.data.reading import UnreadableImage
from oodlens.errors import OodlensError
from oodlens.terminal import progress

log = logging.getLogger(__name__)

T = TypeVar("T")
_BATCH = 8  # Small batches keep a CPU's activations in its cache.
_WARNINGS = 5


def loaded(images: ImageSet, load: Callable[[int], T], verb: str) -> Iterator[dict[int, T]]:
    """Batches of `load(index)` by index. Unreadable images are named and left out."""

    def attempt(index: int) -> T | UnreadableImage:
        try:
            return load(index)
        except UnreadableImage as error:
            return error

    failures = 0
    with (
        ThreadPoolExecutor(torch.get_num_threads()) as pool,
        progress(f"{verb} {images.name}", len(images)) as advance,
    ):
        for start in range(0, len(images), _BATCH):
            indices, batch = range(start, min(start + _BATCH, len(images))), {}
            for index, result in zip(indices, pool.map(attempt, indices), strict=True):
                if not isinstance(result, UnreadableImage):
                    batch[index] = result
                elif (failures := failures + 1) == len(images):
                    raise OodlensError(f"No image of the set '{images.name}' can be read. {result}")
                elif failures <= _WARNINGS:
                    log.warning("Skipped: %s", result)
            if batch:
                yield batch
            advance(len(indices))
    if failures > _WARNINGS:
        log.warning("Skipped %d unreadable images of %s in all.", failures, images.name)


def pixel_batches(
    images: ImageSet, preprocessing: Preprocessing, verb: str
) -> Iterator[tuple[list[int], Tensor]]:
    """The indices of the readable images, and their pixels [B, 3, H, W]."""
    for batch in loaded(images, lambda index: preprocessing.crop(images.image(index)), verb):
        yield list(batch), preprocessing.pixels(list(batch.values()))
