"""The two recipes: settings of one model and one loss. docs/method.md gives the reasons."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from oodlens.errors import OodlensError

SOURCES = ("learned", "random", "pca", "kmeans", "nmf")
MOST_CONCEPTS = 1024
_PAPER_MSE = {"msp": 10.0, "odin": 1e8, "godin": 1e6, "energy": 1.0, "mahalanobis": 0.1}


@dataclass(frozen=True)
class Lambdas:
    """The λ of eq. 7. Without `mse`, the recipe picks it for the detector."""

    expl: float = 10.0
    mse: float | None = None
    norm: float = 0.1
    sep: float = 50.0

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            value = getattr(self, name)
            if name == "mse" and value is None:
                continue
            if not isinstance(value, int | float) or not 0 <= value < math.inf:
                raise OodlensError(
                    f"lambda.{name} must be a finite number of at least 0, not {value}. "
                    "0 turns the term off."
                )


@dataclass(frozen=True)
class Recipe:
    name: str
    start: str  # A key of `oodlens.concepts.starts.STARTS`.
    hidden_units: int
    concept_rate: float
    network_rate: float
    cosine_decay: bool
    linear_part: bool  # Of g, solved in closed form.
    unit_free: bool  # Each term in its scale-free form, or else as printed.
    mixed_share: float  # Extra maps mixed from a batch, per real one.
    recovery_steps: int  # See `oodlens.concepts.recovery`.
    units: Mapping[str, float] = field(default_factory=dict)  # A term's weight per unit of λ.

    def default_mse(self, detector: str) -> float:
        return 1.0 if self.unit_free else _PAPER_MSE.get(detector, 1.0)

    def weights(self, lambdas: Mapping[str, float]) -> dict[str, float]:
        """The effective weight of each term."""
        named = {"classification": 1.0, **lambdas}
        return {term: value * self.units.get(term, 1.0) for term, value in named.items()}


RECIPES = {
    "paper": Recipe(
        name="paper",
        start="uniform",
        hidden_units=500,
        concept_rate=0.01,
        network_rate=0.01,
        cosine_decay=False,
        linear_part=False,
        unit_free=False,
        mixed_share=0.0,
        recovery_steps=0,
    ),
    "balanced": Recipe(
        name="balanced",
        start="kmeans",
        hidden_units=64,
        concept_rate=0.003,
        network_rate=0.001,
        cosine_decay=True,
        linear_part=True,
        unit_free=True,
        mixed_share=0.25,
        recovery_steps=20,
        units={"classification": 20.0, "expl": 0.15, "mse": 10.0, "norm": 10.0, "sep": 0.002},
    ),
}
