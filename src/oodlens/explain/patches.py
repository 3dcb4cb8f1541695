"""Pictures of each concept: crops around its nearest patches, from different images."""

import logging
from dataclasses import dataclass
from functools import lru_cache

import torch
from PIL import Image
from torch import Tensor

from oodlens.backbones.split import SplitClassifier
from oodlens.concepts.nearest import nearest_by_image
from oodlens.data.reading import UnreadableImage
from oodlens.features.store import FeatureSet

log = logging.getLogger(__name__)

PER_CONCEPT = 6
SIDE = 96
_WINDOW = 3 / 7  # Of the image's side: a late layer's patch sees far beyond its own cell.


@dataclass(frozen=True)
class Patch:
    """`inside` says that it is from an ID image, not an auxiliary one."""

    path: str
    inside: bool
    score: float
    picture: Image.Image


def concept_patches(
    concepts: Tensor, classifier: SplitClassifier, inside: FeatureSet, outside: FeatureSet
) -> list[list[Patch]]:
    """For each concept of C [d, m], its patches from the nearest down."""
    sets, layout = (inside, outside), classifier.layout
    found = [nearest_by_image(concepts, each, PER_CONCEPT, layout.prefix) for each in sets]
    values, images, cells = map(torch.cat, zip(*found, strict=True))

    @lru_cache(maxsize=1024)
    def seen_by_model(source: int, index: int) -> Image.Image:
        return classifier.preprocessing.crop(sets[source].images.image(index, at_least=256))

    patches: list[list[Patch]] = [[] for _ in range(concepts.shape[1])]
    for concept, rows in enumerate(values.argsort(0, descending=True)[:PER_CONCEPT].T.tolist()):
        for row in rows:
            source, index = int(row >= len(found[0].values)), int(images[row, concept])
            try:
                picture = window(
                    seen_by_model(source, index), int(cells[row, concept]), layout.grid
                )
            except UnreadableImage as error:
                log.warning("Left out a patch: %s", error)
                continue
            path = sets[source].images.paths[index]
            patches[concept].append(Patch(path, not source, float(values[row, concept]), picture))
    return patches


def window(image: Image.Image, cell: int, grid: tuple[int, int]) -> Image.Image:
    """A square around a grid cell, moved inward where it would leave the image."""
    row, column = divmod(cell, grid[1])
    side = min(image.size) * max(_WINDOW, 1 / min(grid))
    left = min(max((column + 0.5) / grid[1] * image.width - side / 2, 0), image.width - side)
    top = min(max((row + 0.5) / grid[0] * image.height - side / 2, 0), image.height - side)
    box = left, top, min(left + side, image.width), min(top + side, image.height)
    return image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box)
