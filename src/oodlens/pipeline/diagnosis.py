"""Warnings about settings and results that are likely to mislead."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from oodlens.concepts.objective import Objective
from oodlens.detectors.base import Detector
from oodlens.detectors.judge import Judge, restored_judge
from oodlens.errors import OodlensError
from oodlens.metrics.observations import Observations
from oodlens.pipeline.settings import Settings

log = logging.getLogger(__name__)

# λ_mse times the variance of S, which is J_mse's size for an untrained g. The cross-entropy is ~1.
_SWAMPING, _SUITABLE = 100.0, 3.0


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Fills with what oodlens warns of within the block, so that the run can record it."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            messages.append(record.getMessage())
            if not logging.getLogger().handlers and logging.lastResort:
                logging.lastResort.handle(record)  # What Python does without this handler.

    logger, collector = logging.getLogger("oodlens"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield messages
    finally:
        logger.removeHandler(collector)


def check_concept_count(settings: Settings, channels: int) -> None:
    if settings.concepts > channels and settings.source in ("pca", "nmf"):
        raise OodlensError(
            f"The layer has {channels} channels, too few for {settings.concepts} "
            f"{settings.source} directions. Lower concepts.count."
        )
    if settings.concepts >= channels:
        log.warning(
            "%d concepts for %d channels lose no information, so high completeness says nothing.",
            *(settings.concepts, channels),
        )


def check_restorable(judge: Judge, unfitted: Detector) -> None:
    state, maps = judge.detector.state_dict(), judge.example
    if restored_judge(judge.head, unfitted, state, maps, judge.scores([maps])) is None:
        log.warning(
            "This run cannot be opened again: the detector's `fit` learns something outside its "
            "tensors. Keep it in tensor attributes, or rebuild it from them in `restore`."
        )


def check_objective(objective: Objective) -> None:
    weight, variance = objective.weights["mse"], objective.variances.score
    if not objective.recipe.unit_free and weight * variance > _SWAMPING:
        log.warning(
            "lambda.mse=%g is too large for this detector's scores (variance %.3g): J_mse will "
            "swamp the other terms and can wreck the run. Try lambda.mse=%.0e, or recipe=balanced.",
            *(weight, variance, _SUITABLE / variance),
        )


def check_outcome(
    figures: Mapping[str, float | None], seen: Observations, gamma: float, classes: int
) -> None:
    """On validation data."""
    accuracy, correlation = figures["accuracy"], figures["score_correlation"]
    if accuracy is not None and accuracy < min(max(2 / classes, 0.4), 0.6):
        log.warning(
            "The classifier is right on only %.0f%% of the validation images. "
            "Check its class order (backbone.classes) and its preprocessing.",
            100 * accuracy,
        )
    inside = seen.scores[seen.inside]
    if not (accepted := (inside >= gamma).mean()) >= 0.5 or gamma < seen.scores.min():
        log.warning(
            "The threshold %.4g accepts %.0f%% of the ID validation images, whose scores run from "
            "%.4g to %.4g. Here a higher score means in-distribution.",
            *(gamma, 100 * accepted, inside.min(), inside.max()),
        )
    elif (seen.scores[~seen.inside] >= gamma).all():
        log.warning("The detector rejects none of the auxiliary validation images.")
    if correlation is None or correlation < 0.5:
        log.warning(
            "The concept world barely follows the detector (score correlation %s on validation "
            "images), so do not trust its explanations.",
            "undefined" if correlation is None else f"{correlation:.2f}",
        )
