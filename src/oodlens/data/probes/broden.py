"""Broden's layout (Bau et al., 2017): index.csv, label.csv and images/."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from oodlens.data.imageset import ImageSet
from oodlens.data.probes.probe import (
    Annotation,
    Mask,
    Probe,
    Size,
    check_size,
    need_folder,
    open_mask,
)
from oodlens.data.tables import Row, read_table
from oodlens.errors import OodlensError

KINDS = ("color", "object", "part", "material", "scene", "texture")
_SIZES = ("iw", "ih", "sw", "sh")  # Of the image, and of its smaller label maps.


def read_broden(root: Path | None) -> Probe:
    root = need_folder(root, "index.csv, label.csv and images/")
    index, table = root / "index.csv", root / "label.csv"
    numbers, kinds = _labels(table)
    listed = read_table(index, dict.fromkeys(("image", *_SIZES), ()), dict.fromkeys(KINDS, ()))
    rows = {str(root / "images" / row["image"]): row for row in listed}
    sizes = {path: [_number(index, row, key) for key in _SIZES] for path, row in rows.items()}
    if not rows:
        raise OodlensError(f"{index} lists no image. Unpack Broden again.")

    def plane(item: str, path: str, size: Size) -> tuple[str, NDArray[np.int32]]:
        """A number labels the whole image. A PNG holds red + 256 · green at each pixel."""
        if item.isdecimal():
            return f"{index}, line {rows[path].line},", np.full(size[::-1], int(item), np.int32)
        file = root / "images" / item
        image, (width, height) = open_mask(file), sizes[path][2:]
        if image.size != (width, height):
            raise OodlensError(
                f"{file}: the mask has {image.width}×{image.height} pixels, but {index} gives "
                f"{width}×{height} for {path}. Unpack Broden again."
            )
        colours = np.asarray(image.convert("RGB").resize(size, Image.Resampling.NEAREST), np.int32)
        return str(file), colours[..., 0] + 256 * colours[..., 1]

    def annotate(path: str, size: Size) -> Annotation:
        row = rows[path]
        check_size(f"{index}, line {row.line}", (sizes[path][0], sizes[path][1]), path, size)
        masks: dict[str, Mask] = {}
        for item in (item.strip() for kind in KINDS for item in row.get(kind, "").split(";")):
            if not item:
                continue
            source, values = plane(item, path, size)
            for value in np.unique(values[values > 0]).tolist():
                if value not in numbers:
                    raise OodlensError(
                        f"{source} holds the number {value}, an unknown label: {table} does not "
                        "list it. Use the label.csv that came with these images."
                    )
                masks[numbers[value]] = (values == value) | masks.get(numbers[value], False)
        return Annotation(masks, frozenset(kind for kind in KINDS if row.get(kind)))

    return Probe(ImageSet("broden", tuple(rows)), kinds, annotate, numbers=numbers)


def _labels(path: Path) -> tuple[dict[int, str], dict[str, str]]:
    """A label of several categories, as in "object(90);part(15)", takes its most frequent one."""
    numbers, kinds = {}, {}
    for row in read_table(path, dict.fromkeys(("number", "name", "category"), ())):
        counts = {
            kind: int(count or 0)
            for kind, count in re.findall(r"([a-z]+)\s*(?:\((\d+)\))?", row["category"].lower())
            if kind in KINDS
        }
        if not counts:
            raise OodlensError(
                f"{path}, line {row.line}: unknown category '{row['category']}'. "
                f"Use {', '.join(KINDS)}."
            )
        numbers[_number(path, row, "number")] = row["name"]
        kinds[row["name"]] = max(counts, key=counts.__getitem__)
    return numbers, kinds


def _number(path: Path, row: Row, column: str) -> int:
    if not row[column].isdecimal():
        raise OodlensError(
            f"{path}, line {row.line}: {column} is '{row[column]}'. Give a whole number."
        )
    return int(row[column])
