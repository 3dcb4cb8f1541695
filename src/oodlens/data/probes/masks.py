"""The user's own probe set: images, PNG label maps of the same names, and a table of labels."""

import logging
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from oodlens.data.folders import read_folder
from oodlens.data.imageset import ImageSet, normal_form, shortlist
from oodlens.data.probes.probe import (
    OBJECT,
    Annotation,
    Mask,
    Probe,
    Size,
    check_size,
    need_folder,
    open_mask,
)
from oodlens.data.tables import read_table
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)

_UNLABELLED = (0, 255)  # Unless the table names them.
_VALUE = re.compile(r"(\d{1,5})(?:[.,]0)?")


def read_masks(
    root: Path | None,
    images: Path | None = None,
    masks: Path | None = None,
    labels: Path | None = None,
) -> Probe:
    """Parts that are not given lie in `root`: images/, masks/ or annotations/, and labels.csv."""
    if images is None or masks is None or labels is None:
        root = need_folder(root, "images/, masks/ and labels.csv")
        images, labels = images or root / "images", labels or root / "labels.csv"
        masks = masks or root / ("annotations" if (root / "annotations").is_dir() else "masks")
    numbers, kinds = read_labels(labels)
    pairs = _pairs(images.absolute(), masks.absolute())

    def annotate(path: str, size: Size) -> Annotation:
        values = _label_map(pairs[path])
        check_size(pairs[path], (values.shape[1], values.shape[0]), path, size)
        found: dict[str, Mask] = {}
        for value in np.unique(values).tolist():
            if value in numbers:
                found[numbers[value]] = (values == value) | found.get(numbers[value], False)
            elif value not in _UNLABELLED:
                raise OodlensError(
                    f"{pairs[path]} holds the value {value}, an unknown label: {labels} does not "
                    "list it. Add a row for it, and resize label maps by nearest neighbour only."
                )
        return Annotation(found, frozenset(kinds.values()))

    return Probe(ImageSet("masks", tuple(pairs)), kinds, annotate, numbers=numbers)


def read_labels(path: Path) -> tuple[dict[int, str], dict[str, str]]:
    """The label of each pixel value, and the kind of each label. Values may share a label."""
    columns = {
        "value": ("number", "id", "index", "idx", "label id", "class id"),
        "name": ("label", "class", "label name", "class name"),
    }
    numbers: dict[int, str] = {}
    kinds = {}
    for row in read_table(path, columns, {"kind": ()}):
        name, value = normal_form(" ".join(row["name"].split())), _VALUE.fullmatch(row["value"])
        if not name or not value:
            raise OodlensError(
                f"{path}, line {row.line}: '{row['value']}' and '{name}' are not a pixel value "
                "and a name. Give a whole number, and a name."
            )
        if numbers.setdefault(int(value[1]), name) != name:
            raise OodlensError(
                f"{path}, line {row.line}: the value {value[1]} already stands for "
                f"'{numbers[int(value[1])]}'. Keep one of the two."
            )
        kinds[name] = row.get("kind", "").lower() or OBJECT
    if not numbers:
        raise OodlensError(f"{path} lists no label. Add a row for each value in the label maps.")
    return numbers, kinds


def _pairs(images: Path, masks: Path) -> dict[str, str]:
    """Each image's label map: the PNG at the same place below `masks`."""

    def place(path: str, top: Path) -> str:
        return normal_form(str(Path(path).relative_to(top).with_suffix("")))

    maps = {place(p, masks): p for p in read_folder(masks).paths if p.lower().endswith(".png")}
    own = set(maps.values())
    paths = [path for path in read_folder(images).paths if path not in own]
    pairs = {path: maps[place(path, images)] for path in paths if place(path, images) in maps}
    if not pairs:
        raise OodlensError(
            f"No image in {images} has a label map in {masks}. Name each map as its image: "
            "a/b.png for a/b.jpg."
        )
    if alone := [path for path in paths if path not in pairs]:
        log.warning("Leaving out %d image(s) without a map: %s", len(alone), shortlist(alone, 2))
    return pairs


def _label_map(path: str) -> NDArray[np.int32]:
    """A palette's indices, or grey values."""
    image = open_mask(path)
    values = np.asarray(image).astype(np.int32)
    if image.mode.startswith("RGB") and (values[..., :3] != values[..., :1]).any():
        raise OodlensError(
            f"{path} is a colour picture. Save label maps as grey or palette PNGs, whose pixel "
            "values are the labels' numbers."
        )
    return values[..., 0] if values.ndim == 3 else values
