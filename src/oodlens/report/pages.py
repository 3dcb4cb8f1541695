"""report.html and explanations.html."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from oodlens.align.names import Name
from oodlens.report import plots, trust
from oodlens.report.content import Case, Content, Strip
from oodlens.report.page import write_page
from oodlens.report.view import View

_CURVES = {
    "loss": "Loss",
    "verdict_agreement": "Verdict agreement",
    "score_correlation": "Score correlation",
    "detection_completeness": "Detection completeness",
    "separability": "Separability",
    "coherency": "Coherency",
}


def write_report_page(path: Path, content: Content, names: Mapping[int, Name]) -> None:
    checks = trust.checks(content.metrics)
    threshold = content.record["thresholds"]["canonical"]
    write_page(
        path,
        "report.html",
        content=content,
        record=content.record,
        view=View(content.cases(), content.strips, names),
        figure=partial(trust.figure, content.metrics),
        checks=checks,
        overall=trust.overall(checks),
        histograms={
            name: plots.score_histogram(series, threshold)
            for name, series in score_series(content).items()
        },
        curves=_curves(content.record["history"]),
        warnings=_warnings(content.record),
    )


def write_explanations_page(
    path: Path,
    record: Mapping[str, Any],
    cases: Sequence[Case],
    strips: Mapping[int, Strip],
    names: Mapping[int, Name],
    **counts: Any,
) -> None:
    """`counts` are `total` and `rejected` over all images, and `skipped`, a reason per file."""
    values = {"view": View(cases, strips, names), "warnings": _warnings(record), **counts}
    write_page(path, "explanations.html", record=record, cases=cases, **values)


def score_series(content: Content) -> dict[str, list[plots.Series]]:
    """For each OOD set, both worlds' scores of it and of the ID images (the paper's Fig. 3)."""

    def both(label: str, scores: list[list[float]], colour: str) -> list[plots.Series]:
        return [
            plots.Series(f"{label}, real", scores[0], colour),
            plots.Series(f"{label}, from concepts", scores[1], colour, outline=True),
        ]

    (_, inside), *outside = content.scores.items()
    return {
        name: both("OOD", scores, plots.OUTSIDE) + both("ID", inside, plots.INSIDE)
        for name, scores in outside
    }


def _warnings(record: Mapping[str, Any]) -> list[str]:
    """Skipped files are listed apart."""
    return [each for each in record["warnings"] if not each.startswith("Skipped: ")]


def _curves(history: Sequence[Mapping[str, Any]]) -> dict[str, Markup]:
    epochs = [row["epoch"] for row in history]
    columns = {
        title: [row.get(f"val/{key}", math.nan) for row in history]
        for key, title in _CURVES.items()
    }
    return {
        title: plots.curves(epochs, [plots.Series(title, values, plots.CONCEPT)])
        for title, values in columns.items()
        if any(map(math.isfinite, values))
    }
