"""Images listed in a CSV: a path column, and optionally label and split columns."""

import logging
import os
import unicodedata
from pathlib import Path

from oodlens.data.imageset import ImageSet, normal_form
from oodlens.data.listing import SPLIT_NAMES, Entry, file_set
from oodlens.data.tables import Row, read_table
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)

CSV_SUFFIXES = frozenset({".csv", ".tsv"})

_PATH = {"path": ("file path", "image path", "img path", "file name", "file", "image", "paths")}
_LABELS = {
    "label": ("class", "class name", "category", "labels", "target"),
    "split": ("subset", "partition"),
}


def read_csv(table: Path, labelled: bool) -> ImageSet:
    """Relative paths start at the CSV's folder. Labels and splits count only if `labelled`."""
    rows = read_table(table, _PATH, _LABELS)
    if not rows:
        raise OodlensError(f"{table} lists no images. Add a row for each image.")
    used = [name for name in _LABELS if labelled and any(row.get(name) for row in rows)]
    if labelled and "label" not in used:
        log.warning("%s has no filled 'label' column, so its images are unlabelled.", table)
    entries = []
    spellings: dict[str, str] = {}
    for row in rows:
        where = f"{table}, line {row.line}"
        for name in ("path", *used):
            if not row[name]:
                raise OodlensError(f"{where}: the {name} is empty. Fill it in or remove the row.")
        label = normal_form(row["label"]) if "label" in used else None
        if label and (first := spellings.setdefault(label.casefold(), label)) != label:
            raise OodlensError(
                f"{where}: the labels '{label}' and '{first}' differ only in letter case. "
                "Spell them the same, or give the classes distinct names."
            )
        split = SPLIT_NAMES.get(row["split"].lower()) if "split" in used else None
        if "split" in used and split is None:
            raise OodlensError(f"{where}: unknown split '{row['split']}'. Use train, val or test.")
        entries.append(Entry(_find_file(table, row), label, split))
    images = file_set(table.stem, entries)
    if images.classes and all(name.isdecimal() for name in images.classes):
        return images.with_classes(
            sorted(images.classes, key=int)
        )  # They number a model's outputs.
    return images


def _find_file(table: Path, row: Row) -> str:
    """The row's file, also where the list was written on another operating system."""
    written = os.path.expanduser(row["path"])
    portable = written.replace("\\", "/")
    for spelling in (written, normal_form(portable), unicodedata.normalize("NFD", portable)):
        if os.path.isfile(path := table.parent / spelling):
            # ".." after a linked folder cannot be shortened without resolving the link.
            return os.path.realpath(path) if ".." in path.parts else str(path)
    raise OodlensError(
        f"{table}, line {row.line}: there is no file {table.parent / written}. "
        "Correct or remove the row; relative paths start at the CSV's folder."
    )
