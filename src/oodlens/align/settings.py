"""The settings of `oodlens align`, checked before anything slow is imported."""

from dataclasses import dataclass, field
from pathlib import Path

from oodlens.errors import OodlensError

NAMES, PAGE = "names.csv", "alignment.html"
DETECTOR_IOU = 0.04  # Network Dissection's bar.
# F1 of 0.08 is about that IoU, and the bar for recall is bisturi's.
_TAUS = {"iou": DETECTOR_IOU, "f1": 0.08, "recall": 0.2}


@dataclass(frozen=True)
class Matching:
    """When a direction matches a label, and when two matches are linked."""

    quantile: float = 0.005
    measure: str = "iou"
    tau: float | None = None
    min_support: int = 3
    broadest: int = 25
    similarity: float = 0.8

    def __post_init__(self) -> None:
        if self.measure not in tuple(_TAUS):
            raise OodlensError(f"Unknown measure '{self.measure}'. Use {', '.join(_TAUS)}.")
        shares = {"quantile": self.quantile, "tau": self.threshold, "similarity": self.similarity}
        for key, value in shares.items():
            if not isinstance(value, int | float) or not 0 < value <= 1:
                raise OodlensError(f"{key} must be a number above 0 and up to 1, not {value}.")
        if self.quantile > 0.5:
            raise OodlensError(
                f"quantile is the share of patches on which a direction fires, so {self.quantile} "
                "is too large. The usual value is 0.005."
            )
        whole("min_support", self.min_support, 1)
        whole("broadest", self.broadest, 1)

    @property
    def threshold(self) -> float:
        return _TAUS[self.measure] if self.tau is None else self.tau

    @property
    def title(self) -> str:
        return {"iou": "IoU", "f1": "F1"}.get(self.measure, self.measure)


@dataclass(frozen=True)
class Ablations:
    """What to remove. Without `circuits`, the strongest few are taken where there are any."""

    directions: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    circuits: tuple[int, ...] | None = None
    controls: int = 5

    def __post_init__(self) -> None:
        whole("ablation.controls", self.controls, 1, 1000)
        for number in self.circuits or ():
            whole("Each of ablation.circuits", number, 1)

    @property
    def asked(self) -> bool:
        return bool(self.directions or self.labels or self.circuits)


@dataclass(frozen=True)
class AlignSettings:
    layers: tuple[str, ...] = ()
    random: int = 0
    matching: Matching = field(default_factory=Matching)
    net2vec: tuple[str, ...] = ()
    ablations: Ablations = field(default_factory=Ablations)
    test_images: int = 400
    seed: int = 0
    cache_dir: Path | None = None

    def __post_init__(self) -> None:
        whole("random", self.random, 0, 10_000)
        whole("test_images", self.test_images, 1)
        whole("seed", self.seed, 0, 2**32 - 1)


def whole(key: str, value: object, low: int, high: int = 10**9) -> None:
    if type(value) is not int or not low <= value <= high:
        raise OodlensError(f"{key} must be a whole number from {low} to {high}, not {value}.")
