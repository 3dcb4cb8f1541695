"""Open the image sets of a run from whatever the user named, and check that they fit together."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from oodlens.data.csvlist import CSV_SUFFIXES, read_csv
from oodlens.data.datasets import read_dataset
from oodlens.data.folders import read_class_folders, read_folder
from oodlens.data.imageset import ImageSet, normal_form
from oodlens.data.listing import Entry, file_set
from oodlens.data.published.catalogue import PUBLISHED, read_published
from oodlens.data.reading import SUFFIXES
from oodlens.errors import OodlensError

# A folder, a CSV, a published set's name, an ImageSet, or a map-style data set of PIL images.
Source: TypeAlias = Any

SYNTHETIC = "synthetic"


@dataclass(frozen=True)
class ImageSets:
    """The data of a run. Without `aux`, it is made from the ID training images."""

    name: str
    id: ImageSet
    aux: ImageSet | None
    ood: tuple[ImageSet, ...]


def open_sets(
    id: Source, aux: Source, ood: Sequence[Source], root: Path | None = None
) -> ImageSets:
    """List all images without decoding them. `aux` may be "synthetic" or None."""
    inside = _open(id, "ID", root, labelled=True)
    if inside.labels is not None and len(set(inside.labels)) < 2:
        raise OodlensError(
            f"The ID set {_describe(id, inside)} has a single class, "
            f"'{inside.classes[inside.labels[0]]}'. Give at least two classes, a folder for each."
        )
    synthetic = aux is None or (isinstance(aux, str) and aux == SYNTHETIC)
    auxiliary = None if synthetic else _open(aux, "auxiliary", root)
    tests = open_ood(ood, root)
    taken = dict.fromkeys(inside.identities(), "ID")
    if auxiliary is not None:
        _refuse_overlap(auxiliary, "auxiliary", taken)
        taken |= dict.fromkeys(auxiliary.identities(), "auxiliary")
    for test in tests:
        _refuse_overlap(test, "test OOD", taken)
    return ImageSets(inside.name, inside, auxiliary, tests)


def open_labelled(source: Source, root: Path | None = None) -> ImageSet:
    """ID images, with their classes where the source has any."""
    return _open(source, "ID", root, labelled=True)


def open_ood(sources: Sequence[Source], root: Path | None = None) -> tuple[ImageSet, ...]:
    """Unlabelled test sets with distinct names, none of them "id"."""
    if not isinstance(sources, Sequence) or isinstance(sources, str):
        sources = [] if sources is None else [sources]
    if not sources:
        raise OodlensError("No test OOD set is given. Name at least one: 'data.ood=[DIR]'.")
    sets = [_open(source, "test OOD", root) for source in sources]
    seen: dict[str, str] = {}
    for source, images in zip(sources, sets, strict=True):
        if (fingerprint := images.fingerprint()) in seen:
            raise OodlensError(
                f"The test OOD sets {seen[fingerprint]} and {_describe(source, images)} are the "
                "same images. Name each set once."
            )
        seen[fingerprint] = _describe(source, images)
    parents = [
        _absolute(source).parent.parts[1:]
        if _is_path(source) and not _is_published(source, root)
        else ()
        for source in sources
    ]
    names = _distinct([images.name for images in sets], parents)
    return tuple(replace(images, name=name) for images, name in zip(sets, names, strict=True))


def open_images(source: Source) -> ImageSet:
    """Unlabelled images from one file, a folder, a CSV, a list of those, or a data set."""
    if isinstance(source, Sequence) and not _is_path(source) and all(map(_is_path, source)):
        if not source:
            raise OodlensError("No images are given. Name a file, a folder or a CSV.")
        return file_set("images", (Entry(p) for each in source for p in open_images(each).paths))
    if _is_path(source):
        path = _absolute(source)
        if os.path.isfile(path) and path.suffix.lower() not in CSV_SUFFIXES:
            return ImageSet("images", (str(path),))
    return _open(source, "image", None)


def _open(source: Source, role: str, root: Path | None, labelled: bool = False) -> ImageSet:
    if source is None or (isinstance(source, str) and not source.strip()):
        raise OodlensError(f"No {role} set is given. Name a folder of images or a CSV.")
    if isinstance(source, ImageSet):
        images = source
    elif root is not None and _is_published(source, root):
        images = read_published(source, _absolute(root))
    elif _is_path(source):
        images = _open_path(source, role, labelled)
    else:
        images = read_dataset(source, labelled)
    if not len(images):
        raise OodlensError(f"The {role} set {images.name} is empty. Give it some images.")
    return images if labelled else replace(images, labels=None, classes=(), given_split=None)


def _open_path(source: str | os.PathLike[str], role: str, labelled: bool) -> ImageSet:
    path = _absolute(source)
    if os.path.isdir(path):
        return read_class_folders(path) if labelled else read_folder(path)
    if not os.path.exists(path):
        fix = "Check the path."
        if source in PUBLISHED:
            fix = f"For the published set '{source}', set data.root to the folder that holds it."
        raise OodlensError(f"The {role} source {path} does not exist. {fix}")
    if path.suffix.lower() in CSV_SUFFIXES:
        return read_csv(path, labelled)
    fix = "Give a folder of images (unpack an archive first) or a .csv file that lists them."
    if path.suffix.lower() in SUFFIXES:
        fix = "Give the folder that holds the images."
    raise OodlensError(f"The {role} source {path} is neither a folder nor a CSV. {fix}")


def _refuse_overlap(images: ImageSet, role: str, taken: dict[str, str]) -> None:
    shared = [
        (path, taken[identity])
        for path, identity in zip(images.paths, images.identities(), strict=True)
        if identity in taken
    ]
    if shared:
        path, other = shared[0]
        raise OodlensError(
            f"{len(shared)} image(s) of the {role} set '{images.name}' are also used for training "
            f"as {other} images, such as {path}. Give each role its own, separate images."
        )


def _distinct(names: list[str], parents: Sequence[Sequence[str]]) -> list[str]:
    """Put parent folders in front of clashing names, and number those that still clash."""
    for depth in range(1, max(map(len, parents)) + 1):
        counts = Counter(["id", *names])
        names = [
            f"{normal_form(above[-depth])}_{name}"
            if counts[name] > 1 and depth <= len(above)
            else name
            for name, above in zip(names, parents, strict=True)
        ]
    distinct = ["id"]
    for name in names:
        numbered = (f"{name}_{number}" for number in range(2, len(names) + 3))
        distinct.append(next(each for each in (name, *numbered) if each not in distinct))
    return distinct[1:]


def _is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_published(source: Source, root: Path | None) -> bool:
    return root is not None and isinstance(source, str) and source in PUBLISHED


def _absolute(source: str | os.PathLike[str]) -> Path:
    """Links stay unresolved where possible, so that names are those that the user sees."""
    path = Path(os.path.expanduser(source)).absolute()
    return Path(os.path.realpath(path)) if ".." in path.parts else path


def _describe(source: Source, images: ImageSet) -> str:
    return os.fspath(source) if _is_path(source) else images.name
