"""Ground truth for explanations: where each part is, and the image with one part changed."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from oodlens.data.demo.canvas import Canvas
from oodlens.data.demo.coats import COATS, ODD_COATS
from oodlens.data.demo.features import FEATURES, ODD_FEATURES
from oodlens.data.demo.pictures import Pictures
from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError

_COATS = (*COATS, *ODD_COATS)
_FEATURES = (*FEATURES, *ODD_FEATURES)
_REMOVABLE = ("eyes", "legs", "tail", "clouds", "plants", "object")
_RECOLOURABLE = ("body", "head", "ground", "sky")
PARTS: tuple[str, ...] = (*_COATS, *_FEATURES, *_REMOVABLE, *_RECOLOURABLE)


def part_masks(images: ImageSet, index: int) -> dict[str, NDArray[np.bool_]]:
    """The visible pixels (224, 224) of each part present. A coat covers the whole body."""
    return _pictures(images).draw(images.paths[index], Canvas()).masks()


def redraw(images: ImageSet, index: int, part: str, replacement: str | None = None) -> Image.Image:
    """The image without `part`, or with another coat or feature in its place.

    The body, head, ground and sky cannot go, and change colour instead.
    """
    present = part_masks(images, index)
    if part not in present:
        raise OodlensError(
            f"{images.paths[index]} shows no '{part}'. Choose one of {', '.join(present)}."
        )
    choices = next((group for group in (_COATS, _FEATURES) if part in group), ())
    if replacement is not None and replacement not in choices:
        fix = f"Choose one of {', '.join(choices)}." if choices else "Give no replacement."
        raise OodlensError(f"'{replacement}' cannot take the place of '{part}'. {fix}")
    canvas = Canvas(
        omit=part if part in _REMOVABLE else None, recolour=part if part in _RECOLOURABLE else None
    )
    return _pictures(images).draw(images.paths[index], canvas, {part: replacement}).image()


def _pictures(images: ImageSet) -> Pictures:
    if not isinstance(images.origin, Pictures):
        raise OodlensError(f"Only demo images have known parts, not {images.name}. Use data=demo.")
    return images.origin
