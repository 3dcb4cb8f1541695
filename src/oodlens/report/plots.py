"""Charts as HTML. Marks are SVG that stretches and labels are text, so they read at any width."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from oodlens.report.page import environment, scaled

# Blue against orange, never red against green. style.css has the same colours.
INSIDE, OUTSIDE, CONCEPT, MUTED, INK = "#2166b5", "#d9690b", "#6b4bb8", "#7b8494", "#1a2230"
PALETTE = (INSIDE, OUTSIDE, CONCEPT, "#0e8f9c", INK, "#c2579a", "#a58a00", MUTED)
BINS = 40


class Series(NamedTuple):
    """In a histogram an `outline` is not filled, and among curves it is dashed."""

    label: str
    values: ArrayLike
    colour: str = INSIDE
    outline: bool = False


class Bar(NamedTuple):
    """A concept's pooled score in an image, and in its class's profile."""

    label: str
    value: float
    usual: float


def score_histogram(series: Sequence[Series], threshold: float | None = None) -> Markup:
    edges, heights = bin_scores(series, threshold)
    top = max(each.max() for each in heights) or 1
    xs = np.repeat(np.linspace(0, 100, len(edges)), 2)
    marks = [
        (each, _points(xs, np.pad(np.repeat(height, 2), 1) / top * 88))
        for each, height in zip(series, heights, strict=True)
    ]
    span = float(edges[0]), float(edges[-1])
    at = None if threshold is None else _place(threshold, span)
    return _macros().histogram(marks, _ticks(span), at)


def bin_scores(
    series: Sequence[Series], threshold: float | None
) -> tuple[NDArray[np.float64], list[NDArray[np.float64]]]:
    """Common edges, and each series' shares. The end bins take the outliers."""
    scores = [np.asarray(each.values, dtype=np.float64) for each in series]
    ends = [end for each in scores if len(each) for end in np.quantile(each, [0.005, 0.995])]
    span = _span([*ends, *([] if threshold is None else [threshold])], 0.02)
    edges = np.linspace(*span, BINS + 1)
    return edges, [np.histogram(s.clip(*span), edges)[0] / max(len(s), 1) for s in scores]


def curves(steps: Sequence[float], series: Sequence[Series], axis: str = "epoch") -> Markup:
    """Lines over whole-numbered `steps`. A value may be None."""
    values = [np.asarray(each.values, dtype=np.float64) for each in series]
    across = _span(steps, 0.02)
    up = _span([v for each in values for v in each if np.isfinite(v)], 0.08)
    marks = []
    for each, own in zip(series, values, strict=True):
        known = np.isfinite(own)
        xs, ys = _place(np.asarray(steps)[known], across), _place(own[known], up)
        # Doubled, so that a single point still shows as a dot.
        marks.append((each, _points(np.repeat(xs, 2), np.repeat(ys, 2))))
    return _macros().curves(marks, _ticks(across, whole=True), _ticks(up), axis)


def profile_bars(bars: Sequence[Bar], rejected: bool = False) -> Markup:
    """The paper's Figs. 1 and 5: a bar for the image over one for the profile."""
    top = max((max(bar.value, bar.usual) for bar in bars), default=0) or 1
    return _macros().profile(bars, top, rejected)


def signed_bars(rows: Sequence[tuple[str, float]], scale: float, muted: int = 0) -> Markup:
    """Labelled values either side of zero. `scale` sets the digits; the last `muted` are grey."""
    values = [0.0, *(value for _, value in rows)]
    span = _span(values, 0)
    placed = [
        (label, value, _place(min(value, 0), span), 100 * abs(value) / (span[1] - span[0]))
        for label, value in rows
    ]
    return _macros().signed(placed, _place(0.0, span), scale, muted)


def gauge(score: float, threshold: float, typical: float, scale: float) -> Markup:
    values = score, threshold, typical
    span = _span(values, 0.3)
    return _macros().gauge(*((value, _place(value, span)) for value in values), scale)


def _macros() -> Any:
    return environment().get_template("charts.html").module


def _span(values: Sequence[float], margin: float) -> tuple[float, float]:
    low, high = float(min(values, default=0)), float(max(values, default=0))
    room = margin * (high - low) if high > low else max(0.05 * abs(low), 0.05)
    return low - room, high + room


def _place(value: Any, span: tuple[float, float]) -> Any:
    """In percent of the span."""
    return np.round(100 * (value - span[0]) / (span[1] - span[0]), 2)


def _points(xs: NDArray[np.float64], ys: NDArray[np.float64]) -> str:
    return " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in zip(xs, ys, strict=True))


def _ticks(span: tuple[float, float], whole: bool = False) -> list[tuple[float, str]]:
    values = MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2)
    ticks = np.asarray(values.tick_values(*span))
    step = float(ticks[1] - ticks[0]) if len(ticks) > 1 else 1.0
    inside = (tick for tick in ticks if span[0] <= tick <= span[1])
    return [(_place(tick, span), scaled(tick, 101 * step)) for tick in inside]
