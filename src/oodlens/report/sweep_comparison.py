"""The baseline beside the full method, as in the paper's Figs. 3 and 5."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from PIL import Image

from oodlens.metrics.observations import Observations, Thresholds
from oodlens.report import plots
from oodlens.report.sweep_runs import LAMBDAS, Setting, Study, SweepRun, grouped, spelled

_LEADING, _PATCHES = 5, 4


@dataclass(frozen=True)
class Evidence:
    """What a run folder holds beyond its figures. `seen` and `paths` have the ID set first."""

    seen: Mapping[str, Observations]
    paths: Mapping[str, Sequence[str]]
    classes: Sequence[str]
    thresholds: Thresholds
    profiles: NDArray[np.float32]
    ranking: Callable[[int], list[int]]
    patches: Sequence[Sequence[Image.Image]]


class Example(NamedTuple):
    set: str
    row: int
    path: str
    rejected: bool


class Side(NamedTuple):
    title: str
    run: SweepRun
    histogram: Markup
    bars: Sequence[tuple[Example, Markup]]
    patches: Mapping[int, Sequence[Image.Image]]


class Comparison(NamedTuple):
    title: str
    predicted: str
    canonical: Markup
    sides: Sequence[Side]


def pairs(study: Study) -> Iterator[tuple[Setting, SweepRun, SweepRun]]:
    """Each baseline with the run that has the most terms on, at weights nearest the usual."""

    def fullness(run: SweepRun) -> tuple[int, float, float]:
        mse, _, sep = run.lambdas
        return sum(map(bool, run.lambdas)), -abs(sep - 50), -abs(mse - run.usual_mse)

    for family in grouped(study.settings, lambda each: each.first.apart_from("seed", *LAMBDAS)):
        runs = [run for each in family for run in each.runs if run.baseline and any(run.lambdas)]
        if runs and (full := max(runs, key=fullness)).baseline:
            yield family[0], full.baseline, full


def compare(setting: Setting, runs: Sequence[SweepRun], seen: Sequence[Evidence]) -> Comparison:
    """`runs` are the baseline and the other, and `seen` is what their folders hold."""
    label, examples = _examples(seen[0])
    titles = "Baseline", "Full method" if all(runs[1].lambdas) else "With some terms on"
    sides = []
    for title, run, own in zip(titles, runs, seen, strict=True):
        leading = own.ranking(label)[:_LEADING]
        bars = []
        for example in examples:
            pooled, usual = own.seen[example.set].pooled[example.row], own.profiles[label]
            rows = [plots.Bar(f"Concept {c}", float(pooled[c]), float(usual[c])) for c in leading]
            bars.append((example, plots.profile_bars(rows, example.rejected)))
        scores = {name: each.concept_scores for name, each in own.seen.items()}
        histogram = _histogram(scores, own.thresholds.concept_world)
        sides.append(
            Side(title, run, histogram, bars, {c: own.patches[c][:_PATCHES] for c in leading})
        )
    scores = {name: each.scores for name, each in seen[0].seen.items()}
    told = spelled({**setting.extra, "seed": runs[0].config["seed"]})
    title = f"Detector {setting.detector}, recipe {setting.recipe}, {told}"
    canonical = _histogram(scores, seen[0].thresholds.canonical)
    return Comparison(title, seen[0].classes[label], canonical, sides)


def _histogram(scores: Mapping[str, NDArray[np.float64]], threshold: float) -> Markup:
    (_, inside), *outside = scores.items()
    series = [plots.Series("ID", inside)]
    for at, (name, values) in enumerate(outside):
        colour = plots.PALETTE[1 + at % (len(plots.PALETTE) - 1)]
        series.append(plots.Series(name, values, colour, outline=True))
    return plots.score_histogram(series, threshold)


def _examples(evidence: Evidence) -> tuple[int, list[Example]]:
    """An accepted ID image and a rejected OOD one of one predicted class.

    Only the real detector chooses them, so that neither run is flattered: the class is the one
    with most images of both kinds, and each image has its kind's median score.
    """
    names = [(name, row) for name, paths in evidence.paths.items() for row in range(len(paths))]
    seen = Observations.join(list(evidence.seen.values()))
    accepted = seen.scores >= evidence.thresholds.canonical
    kinds = seen.inside & accepted, ~seen.inside & ~accepted
    counts = [np.bincount(seen.predicted[kind], minlength=len(evidence.classes)) for kind in kinds]
    label = int(np.lexsort((counts[0], np.minimum(*counts)))[-1])
    examples = []
    for rejected, kind in enumerate(kinds):
        if len(rows := np.flatnonzero(kind & (seen.predicted == label))):
            name, row = names[rows[np.argsort(seen.scores[rows])[len(rows) // 2]]]
            examples.append(Example(name, row, evidence.paths[name][row], bool(rejected)))
    return label, examples
