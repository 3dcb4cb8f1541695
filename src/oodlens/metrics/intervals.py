"""Figures with 95% intervals, or with the reason why they have no value."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from oodlens.metrics.undefined import Undefined

SAMPLES = 200
T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: tuple[float, float] | None = None
    reason: str | None = None


def estimate(
    figure: Callable[[T], float], data: T, resamples: Iterable[T] = (), recentre: bool = False
) -> Estimate:
    """The figure of `data`, with a percentile interval from the resamples where it is defined.

    Repeated images inflate some figures, so that the resamples all lie to one side of the value.
    `recentre` keeps their spread and moves their median onto the value.
    """
    try:
        value = figure(data)
    except Undefined as reason:
        return Estimate(None, reason=str(reason))
    values = []
    for resample in resamples:
        with suppress(Undefined):
            values.append(figure(resample))
    if not values:
        return Estimate(value)
    low, middle, high = np.quantile(values, [0.025, 0.5, 0.975])
    if recentre and middle > 0:
        low, high = low * value / middle, high * value / middle
    return Estimate(value, (float(low), float(high)))


def unzip(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Nested estimates as plain values, with `intervals` and `reasons` in the same nesting."""

    def pick(node: Any, part: str) -> Any:
        if isinstance(node, Estimate):
            found = getattr(node, part)
            return list(found) if isinstance(found, tuple) else found
        picked = {name: pick(child, part) for name, child in node.items()}
        return {k: v for k, v in picked.items() if v} if part == "reason" else picked

    return pick(tree, "value") | {
        "intervals": pick(tree, "interval"),
        "reasons": pick(tree, "reason"),
    }
