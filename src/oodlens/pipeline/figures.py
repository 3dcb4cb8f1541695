"""The content of metrics.json."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from oodlens.concepts.model import ConceptModel
from oodlens.concepts.nearest import nearest_patches
from oodlens.concepts.recipe import RECIPES
from oodlens.concepts.starts import initial_model
from oodlens.concepts.statistics import PatchStatistics
from oodlens.concepts.worlds import Worlds
from oodlens.features.splits import FeatureSplits
from oodlens.features.store import FeatureSet
from oodlens.metrics.coherency import NEIGHBOURS
from oodlens.metrics.detection import matching_threshold
from oodlens.metrics.evaluation import evaluate_coherency, evaluate_sets
from oodlens.metrics.intervals import Estimate, unzip
from oodlens.metrics.observations import Observations, Thresholds
from oodlens.pipeline.results import ID, Results


def thresholds_for(validation: Observations, gamma: float) -> Thresholds:
    inside = validation[validation.inside]
    return Thresholds(gamma, matching_threshold(inside.scores, gamma, inside.concept_scores))


def final_figures(
    results: Results, thresholds: Thresholds, classes: Sequence[str], coherency: Estimate
) -> dict[str, Any]:
    tree = evaluate_sets(results.seen[ID], results.outside, thresholds, classes)
    return unzip({"coherency": coherency, **tree})


def measure_coherency(model: ConceptModel, train: FeatureSet) -> Estimate:
    # More than K, as a bootstrap sample lacks about a third of the images.
    nearest = nearest_patches(model.concepts, train, 8 * NEIGHBOURS)
    return evaluate_coherency(nearest.values.double().numpy(), nearest.images.numpy(), len(train))


def control_figures(
    worlds: Worlds, statistics: PatchStatistics, splits: FeatureSplits, gamma: float
) -> dict[str, Any]:
    """As many random directions, with the parts of g that need no training."""
    count = worlds.model.count
    model = initial_model(statistics, RECIPES["balanced"], count, "random").frozen(range(count))
    model.recovery_steps.copy_(worlds.model.recovery_steps)
    control = replace(worlds, model=model.to(worlds.judge.device))
    thresholds = thresholds_for(control.observe(splits.val, True), gamma)
    results = Results.measure(control, splits.test, splits.ood)
    tree = evaluate_sets(
        results.seen[ID], results.outside, thresholds, splits.test.images.classes, 0
    )
    figures = unzip({"coherency": measure_coherency(model, splits.train), **tree})
    for each in figures["ood"].values():
        del each["per_class"], each["separability_shuffled"]
    return {name: figures[name] for name in ("coherency", "classification_completeness", "ood")}


def heading(record: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that say which run the figures are of."""
    return {
        "recipe": record["recipe"]["name"],
        "data": record["data"]["name"],
        "backbone": record["backbone"]["name"],
        "detector": record["detector"]["name"],
        "lambda": dict(record["recipe"]["lambda"]),
        "source": record["concepts"]["source"],
        "concepts": record["concepts"]["kept"],
    }
