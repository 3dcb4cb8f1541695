"""Turn a list of files, from folders or a CSV, into an image set."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from oodlens.data.imageset import ImageSet, normal_form
from oodlens.errors import OodlensError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Entry(NamedTuple):
    path: str
    label: str | None = None
    split: str | None = None


def file_set(name: str, entries: Iterable[Entry]) -> ImageSet:
    """Each file once, however many links or rows lead to it. Classes are sorted by name."""
    unique: dict[str, Entry] = {}
    for entry in entries:
        first = unique.setdefault(os.path.realpath(entry.path), entry)
        for kind, one, other in (
            ("classes", first.label, entry.label),
            ("splits", first.split, entry.split),
        ):
            if one != other:
                link = "" if first.path == entry.path else f", the second time as {entry.path}"
                raise OodlensError(
                    f"{first.path} is in two {kind}, '{one}' and '{other}'{link}. "
                    "Remove one of the two."
                )
    kept = list(unique.values())
    names = [normal_form(entry.label) for entry in kept if entry.label is not None]
    position = {label: index for index, label in enumerate(sorted(set(names)))}
    return ImageSet(
        name=normal_form(name),
        paths=tuple(entry.path for entry in kept),
        labels=tuple(position[label] for label in names) or None,
        classes=tuple(position),
        given_split=tuple(entry.split for entry in kept if entry.split) or None,
    )
