"""Checks on a detector's options."""

import math

from oodlens.errors import OodlensError


def number(name: str, value: object, low: float, high: float = math.inf) -> float:
    """The value, if it is a finite number within the inclusive range."""
    if not isinstance(value, int | float) or not (low <= value <= high and math.isfinite(value)):
        limit = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise OodlensError(f"detector.{name} must be a number {limit}, not {value}.")
    return float(value)
