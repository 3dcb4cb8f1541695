"""What every probe set offers."""

import difflib
import os
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from oodlens.data.imageset import ImageSet, shortlist
from oodlens.data.splits import seeded
from oodlens.errors import OodlensError

Mask = NDArray[np.bool_]
Size = tuple[int, int]  # Width and height, as Pillow has them.
OBJECT = "object"


class Annotation(NamedTuple):
    """An image's masks [H, W] by label, and the kinds of label that were looked for in it."""

    masks: Mapping[str, Mask]
    kinds: frozenset[str]


@dataclass(frozen=True)
class Probe:
    """`kinds` maps each label to its kind; `annotate` takes an image's path and size.

    `parents` holds the set's own broader labels, and `numbers` its own numbering.
    """

    images: ImageSet
    kinds: Mapping[str, str]
    annotate: Callable[[str, Size], Annotation]
    parents: Mapping[str, str] = field(default_factory=dict)
    numbers: Mapping[int, str] = field(default_factory=dict)

    def sample(self, most: int | None, seed: int) -> "Probe":
        if most is None or most >= len(self.images):
            return self
        chosen = np.sort(seeded(seed, "probe").permutation(len(self.images))[:most])
        return replace(self, images=self.images.subset(chosen))


def check_size(mask: object, found: Size, image: str, size: Size) -> None:
    if tuple(found) != tuple(size):
        raise OodlensError(
            f"{mask}: the mask has {found[0]}×{found[1]} pixels, but its image {image} has "
            f"{size[0]}×{size[1]}. Resize or turn images and masks together."
        )


def open_mask(path: str | os.PathLike[str]) -> Image.Image:
    try:
        with Image.open(path, formats=("PNG",)) as image:
            return image.copy()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or "not a PNG file, or damaged"
        raise OodlensError(f"Cannot read the mask {path}: {reason}. Restore it.") from None


def need_folder(root: Path | None, layout: str) -> Path:
    if root is None or not root.is_dir():
        problem = "probe.root is missing" if root is None else f"{root} is not a folder"
        raise OodlensError(f"{problem}. Give probe.root=DIR, the folder with {layout}.")
    return root.absolute()


def label_key(name: str) -> str:
    """Equal for spellings that differ in case, spaces or underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find_label(name: str, labels: Iterable[str], where: str) -> str:
    """The label that `name` spells. `where` says which file or key holds the name."""
    known = list(dict.fromkeys(labels))
    spellings = {label_key(label): label for label in known}
    if name in known or label_key(name) in spellings:
        return name if name in known else spellings[label_key(name)]
    close = difflib.get_close_matches(label_key(name), spellings, 1)
    fix = f"Did you mean '{spellings[close[0]]}'?" if close else f"Use {shortlist(known)}."
    raise OodlensError(f"{where}: the probe set has no label {name!r}. {fix}")
