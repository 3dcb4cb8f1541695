"""What both worlds say of each image, from which every figure is computed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oodlens.metrics import fidelity
from oodlens.metrics.detection import Floats, auroc, fpr95
from oodlens.metrics.separation import effect_size, separability


@dataclass(frozen=True)
class Observations:
    """A row per image. `labels` is -1 without a label, and `pooled` is [N, m]."""

    inside: NDArray[np.bool_]
    labels: NDArray[np.int64]
    predicted: NDArray[np.int64]
    concept_predicted: NDArray[np.int64]
    scores: Floats
    concept_scores: Floats
    pooled: Floats

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: NDArray[Any]) -> "Observations":
        return Observations(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def join(cls, parts: Sequence["Observations"]) -> "Observations":
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def auroc(self) -> float:
        return auroc(self.scores[self.inside], self.scores[~self.inside])

    def concept_auroc(self) -> float:
        return auroc(self.concept_scores[self.inside], self.concept_scores[~self.inside])


@dataclass(frozen=True)
class Thresholds:
    """An image is accepted when its score is at least its world's threshold."""

    canonical: float
    concept_world: float


Figure = Callable[[Observations], float]


def classification_figures(classes: int) -> dict[str, Figure]:
    """Figures of ID images alone."""

    def accuracy(seen: Observations) -> float:
        return fidelity.accuracy(seen.predicted, seen.labels)

    def completeness(seen: Observations) -> float:
        concept_accuracy = fidelity.accuracy(seen.concept_predicted, seen.labels)
        return fidelity.classification_completeness(concept_accuracy, accuracy(seen), classes)

    return {"accuracy": accuracy, "classification_completeness": completeness}


def detection_figures(thresholds: Thresholds) -> dict[str, Figure]:
    """Figures of ID and OOD images together."""
    gamma = thresholds.canonical

    def agreement(seen: Observations, threshold: float, among: bool | None = None) -> float:
        real, concept = seen.scores >= gamma, seen.concept_scores >= threshold
        chosen = slice(None) if among is None else real == among
        return fidelity.agreement(real[chosen], concept[chosen])

    return {
        "auroc": Observations.auroc,
        "fpr95": lambda o: fpr95(o.scores[o.inside], o.scores[~o.inside]),
        "detection_completeness": lambda o: fidelity.detection_completeness(
            o.concept_auroc(), o.auroc()
        ),
        "verdict_agreement": lambda o: agreement(o, thresholds.concept_world),
        "verdict_agreement_same_threshold": lambda o: agreement(o, gamma),
        "verdict_agreement_accepted": lambda o: agreement(o, thresholds.concept_world, True),
        "verdict_agreement_rejected": lambda o: agreement(o, thresholds.concept_world, False),
        "score_correlation": lambda o: fidelity.score_correlation(o.scores, o.concept_scores),
        "score_error": lambda o: fidelity.score_error(o.scores, o.concept_scores),
        "separability": lambda o: separability(o.pooled, o.scores >= gamma),
        "effect_size": lambda o: effect_size(o.pooled, o.scores >= gamma),
    }
