"""Images in folders: any tree of photos, or class folders with or without train/val/test."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from oodlens.data.imageset import ImageSet, normal_form, shortlist
from oodlens.data.listing import SPLIT_NAMES, Entry, file_set
from oodlens.data.reading import SUFFIXES
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)

# Archivers and file servers keep thumbnails and metadata here, under the images' own names.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})
_NEED_CONVERTING = frozenset({".heic", ".heif", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".jxl"})


class _Found(NamedTuple):
    path: str
    folders: tuple[str, ...]  # Between the top folder and the file.
    split: str | None = None


def read_folder(folder: Path) -> ImageSet:
    """Every image below `folder`, unlabelled."""
    return file_set(folder.name, (Entry(found.path) for found in _find(folder)))


def read_class_folders(folder: Path) -> ImageSet:
    """Images labelled by their class folder; unlabelled if there are no class folders."""
    images = _take_splits(folder, _find(folder))
    loose = [found for found in images if not found.folders]
    if len(loose) == len(images):
        return file_set(folder.name, (Entry(found.path, None, found.split) for found in images))
    # A test folder without labels is common, and says nothing about the rest of the layout.
    if sum(found.split != "test" for found in loose) > len(images) - len(loose):
        raise OodlensError(
            f"Most images in {folder} are in no class folder, such as {loose[0].path}. Move each "
            "into its class folder or, for unlabelled images, list their paths in a CSV."
        )
    _warn_left_out(loose, "in no class folder")
    labelled = [found for found in images if found.folders]
    classes = {found.folders[0] for found in labelled}
    if len(classes) == 1 and all(len(found.folders) > 1 for found in labelled):
        raise OodlensError(
            f"{folder} has a single class, '{min(classes)}'. If the class folders are inside that "
            "one, give its path instead; otherwise add a folder for each class."
        )
    if not images[0].split:
        for empty in sorted(_subfolders(folder) - classes):
            log.warning("%s holds no images, so it is not a class.", folder / empty)
    return file_set(folder.name, (Entry(f.path, f.folders[0], f.split) for f in labelled))


def _take_splits(folder: Path, images: list[_Found]) -> list[_Found]:
    """Recognise train/<class>/ and <class>/train/. A lone "train" among classes is a vehicle."""

    def split_at(found: _Found, depth: int) -> str | None:
        return SPLIT_NAMES.get("".join(found.folders[depth : depth + 1]).strip().lower())

    for depth in (0, 1):
        splits = {split_at(found, depth) for found in images if len(found.folders) > depth}
        if depth == 0:
            recognised = "train" in splits and (None not in splits or len(splits) > 2)
        else:
            recognised = "train" in splits and None not in splits
        if depth == 0 and splits == {"val", "test"}:
            raise OodlensError(
                f"{folder} has val and test folders but no train folder. Add it, or give one of "
                "the two, which is then split in three."
            )
        if recognised:
            _warn_left_out([f for f in images if not split_at(f, depth)], "outside train/val/test")
            return [
                _Found(found.path, found.folders[:depth] + found.folders[depth + 1 :], split)
                for found in images
                if (split := split_at(found, depth))
            ]
    return images


def _find(folder: Path) -> list[_Found]:
    files = list(_walk(str(folder), (), (Path(os.path.realpath(folder)),)))
    images = [found for found in files if _suffix(found) in SUFFIXES]
    foreign = [found for found in files if _suffix(found) in _NEED_CONVERTING]
    if not images:
        fix = "Give a folder of JPEG, PNG, WebP, TIFF, BMP, GIF or AVIF files."
        if foreign:
            fix = f"Convert its {_suffix(foreign[0])} files to JPEG or PNG."
        raise OodlensError(f"No images in {folder}. {fix}")
    _warn_left_out(foreign, "in a format that needs converting to JPEG or PNG")
    return images


def _walk(folder: str, folders: tuple[str, ...], inside: tuple[Path, ...]) -> Iterator[_Found]:
    """Files in an order that is the same on every system. `inside` is the resolved way here."""
    try:
        with os.scandir(folder) as scan:
            # Links come last, so that a file that is also linked to is listed under its own name.
            entries = sorted(scan, key=lambda e: (_is_alias(e, inside[0]), normal_form(e.name)))
    except OSError as error:
        raise OodlensError(
            f"Cannot list {folder}: {error.strerror}. Check the path and its permissions."
        ) from None
    for entry in entries:
        if _is_hidden(entry.name):
            continue
        if not os.path.isdir(entry.path):
            # A dangling link stays in, to be named when it is read; a pipe would block the reader.
            if os.path.isfile(entry.path) or not os.path.exists(entry.path):
                yield _Found(entry.path, folders)
            continue
        target = Path(os.path.realpath(entry.path))
        if not any(outer.is_relative_to(target) for outer in inside):  # Else the link is a loop.
            yield from _walk(entry.path, (*folders, normal_form(entry.name)), (*inside, target))


def _is_alias(entry: os.DirEntry[str], top: Path) -> bool:
    return entry.is_symlink() and Path(os.path.realpath(entry.path)).is_relative_to(top)


def _subfolders(folder: Path) -> set[str]:
    return {
        normal_form(path.name)
        for path in folder.iterdir()
        if not path.is_symlink() and path.is_dir() and not _is_hidden(path.name)
    }


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _suffix(found: _Found) -> str:
    return os.path.splitext(found.path)[1].lower()


def _warn_left_out(files: list[_Found], reason: str) -> None:
    if files:
        paths = shortlist([found.path for found in files], 2)
        log.warning("Leaving out %d image(s) %s: %s", len(files), reason, paths)
