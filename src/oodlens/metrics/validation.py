"""Validation figures, gathered over batches and over the ranks of a distributed run."""

from dataclasses import fields

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from oodlens.metrics.coherency import NEIGHBOURS, coherency
from oodlens.metrics.detection import matching_threshold
from oodlens.metrics.intervals import estimate
from oodlens.metrics.observations import (
    Observations,
    Thresholds,
    classification_figures,
    detection_figures,
)

_COLUMNS = [field.name for field in fields(Observations)]


def validation_figures(seen: Observations, gamma: float, classes: int) -> dict[str, float | None]:
    """Figures without intervals, of ID validation images and held-out auxiliary ones."""
    inside = seen[seen.inside]
    thresholds = Thresholds(gamma, matching_threshold(inside.scores, gamma, inside.concept_scores))
    return {
        **{k: estimate(v, inside).value for k, v in classification_figures(classes).items()},
        **{k: estimate(v, seen).value for k, v in detection_figures(thresholds).items()},
    }


class ValidationFigures(Metric):
    full_state_update = False

    def __init__(self, gamma: float, classes: int) -> None:
        super().__init__()
        self.gamma = gamma
        self.classes = classes
        for name in (*_COLUMNS, "cosines"):
            self.add_state(name, [], dist_reduce_fx="cat")

    def update(self, seen: Observations, cosines: Tensor) -> None:
        """`cosines` [patches, m] are those of the batch's ID patches with the concepts."""
        nearest = cosines.topk(min(NEIGHBOURS, len(cosines)), dim=0).values
        for name, values in {**vars(seen), "cosines": nearest}.items():
            getattr(self, name).append(torch.as_tensor(values, device=self.device))

    def compute(self) -> dict[str, Tensor]:
        """The figures that are defined."""
        state = {n: dim_zero_cat(getattr(self, n)).cpu().numpy() for n in (*_COLUMNS, "cosines")}
        cosines = state.pop("cosines")
        figures = validation_figures(Observations(**state), self.gamma, self.classes)
        figures["coherency"] = coherency(cosines)
        return {
            k: torch.tensor(v, dtype=torch.float64) for k, v in figures.items() if v is not None
        }
