"""Pictures of a direction: its strongest images, with its mask outlined."""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation

from oodlens.align.counting import Floats, bilinear
from oodlens.align.directions import RANDOM
from oodlens.align.dissection import Dissection, grids, margins
from oodlens.align.survey import Survey

SIDE = 96
# Directions of one set that get pictures, which bounds the page's size.
MOST, MOST_RANDOM = 512, 24
_OUTLINE = (255, 221, 0)


def outlined_examples(survey: Survey, dissection: Dissection) -> dict[int, bytes]:
    """A JPEG strip for each of the best-matched directions that fires at all."""
    most = MOST_RANDOM if dissection.directions.kind == RANDOM else MOST
    chosen = np.argsort(-dissection.scores.max(1), kind="stable")[:most]
    strongest = dissection.strongest[:, chosen]
    tiles: dict[int, dict[int, Image.Image]] = {}
    for part, batch in grids(survey, dissection.directions, np.unique(strongest).tolist()):
        for row, grid in zip(part, batch, strict=True):
            picture = survey.crop(row).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
            margin = margins(grid, dissection.thresholds)
            for rank, column in np.argwhere(strongest == row).tolist():
                if margin[direction := int(chosen[column])].max() > 0:
                    tiles.setdefault(direction, {})[rank] = outline(picture, margin[direction])
    return {direction: strip([own[r] for r in sorted(own)]) for direction, own in tiles.items()}


def outline(picture: Image.Image, margin: Floats) -> Image.Image:
    """The picture, dimmed outside the mask of `margin` [rows, columns]."""
    down, across = map(bilinear, picture.size[::-1], margin.shape)
    mask = down @ margin @ across.T > 0
    pixels = np.array(picture)
    pixels[~mask] = pixels[~mask] * 0.6
    pixels[binary_dilation(mask, iterations=2) & ~mask] = _OUTLINE
    return Image.fromarray(pixels)


def strip(pictures: list[Image.Image]) -> bytes:
    """Pictures of one height, side by side, as a JPEG."""
    joined, file = np.concatenate([np.asarray(each) for each in pictures], 1), io.BytesIO()
    Image.fromarray(joined).save(file, "JPEG", quality=70, optimize=True)
    return file.getvalue()
