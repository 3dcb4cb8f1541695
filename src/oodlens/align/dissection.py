"""Network Dissection (Bau et al., 2017) of any directions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oodlens.align.counting import MEASURES, Counts, Floats
from oodlens.align.directions import Directions
from oodlens.align.ontology import Ontology
from oodlens.align.quantile import top_quantile
from oodlens.align.settings import DETECTOR_IOU, Matching
from oodlens.align.survey import Survey

EXAMPLES = 3


class Match(NamedTuple):
    """A direction, by its position in its set, with a label and their σ."""

    direction: int
    label: str
    score: float


@dataclass(frozen=True)
class Dissection:
    """`strongest` [EXAMPLES, m] holds the survey's rows with the highest activations."""

    directions: Directions
    ontology: Ontology
    matching: Matching
    thresholds: NDArray[np.float32]
    counts: Counts
    strongest: NDArray[np.int64]

    @cached_property
    def measures(self) -> dict[str, Floats]:
        return {name: self.counts.measure(name) for name in MEASURES}

    @cached_property
    def scores(self) -> Floats:
        """σ [m, L], with 0 for labels that are too rare or too general to match."""
        spans = np.array([len(self.ontology.below[label]) for label in self.ontology.labels])
        fit = (self.counts.support >= self.matching.min_support) & (spans <= self.matching.broadest)
        return self.measures[self.matching.measure] * fit

    def best(self, direction: int, count: int = 1) -> list[Match]:
        """The labels that overlap the direction most, whether or not they reach τ."""
        scores, labels = self.scores[direction], self.ontology.labels
        order = np.argsort(-scores, kind="stable")[:count]
        return [Match(direction, labels[at], float(scores[at])) for at in order if scores[at] > 0]

    def matches(self) -> list[Match]:
        """Ψ_τ."""
        return [
            Match(direction, self.ontology.labels[at], float(self.scores[direction, at]))
            for direction, at in np.argwhere(self.scores >= self.matching.threshold).tolist()
        ]

    def drawn_iou(self) -> Floats:
        """IoU [m, L] with the probe set's own labels, if frequent enough, and 0 elsewhere."""
        drawn = np.isin(self.ontology.labels, self.ontology.drawn)
        return self.measures["iou"] * (drawn & (self.counts.support >= self.matching.min_support))

    def detectors(self) -> list[str]:
        """The label of each direction that Network Dissection calls a detector."""
        rows = self.drawn_iou()
        return [self.ontology.labels[row.argmax()] for row in rows if row.max() > DETECTOR_IOU]


def dissect(survey: Survey, directions: Directions, matching: Matching) -> Dissection:
    rows = range(len(survey))
    thresholds = thresholds_of(survey, directions, rows, matching.quantile)
    counts, strongest = count(survey, directions, rows, thresholds)
    return Dissection(directions, survey.ontology, matching, thresholds, counts, strongest)


def grids(
    survey: Survey, directions: Directions, rows: Sequence[int]
) -> Iterator[tuple[Sequence[int], NDArray[np.float32]]]:
    """Batches of rows with their activations [B, rows, columns, m]."""
    layout = survey.network.layouts[directions.layer]
    for part, maps in survey.maps(directions.layer, rows):
        yield part, layout.to_grid(directions.activations(maps)).movedim(1, -1).numpy()


def thresholds_of(
    survey: Survey, directions: Directions, rows: Sequence[int], share: ArrayLike
) -> NDArray[np.float32]:
    """The activation that `share` of the patches exceed."""

    def batches() -> Iterator[NDArray[np.float32]]:
        return (grid.reshape(-1, len(directions)) for _, grid in grids(survey, directions, rows))

    return top_quantile(batches, len(directions), share)


def count(
    survey: Survey, directions: Directions, rows: Sequence[int], thresholds: NDArray[np.float32]
) -> tuple[Counts, NDArray[np.int64]]:
    """The counts over these rows, and each direction's strongest rows."""
    shape = survey.network.preprocessing.shape
    counts = Counts(len(directions), len(survey.ontology.labels), shape)
    peaks: NDArray[np.float32] = np.empty((0, len(directions)), np.float32)
    strongest: NDArray[np.int64] = np.empty(peaks.shape, np.int64)
    for part, batch in grids(survey, directions, rows):
        for row, grid in zip(part, batch, strict=True):
            counts.add(margins(grid, thresholds), *survey.labelled(row))
        peaks = np.concatenate([peaks, batch.max((1, 2))])
        strongest = np.concatenate([strongest, np.tile(np.array(part)[:, None], len(directions))])
        order = np.argsort(-peaks, 0, kind="stable")[:EXAMPLES]
        peaks = np.take_along_axis(peaks, order, 0)
        strongest = np.take_along_axis(strongest, order, 0)
    return counts, strongest


def margins(grid: NDArray[np.float32], thresholds: NDArray[np.float32]) -> Floats:
    """[m, rows, columns]. Subtracting before resizing keeps rounding from lifting a tie."""
    return np.moveaxis(grid.astype(np.float64) - thresholds, -1, 0)
