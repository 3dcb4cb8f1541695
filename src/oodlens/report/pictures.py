"""Patch strips and heat maps."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from PIL import Image

from oodlens.explain.explanation import Explanation
from oodlens.report.content import MOST_CONCEPTS, Strip
from oodlens.report.page import jpeg

_VEIL, _DARKEST = (12, 16, 34), 0.85


def strips(
    patches: Sequence[Sequence[tuple[Image.Image, bool]]], wanted: Iterable[int]
) -> dict[int, Strip]:
    """Of the first `wanted` concepts, from each one's crops and whether they are of ID images."""
    chosen = islice((k for k in dict.fromkeys(wanted) if patches[k]), MOST_CONCEPTS)
    return {concept: _strip(patches[concept]) for concept in chosen}


def veil(explanation: Explanation, concept: int) -> Image.Image:
    """An overlay that is clear where the concept fires and dark elsewhere.

    Clear means the usual strength or more, so a missing concept leaves the whole image dark.
    """
    full = max(explanation.strengths[concept], explanation.usual_strengths[concept], 1e-12)
    heat = np.abs(explanation.heat_maps[concept]) / full
    alpha = Image.fromarray(np.rint(255 * _DARKEST * (1 - heat.clip(0, 1) ** 2)).astype(np.uint8))
    # Doubling rounds off the browser's bilinear scaling, and the limit bounds the page's size.
    size = min(2 * alpha.width, 16), min(2 * alpha.height, 16)
    overlay = Image.new("RGB", size, _VEIL)
    overlay.putalpha(alpha.resize(size, Image.Resampling.BICUBIC))
    return overlay


def lit(picture: Image.Image, explanation: Explanation, concept: int) -> Image.Image:
    """The picture under its veil."""
    overlay = veil(explanation, concept).resize(picture.size, Image.Resampling.BILINEAR)
    return Image.alpha_composite(picture.convert("RGBA"), overlay).convert("RGB")


def _strip(patches: Sequence[tuple[Image.Image, bool]]) -> Strip:
    side = patches[0][0].height
    picture = Image.new("RGB", (side * len(patches), side))
    for position, (crop, _) in enumerate(patches):
        picture.paste(crop, (position * side, 0))
    return Strip(jpeg(picture), len(patches), sum(inside for _, inside in patches))
