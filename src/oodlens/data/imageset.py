"""Named images, with or without labels."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, SupportsIndex, TypeVar

from PIL import Image

from oodlens.data.reading import read_image
from oodlens.errors import OodlensError

T = TypeVar("T")


class Origin(Protocol):
    """Where the pixels behind a set's paths come from."""

    def load(self, path: str, at_least: int | None) -> Image.Image:
        """The RGB image."""

    def identities(self, paths: Sequence[str]) -> list[str]:
        """A text per path that is equal for the same image and changes with its content."""


@dataclass(frozen=True)
class Files:
    """Paths are image files."""

    def load(self, path: str, at_least: int | None) -> Image.Image:
        return read_image(path, at_least)

    def identities(self, paths: Sequence[str]) -> list[str]:
        return [self._identity(os.path.realpath(path)) for path in paths]

    @staticmethod
    def _identity(path: str) -> str:
        try:
            stat = os.stat(path)
        except OSError:
            return path  # Reading it will name the reason.
        # ctime reveals a replacement that kept the size and restored mtime.
        return f"{path}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


@dataclass(frozen=True, repr=False)
class ImageSet:
    """Images that are decoded or drawn on demand.

    `paths` are absolute file paths, or identifiers of generated images. `labels` index `classes`.
    `given_split` is "train", "val" or "test" per image where the source has its own split.
    """

    name: str
    paths: tuple[str, ...]
    labels: tuple[int, ...] | None = None
    classes: tuple[str, ...] = ()
    given_split: tuple[str, ...] | None = None
    origin: Origin = Files()

    def __post_init__(self) -> None:
        for field, values in (("labels", self.labels), ("given_split", self.given_split)):
            if values is not None and len(values) != len(self):
                raise OodlensError(
                    f"{self.name} has {len(self)} paths but {len(values)} entries in {field}. "
                    "Give one per image."
                )
        if self.labels and not 0 <= min(self.labels) <= max(self.labels) < len(self.classes):
            raise OodlensError(
                f"The labels of {self.name} run from {min(self.labels)} to {max(self.labels)}, but "
                f"it has {len(self.classes)} class names. Labels are positions in `classes`."
            )

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"ImageSet({self.name!r}, {len(self)} images, {len(self.classes)} classes)"

    def image(self, index: SupportsIndex, at_least: int | None = None) -> Image.Image:
        """The RGB image. A large JPEG may come reduced, with both sides >= `at_least`."""
        return self.origin.load(self.paths[index], at_least)

    def subset(self, indices: Iterable[SupportsIndex]) -> "ImageSet":
        """The given images, in the given order."""
        chosen = list(indices)

        def pick(values: tuple[T, ...]) -> tuple[T, ...]:
            return tuple(values[index] for index in chosen)

        return replace(
            self,
            paths=pick(self.paths),
            labels=None if self.labels is None else pick(self.labels),
            given_split=None if self.given_split is None else pick(self.given_split),
        )

    def with_classes(self, names: Sequence[str]) -> "ImageSet":
        """The same images, labelled by position in `names`, which may hold further classes."""
        if self.labels is None:
            return replace(self, classes=tuple(names))
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            positions.setdefault(normal_form(name), []).append(position)
        relabel = {}
        for label in sorted(set(self.labels)):
            name = self.classes[label]
            found = positions.get(normal_form(name), [])
            if len(found) != 1:
                problem = "occurs more than once" if found else "is not"
                raise OodlensError(
                    f"Class '{name}' of {self.name} {problem} among the model's classes "
                    f"({shortlist(names)}). Rename the class, or correct the model's class list."
                )
            relabel[label] = found[0]
        labels = tuple(relabel[label] for label in self.labels)
        return replace(self, labels=labels, classes=tuple(names))

    def identities(self) -> list[str]:
        """A text per image; two are equal when they are the same image, also through a symlink."""
        return self.origin.identities(self.paths)

    def fingerprint(self) -> str:
        """A hash of the images' identity and order. The name and labels play no part."""
        text = "\0".join(self.identities())
        return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def normal_form(name: str) -> str:
    """One spelling of accents: macOS stores them decomposed, most other systems composed."""
    return unicodedata.normalize("NFC", name)


def shortlist(names: Sequence[str], most: int = 6) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
