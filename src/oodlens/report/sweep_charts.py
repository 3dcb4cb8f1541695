"""A sweep's curves and trade-offs, drawn once for the page and for a paper."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oodlens.report.plots import INK, MUTED, PALETTE
from oodlens.report.sweep_runs import LAMBDAS, TITLES, Setting, Study, grouped, spelled

_CURVES = (
    *("detection_completeness", "verdict_agreement", "classification_completeness"),
    *("separability", "effect_size", "coherency"),
)
_TRADE_OFFS = (
    ("separability", "detection_completeness"),
    ("separability", "coherency"),
    ("coherency", "verdict_agreement"),
)
_MARKERS, _DASHES = "os^Dv<>P", ("-", "--", ":", "-.")
_LEAST_SPAN = 0.05  # Of an axis, so that noise in the fourth digit does not look like a trend.
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # A set's name may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "grid.color": "#eceef2",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "oodlens",
}


class Chart(NamedTuple):
    name: str
    title: str
    svg: bytes
    pdf: bytes

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


class Panel(NamedTuple):
    title: str
    charts: Sequence[Chart]


def curve_panels(study: Study) -> Iterator[Panel]:
    """For each number that was swept with all else held, a line per detector and test set."""
    for key in dict.fromkeys([*LAMBDAS, *(key for each in study.settings for key in each.extra)]):
        for own in _lines(study.settings, key):
            name = f"{key}-row{own[0][0].number}"
            with matplotlib.rc_context(_STYLE):
                charts = [_curve(name, key, figure, own, study.sets) for figure in _CURVES]
            yield Panel(f"Over {key}: recipe {_held(own[0][0], key)}", charts)


def trade_off_panels(study: Study) -> Iterator[Panel]:
    if len(study.settings) > 1:
        for at, ood in enumerate(study.sets, 1):
            name = f"set{at}-row{study.settings[0].number}"
            with matplotlib.rc_context(_STYLE):
                charts = [_scatter(name, study.settings, ood, *pair) for pair in _TRADE_OFFS]
            yield Panel(f"Test set {ood}", charts)


def _lines(settings: Sequence[Setting], key: str) -> list[list[list[Setting]]]:
    """The lines of each panel. Those of two points are drawn only for want of longer ones."""
    numeric = [each for each in settings if isinstance(each.first.config.get(key), int | float)]
    lines = grouped(numeric, lambda each: each.first.apart_from("seed", key))
    fewest = 3 if any(len(line) > 2 for line in lines) else 2
    return grouped((line for line in lines if len(line) >= fewest), lambda s: _held(s[0], key))


def _held(setting: Setting, key: str) -> str:
    held = dict(zip(LAMBDAS, setting.first.lambdas, strict=True)) | dict(setting.extra)
    if held["lambda.mse"] == setting.first.usual_mse:  # So that the detectors share a panel.
        held["lambda.mse"] = "default"
    return f"{setting.recipe}, {spelled({k: v for k, v in held.items() if k != key})}"


def _curve(
    name: str, key: str, figure: str, lines: Sequence[Sequence[Setting]], sets: Sequence[str]
) -> Chart:
    # Evenly spaced: a grid of λ usually holds 0 beside several powers of ten.
    values = sorted({each.first.config[key] for line in lines for each in line})
    axes = _axes(f"{key} (recipe {lines[0][0].recipe})", TITLES[figure])
    axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
    sets = sets[:1] if figure in lines[0][0].first.metrics else sets  # Of the ID images alone.
    legend = {}
    for at, line in enumerate(lines):
        line = sorted(line, key=lambda each: each.first.config[key])
        xs = [values.index(each.first.config[key]) for each in line]
        legend[line[0].detector] = look = _look(at)
        for nth, ood in enumerate(sets):
            means, deviations = np.array([each.spread(figure, ood)[:2] for each in line], float).T
            dash = _DASHES[nth % len(_DASHES)]
            axes.errorbar(xs, means, deviations, ls=dash, ms=4, lw=1.3, capsize=2, **look)
    if len(sets) > 1:
        colour = INK if len(lines) > 1 else PALETTE[0]
        for nth, ood in enumerate(sets):
            legend[f"set {ood}"] = {"color": colour, "ls": _DASHES[nth % len(_DASHES)]}
    return _finish(f"{figure}-over-{name}", f"{TITLES[figure]} over {key}", axes, legend)


def _scatter(name: str, settings: Sequence[Setting], ood: str, x: str, y: str) -> Chart:
    axes, legend = _axes(TITLES[x], TITLES[y]), {}
    detectors = list(dict.fromkeys(each.detector for each in settings))
    for each in settings:
        across, up = each.spread(x, ood), each.spread(y, ood)
        if across.mean is None or up.mean is None:
            continue
        look = _look(detectors.index(each.detector))
        look.update(ls="", mfc="white" if each.recipe == "paper" else look["color"])
        legend[f"{each.detector}, {each.recipe}"] = look
        axes.errorbar(across.mean, up.mean, up.deviation, across.deviation, elinewidth=0.6, **look)
        place = across.mean, up.mean
        axes.annotate(str(each.number), place, (4, 3), textcoords="offset points", fontsize=7)
    axes.margins(0.1)
    return _finish(f"{y}-against-{x}-{name}", f"{TITLES[y]} against {TITLES[x]}", axes, legend)


def _look(at: int) -> dict[str, Any]:
    return {"color": PALETTE[at % len(PALETTE)], "marker": _MARKERS[at % len(_MARKERS)]}


def _axes(across: str, up: str) -> Axes:
    return Figure((3.7, 2.9), layout="constrained").add_subplot(xlabel=across, ylabel=up)


def _finish(name: str, title: str, axes: Axes, legend: dict[str, dict[str, Any]]) -> Chart:
    figure = axes.figure
    assert isinstance(figure, Figure)
    for limits, set_limits in ((axes.get_xlim(), axes.set_xlim), (axes.get_ylim(), axes.set_ylim)):
        if (room := (_LEAST_SPAN - (limits[1] - limits[0])) / 2) > 0:
            set_limits((limits[0] - room, limits[1] + room))
    if legend:
        labels = [text.encode(errors="replace").decode()[:40] for text in legend]
        columns = max(1, min(len(labels), 42 // (max(map(len, labels)) + 3)))
        handles = [Line2D([], [], ms=4, **look) for look in legend.values()]
        figure.set_figheight(2.7 + 0.18 * -(-len(labels) // columns))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, columnspacing=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The tables spell out what the font lacks.
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return Chart(name, title, svg.getvalue(), pdf.getvalue())
