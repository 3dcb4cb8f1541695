"""Patch strips and heat maps."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from PIL import Image

from oodlens.explain.explanation import Explanation
from oodlens.report.content import MOST_CONCEPTS, Strip
from oodlens.report.page import jpeg

_VEIL, _DARKEST = (12, 16, 34), 0.8
_RAMP = 0.3, 0.75  # Of the strength: from dark to clear.


def strips(
    patches: Sequence[Sequence[tuple[Image.Image, bool]]], wanted: Iterable[int]
) -> dict[int, Strip]:
    """Of the first `wanted` concepts, from each one's crops and whether they are of ID images."""
    chosen = islice((k for k in dict.fromkeys(wanted) if patches[k]), MOST_CONCEPTS)
    return {concept: _strip(patches[concept]) for concept in chosen}


def veil(explanation: Explanation, concept: int) -> Image.Image:
    """An overlay that is clear where the concept fires and dark elsewhere.

    It is relative to the usual strength, or the image's if greater, so a missing concept is dark.
    """
    full = max(explanation.strengths[concept], explanation.usual_strengths[concept], 1e-12)
    heat = np.abs(explanation.heat_maps[concept]) / full
    # Enough for the browser to scale smoothly, and small enough for hundreds on a page.
    smooth = Image.fromarray(heat.astype(np.float32)).resize((20, 20), Image.Resampling.BICUBIC)
    darkness = np.interp(np.asarray(smooth), _RAMP, (_DARKEST, 0))
    overlay = Image.new("RGB", smooth.size, _VEIL)
    overlay.putalpha(Image.fromarray(np.rint(255 * darkness).astype(np.uint8)))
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
