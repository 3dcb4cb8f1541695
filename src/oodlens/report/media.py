"""A finished run's pictures and tables, for an experiment tracker."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from oodlens.report import plots
from oodlens.report.content import Case, Content, load_content
from oodlens.report.pages import score_series
from oodlens.report.pictures import lit

_MOST_EXPLANATIONS = 100


@dataclass(frozen=True)
class Media:
    """`gallery` and `explanations` are a table's rows: numbers, text, PIL images or None.

    `histograms` are by OOD set.
    """

    gallery: list[dict[str, Any]]
    histograms: dict[str, Image.Image]
    explanations: list[dict[str, Any]]


def run_media(folder: Path) -> Media | None:
    """None for a run without a report."""
    if (content := load_content(folder)) is None:
        return None
    threshold = content.record["thresholds"]["canonical"]
    cases = list({case.explanation.path: case for case in content.cases()}.values())
    return Media(
        _gallery(content),
        {name: _histogram(name, each, threshold) for name, each in score_series(content).items()},
        [_row(case) for case in cases[:_MOST_EXPLANATIONS]],
    )


def _gallery(content: Content) -> list[dict[str, Any]]:
    return [
        {
            "concept": rank.concept,
            "patches": _open(content.strips[rank.concept].picture),
            "detection_importance": rank.detection[0] if rank.detection else None,
            "classification_importance": rank.classification[0] if rank.classification else None,
        }
        for rank in content.ranks
        if rank.concept in content.strips
    ]


def _row(case: Case) -> dict[str, Any]:
    explanation, cause = case.explanation, case.explanation.cause
    picture = _open(case.picture) if case.picture else None
    return {
        "image": picture,
        "heat_map": lit(picture, explanation, cause) if picture and cause is not None else None,
        "set": case.set_name,
        **{
            name: getattr(explanation, name)
            for name in ("path", "predicted", "verdict", "score", "cause", "sentence")
        },
    }


def _histogram(name: str, series: list[plots.Series], threshold: float) -> Image.Image:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    edges, heights = plots.bin_scores(series, threshold)
    for each, height in zip(series, heights, strict=True):
        look: dict[str, Any] = {} if each.outline else {"fill": True, "alpha": 0.28}
        axes.stairs(height, edges, color=each.colour, label=each.label, **look)
    axes.axvline(threshold, color=plots.INK, linestyle="--", label="threshold")
    axes.set_title(name.encode(errors="backslashreplace").decode(), parse_math=False)
    axes.set(xlabel="score", ylabel="share of images")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=120)
    return _open(buffer.getvalue())


def _open(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content)).convert("RGB")
