"""The settings of a training run, checked before anything slow is imported."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from oodlens.concepts.recipe import MOST_CONCEPTS, RECIPES, SOURCES, Lambdas
from oodlens.errors import OodlensError


@dataclass(frozen=True)
class Settings:
    recipe: str = "balanced"
    lambdas: Lambdas = field(default_factory=Lambdas)
    separability: str = "global"
    batch_size: int | None = None
    steps_per_epoch: int | None = None
    concepts: int = 100
    source: str = "learned"
    threshold: float | None = None
    split: tuple[float, ...] = (0.6, 0.2, 0.2)
    seed: int = 0
    cache_dir: Path | None = None
    precision: str = "auto"
    report: bool = True
    trainer: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _one_of("recipe", self.recipe, tuple(RECIPES))
        _one_of("recipe.separability", self.separability, ("global", "per_class"))
        _one_of("concepts.source", self.source, SOURCES)
        _whole("concepts.count", self.concepts, 1, MOST_CONCEPTS)
        _whole("seed", self.seed, 0, 2**32 - 1)
        optional = {
            "recipe.batch_size": self.batch_size,
            "recipe.steps_per_epoch": self.steps_per_epoch,
            "trainer.max_epochs": self.trainer.get("max_epochs"),
        }
        for key, value in optional.items():
            if value is not None:
                _whole(key, value, 1, 10**6)
        if self.threshold is not None and not (
            isinstance(self.threshold, int | float) and math.isfinite(self.threshold)
        ):
            raise OodlensError(f"detector.threshold must be a finite number, not {self.threshold}.")

    def as_config(self) -> dict[str, Any]:
        """Under the command line's keys."""
        plain = int | float | str | None
        return {
            "data": {"split": self.split},
            "detector": {"threshold": self.threshold},
            "recipe": {"name": self.recipe},
            "lambda": asdict(self.lambdas),
            "concepts": {"count": self.concepts, "source": self.source},
            "trainer": {k: v for k, v in self.trainer.items() if isinstance(v, plain)},
            "seed": self.seed,
            "report": self.report,
        }


def _one_of(key: str, value: object, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise OodlensError(f"Unknown {key} '{value}'. Use {', '.join(allowed)}.")


def _whole(key: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, int) or not low <= value <= high:
        raise OodlensError(f"{key} must be a whole number from {low} to {high}, not {value}.")
