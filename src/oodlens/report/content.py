"""What the pages are made from: plain data with its pictures, which a run keeps in one file."""

import base64
import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from oodlens.align.names import Name
from oodlens.errors import OodlensError
from oodlens.explain.explanation import Explanation
from oodlens.files import write_bytes

CONTENT = "report.json.gz"
MOST_CONCEPTS = 300  # That a page shows patches of.
SHARES = 6  # Bars of signed shares per image.


@dataclass(frozen=True)
class Case:
    """An explained image. `picture` is a JPEG of what the model saw, if it can still be read.

    A misclassified image has a second explanation, `against_truth`.
    """

    explanation: Explanation
    picture: bytes | None
    set_name: str | None = None
    against_truth: Explanation | None = None


@dataclass(frozen=True)
class Group:
    """Mistakes with one cause. `classes` and `sets` count its images, the commonest first."""

    concept: int | None
    state: str  # That of `Explanation.state`, "present" if accepted, or "unexplained".
    count: int
    classes: dict[str, int]
    sets: dict[str, int]
    cases: list[Case]


@dataclass(frozen=True)
class Mistakes:
    """`count` of `among` test images. The groups may cover only a sample of them."""

    count: int
    among: int
    groups: list[Group]


@dataclass(frozen=True)
class Rank:
    """A concept's Shapley values as [value, standard error], or None where undefined."""

    concept: int
    detection: list[float] | None
    classification: list[float] | None


@dataclass(frozen=True)
class ClassView:
    """`ranks` lead in detection and `class_ranks` in classification (ConceptSHAP).

    `cases` are by "right acceptance", "wrong rejection" and so on.
    """

    name: str
    is_global: bool
    profile_images: int
    ranks: list[Rank]
    class_ranks: list[Rank]
    cases: dict[str, Case | None]


@dataclass(frozen=True)
class Strip:
    """A concept's patches side by side, as a JPEG. `inside` of them are from ID images."""

    picture: bytes
    count: int
    inside: int


@dataclass(frozen=True)
class Content:
    """`scores` are the real and the concept world's by set, "id" first. `ranks` are over all
    classes, and `strips` hold the gallery's concepts."""

    record: dict[str, Any]
    metrics: dict[str, Any]
    scores: dict[str, list[list[float]]]
    rejected: Mistakes
    accepted: Mistakes
    classes: list[ClassView]
    ranks: list[Rank]
    example: Case | None
    strips: dict[int, Strip] = field(default_factory=dict)

    def cases(self) -> Iterator[Case]:
        """In the page's order."""
        yield from [self.example] if self.example else []
        for group in (*self.rejected.groups, *self.accepted.groups):
            yield from group.cases
        for view in self.classes:
            yield from filter(None, view.cases.values())


_TYPES = {
    each.__name__: each
    for each in (Case, ClassView, Content, Explanation, Group, Mistakes, Rank, Strip)
}


def abridged(explanation: Explanation) -> Explanation:
    """With only the concepts that a page can mention, and the same sentence."""
    kept = {*explanation.leading, *explanation.important, *explanation.blamed[:10]}
    kept |= {*explanation.characteristic, *explanation.credited[:SHARES]}
    tables: dict[str, Any] = {
        name: {k: v for k, v in getattr(explanation, name).items() if k in kept}
        for name in ("contributions", "strengths", "usual_strengths")
    }
    return replace(explanation, **tables)


def save_content(folder: Path, content: Content) -> None:
    write_bytes(folder / CONTENT, gzip.compress(json.dumps(_pack(content)).encode(), 6, mtime=0))


def load_content(folder: Path, names: Mapping[int, Name] | None = None) -> Content | None:
    """None for a run without a report. The explanations take the `names`."""
    path = folder / CONTENT
    if not path.exists():
        return None
    try:
        content = _unpack(json.loads(gzip.decompress(path.read_bytes())), names or {})
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
        content = None
    if not isinstance(content, Content):
        raise OodlensError(f"{path} is damaged. Copy the whole run folder again.")
    return content


def _pack(value: Any) -> Any:
    """JSON in which every object is a single {kind: content}, so that types survive."""
    if is_dataclass(value):
        return {type(value).__name__: _pack(vars(value))}
    if isinstance(value, Mapping):
        return {"dict": [[key, _pack(each)] for key, each in value.items()]}
    if isinstance(value, list | tuple):
        return [_pack(each) for each in value]
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    return value


def _unpack(value: Any, names: Mapping[int, Name]) -> Any:
    if isinstance(value, list):
        return [_unpack(each, names) for each in value]
    if not isinstance(value, dict):
        return value
    [(kind, content)] = value.items()
    if kind == "dict":
        return {key: _unpack(each, names) for key, each in content}
    if kind == "bytes":
        return base64.b64decode(content)
    if kind == "array":
        return np.array(content, dtype=np.float32)
    fields = _unpack(content, names)
    return _TYPES[kind](**fields | ({"names": names} if kind == "Explanation" else {}))
