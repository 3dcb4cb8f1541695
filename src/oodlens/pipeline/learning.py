"""From cached features and a fitted detector to a finished concept model."""

import itertools
import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from oodlens.concepts.model import ConceptModel
from oodlens.concepts.objective import Objective, Variances
from oodlens.concepts.recipe import RECIPES
from oodlens.concepts.refit import with_best_decoder, with_exact_logits, without_duplicates
from oodlens.concepts.starts import initial_model
from oodlens.concepts.statistics import PatchStatistics, measure_patches
from oodlens.detectors.judge import Judge
from oodlens.errors import OodlensError
from oodlens.features.splits import FeatureSplits
from oodlens.metrics import detection
from oodlens.pipeline.settings import Settings
from oodlens.training.callbacks import ValidationMonitor
from oodlens.training.datamodule import FeatureDataModule
from oodlens.training.module import ConceptLearner
from oodlens.training.trainer import Trainer, fit

log = logging.getLogger(__name__)

_MOST_REFIT_STEPS = 200
_MOST_HELD_VALUES = 2**25  # Per validation set: fitting the decoder holds its maps in memory.


@dataclass(frozen=True)
class Plan:
    """`lambdas` are the λ in force, with the recipe's defaults filled in."""

    objective: Objective
    statistics: PatchStatistics
    lambdas: dict[str, float]


def plan(judge: Judge, splits: FeatureSplits, settings: Settings, detector: str) -> Plan:
    recipe = RECIPES[settings.recipe]
    lambdas: dict[str, Any] = asdict(settings.lambdas)
    if lambdas["mse"] is None:
        lambdas["mse"] = recipe.default_mse(detector)
    if lambdas["mse"] and not judge.differentiable:
        log.warning(
            "The detector gives no gradients, so lambda.mse=%g cannot be used and counts as 0. "
            "The other terms explain it.",
            lambdas["mse"],
        )
        lambdas["mse"] = 0.0
    validation = judge.scores(splits.val.batches())
    if not validation.isfinite().all() or validation.min() == validation.max():
        raise OodlensError(
            "The detector's scores on the ID validation images are not finite, or all equal. "
            "Check its options, and give it more images."
        )
    threshold = settings.threshold
    if threshold is None:
        threshold = detection.threshold(validation.numpy())
    statistics = measure_patches([splits.train, splits.aux_train], judge.device)
    objective = Objective(
        judge,
        recipe,
        recipe.weights(lambdas),
        float(threshold),
        _variances(judge, splits, statistics),
        recovers=bool(recipe.recovery_steps) and statistics.non_negative,
        per_class=settings.separability == "per_class",
    )
    return Plan(objective, statistics, lambdas)


def learn(
    plan: Plan,
    settings: Settings,
    trainer: Trainer,
    data: FeatureDataModule,
    monitor: ValidationMonitor,
    checkpoint: Path,
) -> ConceptModel | None:
    """Train, drop duplicates and refit g. Ranks other than the first get None."""
    objective, splits = plan.objective, data.splits
    device = objective.judge.device
    model = initial_model(plan.statistics, objective.recipe, settings.concepts, settings.source)
    steps = data.schedule.steps_per_epoch * (trainer.max_epochs or 1)
    fit(trainer, ConceptLearner(model, objective, steps), data, monitor, checkpoint)
    if not trainer.is_global_zero:
        return None
    judge = objective.judge.to(device)

    batches = map(data.training_batches().__getitem__, itertools.count(steps))
    model = without_duplicates(model.to(device), objective, batches, min(_MOST_REFIT_STEPS, steps))
    count = min(1000, max(32, _MOST_HELD_VALUES // math.prod(splits.val.store.shape[1:])))
    sets = splits.val.sample(count), splits.aux_val.sample(count)

    def validation() -> Iterator[Tensor]:
        return (maps for each in sets for maps in each.batches(device))

    if objective.recipe.linear_part and settings.source == "learned":
        model = with_exact_logits(model, judge, validation)
    if objective.recovers:
        model = with_best_decoder(model, judge, objective.recipe.recovery_steps, validation)
    return model


@torch.no_grad()
def _variances(judge: Judge, splits: FeatureSplits, statistics: PatchStatistics) -> Variances:
    sets = splits.train.sample(500), splits.aux_train.sample(500)
    judged = (judge(maps)[1:] for each in sets for maps in each.batches(judge.device))
    logits, scores = map(torch.cat, zip(*judged, strict=True))
    traces = statistics.pooled_covariance.trace(), statistics.patch_covariance.trace()
    values = logits.var(0).sum(), scores.var(), *traces
    return Variances(*(max(float(value), 1e-30) for value in values))
