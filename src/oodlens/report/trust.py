"""Whether a run's explanations can be trusted, by rules of thumb on its figures."""

from collections.abc import Mapping
from typing import Any, NamedTuple

GOOD, FAIR, POOR, UNKNOWN = "good", "fair", "poor", "unknown"


class Figure(NamedTuple):
    """A value of metrics.json with all that belongs to it. `control` is the random control's."""

    value: float | None
    interval: list[float] | None
    reason: str | None
    control: float | None


class Check(NamedTuple):
    """`where` is the OOD set on which the figure is lowest."""

    figure: Figure
    grade: str
    where: str | None = None


def figure(metrics: Mapping[str, Any], *keys: str) -> Figure:
    def find(node: Any) -> Any:
        for key in keys:
            node = node.get(key) if isinstance(node, Mapping) else None
        return node

    parts = (metrics.get(part) for part in ("intervals", "reasons", "control"))
    return Figure(find(metrics), *map(find, parts))


def checks(metrics: Mapping[str, Any]) -> dict[str, Check]:
    why = figure(metrics, "why", "recovered")._replace(control=metrics["why"]["moved_at_random"])
    residual, coherency = figure(metrics, "why", "residual"), figure(metrics, "coherency")
    chance = why.control or 0
    return {
        "agreement": _lowest(metrics, "verdict_agreement", 0.95, 0.8),
        "correlation": _lowest(metrics, "score_correlation", 0.9, 0.5),
        "why": Check(why, _grade(why.value, max(0.5, 3 * chance), max(0.2, chance))),
        "residual": Check(residual, _grade(residual.value and -residual.value, -0.1, -0.5)),
        "coherency": Check(
            coherency, _grade(coherency.value, max(0.5, (coherency.control or 0) + 0.1), 0.3)
        ),
    }


def overall(found: Mapping[str, Check]) -> str:
    grades = {check.grade for check in found.values()}
    return POOR if POOR in grades else GOOD if grades == {GOOD} else FAIR


def _lowest(metrics: Mapping[str, Any], name: str, good: float, fair: float) -> Check:
    """An undefined figure counts as the lowest."""
    figures = {each: figure(metrics, "ood", each, name) for each in metrics["ood"]}
    if not figures:
        return Check(Figure(None, None, "the run has no OOD test set", None), UNKNOWN)
    where = min(figures, key=lambda each: (figures[each].value is not None, figures[each].value))
    return Check(figures[where], _grade(figures[where].value, good, fair), where)


def _grade(value: float | None, good: float, fair: float) -> str:
    if value is None:
        return UNKNOWN
    return GOOD if value >= good else FAIR if value >= fair else POOR
