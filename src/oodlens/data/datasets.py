"""Map-style data sets such as torchvision's, recognised by shape so that torch stays unloaded."""

import hashlib
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from oodlens.data.imageset import ImageSet, normal_form
from oodlens.data.reading import to_rgb
from oodlens.errors import OodlensError


@dataclass(frozen=True)
class _Items:
    """Paths end in an index into `dataset`."""

    dataset: Any
    digests: tuple[str, ...]

    def load(self, path: str, at_least: int | None) -> Image.Image:
        return _unpack(self.dataset[_index(path)])[0]

    def identities(self, paths: Sequence[str]) -> list[str]:
        return [self.digests[_index(path)] for path in paths]


def read_dataset(dataset: Any, labelled: bool) -> ImageSet:
    """An ImageFolder stands for its files. Any other data set is read once, to hash its pixels."""
    if not (hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")):
        raise OodlensError(
            f"Cannot read images from a {type(dataset).__name__}. Give a folder, a CSV, or a "
            "data set with __len__ and __getitem__ (of a DataLoader, give its .dataset)."
        )
    if _lists_files(dataset):
        root = getattr(dataset, "root", None)
        return _build(
            Path(os.path.abspath(root)).name if root else "dataset",
            [os.path.abspath(path) for path, _ in dataset.samples],
            [label if labelled else None for _, label in dataset.samples],
            dataset.classes,
        )
    inner = dataset.dataset if hasattr(dataset, "indices") else dataset  # torch's Subset
    if inner is not dataset and _lists_files(inner):
        return read_dataset(inner, labelled).subset(dataset.indices)
    digests, labels = [], []
    for index in range(len(dataset)):
        image, label = _unpack(dataset[index])
        digests.append(f"{image.size}:{hashlib.sha256(image.tobytes()).hexdigest()}")
        labels.append(label if labelled else None)
    name = "images" if isinstance(dataset, Sequence) else type(inner).__name__.lower()
    paths = [f"{name}/{index:05d}" for index in range(len(digests))]
    classes = getattr(inner, "classes", None)
    return _build(name, paths, labels, classes, origin=_Items(dataset, tuple(digests)))


def _lists_files(dataset: Any) -> bool:
    return hasattr(dataset, "classes") and all(
        isinstance(sample, tuple | list)
        and len(sample) == 2
        and isinstance(sample[0], str | os.PathLike)
        for sample in getattr(dataset, "samples", [None])
    )


def _build(
    name: str, paths: list[str], labels: list[Any], classes: Sequence[Any] | None, **rest: Any
) -> ImageSet:
    if all(label is None for label in labels):
        return ImageSet(name, tuple(paths), **rest)
    if all(isinstance(label, str) for label in labels):
        classes = sorted(set(labels))
        labels = [classes.index(label) for label in labels]
    try:
        numbers = tuple(map(operator.index, labels))
    except TypeError:
        raise OodlensError(
            f"The labels of {name} are not all class numbers or all class names. "
            "Give one class per image, or no labels at all."
        ) from None
    names = range(max(numbers) + 1) if classes is None else classes
    return ImageSet(name, tuple(paths), numbers, tuple(normal_form(str(n)) for n in names), **rest)


def _unpack(item: Any) -> tuple[Image.Image, Any]:
    image, label = (*item, None)[:2] if isinstance(item, tuple | list) else (item, None)
    if not isinstance(image, Image.Image):
        raise OodlensError(
            f"The data set gives a {type(image).__name__} where a PIL image is needed. "
            "Remove its transform: oodlens applies the classifier's preprocessing itself."
        )
    return to_rgb(image), label


def _index(path: str) -> int:
    return int(path.rpartition("/")[2])
