"""What was seen on the test images: scores.csv, and the arrays from which figures are made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from oodlens.concepts.worlds import Worlds
from oodlens.data.tables import write_table
from oodlens.explain.explanation import verdict
from oodlens.features.store import FeatureSet
from oodlens.files import read_json, replacing
from oodlens.metrics.observations import Observations, Thresholds
from oodlens.pipeline.folder import IMAGES, OBSERVATIONS, SCORES
from oodlens.pipeline.storage import read_tensors, write_tensors

ID = "id"
COLUMNS = (
    "path",
    "set",
    "label",
    "predicted",
    "score",
    "concept_world_score",
    "verdict",
    "concept_world_verdict",
)


@dataclass(frozen=True)
class Results:
    """By set name, "id" first."""

    seen: Mapping[str, Observations]
    paths: Mapping[str, Sequence[str]]

    @classmethod
    def measure(
        cls, worlds: Worlds, inside: FeatureSet | None, ood: Sequence[FeatureSet]
    ) -> "Results":
        sets = ({ID: inside} if inside else {}) | {each.images.name: each for each in ood}
        seen = {name: worlds.observe(each, name == ID) for name, each in sets.items()}
        return cls(seen, {name: each.images.paths for name, each in sets.items()})

    @classmethod
    def load(cls, folder: Path) -> "Results":
        arrays = {name: t.numpy() for name, t in read_tensors(folder / OBSERVATIONS).items()}
        everything = Observations(**arrays)
        paths = {ID: read_json(folder / IMAGES)["test"], **read_json(folder / IMAGES)["ood"]}
        ends = np.cumsum([len(each) for each in paths.values()])
        rows = np.split(np.arange(len(everything)), ends[:-1])
        return cls({name: everything[part] for name, part in zip(paths, rows, strict=True)}, paths)

    @property
    def outside(self) -> dict[str, Observations]:
        return {name: seen for name, seen in self.seen.items() if name != ID}

    def save(self, folder: Path) -> None:
        arrays = vars(Observations.join(list(self.seen.values())))
        write_tensors(folder / OBSERVATIONS, {k: torch.from_numpy(v) for k, v in arrays.items()})

    def rows(self, classes: Sequence[str], thresholds: Thresholds) -> Iterator[dict[str, object]]:
        for name, seen in self.seen.items():
            for row, path in enumerate(self.paths[name]):
                score, concept_score = float(seen.scores[row]), float(seen.concept_scores[row])
                yield {
                    "path": path,
                    "set": name,
                    "label": classes[seen.labels[row]] if seen.labels[row] >= 0 else None,
                    "predicted": classes[seen.predicted[row]],
                    "score": score,
                    "concept_world_score": concept_score,
                    "verdict": verdict(score, thresholds.canonical),
                    "concept_world_verdict": verdict(concept_score, thresholds.concept_world),
                }


def write_scores(folder: Path, rows: Iterable[Mapping[str, object]]) -> None:
    with replacing(folder / SCORES) as scratch:
        write_table(scratch, COLUMNS, rows)
