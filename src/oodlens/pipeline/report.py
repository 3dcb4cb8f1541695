"""Gather what a training run's report shows, keep it in the run, and write the page."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from oodlens.explain.importance import Importance
from oodlens.explain.intervention import check_why
from oodlens.explain.patches import Patch
from oodlens.features.splits import FeatureSplits
from oodlens.metrics.intervals import SAMPLES, Estimate, estimate, unzip
from oodlens.pipeline.cases import Casebook
from oodlens.pipeline.explain import mentioned, patch_strips
from oodlens.pipeline.folder import REPORT
from oodlens.pipeline.results import Results
from oodlens.pipeline.run import StoredRun
from oodlens.report.content import Case, ClassView, Content, Rank, save_content
from oodlens.report.pages import write_report_page

MOST_CLASSES = 50
MOST_CHECKED = 128
_RANKS = 5


def write_report(
    run: StoredRun, splits: FeatureSplits, results: Results, patches: list[list[Patch]]
) -> None:
    """Also adds the test of the why to `run.metrics`."""
    book, importance = Casebook(run, splits, results), run.explainer.importance
    _add_why(run.metrics, book)
    content = Content(
        record=run.record,
        metrics=run.metrics,
        scores={
            name: [seen.scores.tolist(), seen.concept_scores.tolist()]
            for name, seen in results.seen.items()
        },
        rejected=book.mistakes(inside=True),
        accepted=book.mistakes(inside=False),
        classes=_classes(book),
        ranks=[_rank(importance, concept, -1) for concept in importance.ranking()],
        example=_example(book),
    )
    groups = *content.rejected.groups, *content.accepted.groups
    wanted = [
        *(group.concept for group in groups if group.cases and group.concept is not None),
        *(content.example.explanation.leading if content.example else []),
        *(rank.concept for view in content.classes for rank in view.ranks + view.class_ranks),
        *mentioned(content.cases()),
        *importance.ranking(),
    ]
    content = replace(content, strips=patch_strips(patches, wanted))
    save_content(run.folder, content)
    write_report_page(run.folder / REPORT, content, {})


def _add_why(metrics: dict[str, Any], book: Casebook) -> None:
    generator = torch.Generator().manual_seed(0)
    batches = book.batches(book.sample(~book.accepted, MOST_CHECKED))
    checks = [check_why(book.run.explainer, maps, generator) for _, maps in batches]
    columns = {
        name: [value for check in checks for value in getattr(check, name).tolist()]
        for name in ("residual", "recovered", "moved_at_random")
    }
    found = unzip({name: _median(values) for name, values in columns.items()})
    metrics["intervals"]["why"] = found.pop("intervals")
    if reasons := found.pop("reasons"):
        metrics["reasons"]["why"] = reasons
    metrics["why"] = found | {"images": len(columns["residual"])}


def _median(values: list[float]) -> Estimate:
    if not values:
        return Estimate(None, reason="no test image is rejected below its class's typical score")
    resamples = np.random.default_rng(0).choice(values, (SAMPLES, len(values)))
    return estimate(lambda sample: float(np.median(sample)), np.array(values), resamples)


def _classes(book: Casebook) -> list[ClassView]:
    """Of too many classes, those with the most mistakes, and then with the most images."""
    explainer, seen, accepted = book.run.explainer, book.seen, book.accepted
    importance, count = explainer.importance, len(explainer.classes)
    images = np.bincount(seen.predicted, minlength=count)
    mistakes = np.bincount(seen.predicted[accepted != seen.inside], minlength=count)
    kinds = {
        "right acceptance": seen.inside & accepted,
        "wrong rejection": seen.inside & ~accepted,
        "wrong acceptance": ~seen.inside & accepted,
        "right rejection": ~seen.inside & ~accepted,
    }
    chosen = {
        label: {kind: book.middling(own & (seen.predicted == label)) for kind, own in kinds.items()}
        for label in sorted(np.lexsort((-images, -mistakes))[:MOST_CLASSES].tolist())
    }
    cases = book.cases(
        [row for rows in chosen.values() for row in rows.values() if row is not None]
    )
    return [
        ClassView(
            name=explainer.classes[label],
            is_global=importance.is_global(label),
            profile_images=int(explainer.profiles.counts[label]),
            ranks=[_rank(importance, k, label) for k in importance.ranking(label)[:_RANKS]],
            class_ranks=_class_ranks(importance, label),
            cases={kind: None if row is None else cases[row] for kind, row in rows.items()},
        )
        for label, rows in chosen.items()
    ]


def _class_ranks(importance: Importance, label: int) -> list[Rank]:
    row = importance.classification[label]
    leading = [] if row.isnan().any() else row.argsort(descending=True)[:_RANKS].tolist()
    return [_rank(importance, concept, label) for concept in leading]


def _rank(importance: Importance, concept: int, label: int) -> Rank:
    def pair(values: torch.Tensor, errors: torch.Tensor, row: int) -> list[float] | None:
        found = [float(values[row, concept]), float(errors[row, concept])]
        return found if np.isfinite(found).all() else None

    row = -1 if importance.is_global(label) else label
    return Rank(
        concept,
        pair(importance.detection, importance.detection_error, row),
        pair(importance.classification, importance.classification_error, label),
    )


def _example(book: Casebook) -> Case | None:
    """A rejected OOD image, if there is one."""
    for chosen in (~book.seen.inside & ~book.accepted, ~book.accepted, book.accepted):
        if (row := book.middling(chosen)) is not None:
            return book.cases([row], side=320)[row]
    return None
