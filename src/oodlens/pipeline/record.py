"""The content of run.json and images.json."""

import hashlib
import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from oodlens.backbones.backbone import Backbone
from oodlens.backbones.modules import behaviour_hash, tensors_hash
from oodlens.data.sources import ImageSets
from oodlens.detectors.registry import DetectorChoice
from oodlens.explain.explainer import Explainer
from oodlens.features.splits import FeatureSplits
from oodlens.pipeline.folder import FORMAT
from oodlens.pipeline.learning import Plan
from oodlens.pipeline.settings import Settings
from oodlens.training.datamodule import FeatureDataModule

_LIBRARIES = ("oodlens", "torch", "torchvision", "timm", "pytorch-lightning", "numpy", "pillow")


def describe_run(
    config: Mapping[str, Any],
    settings: Settings,
    backbone: Backbone,
    detector: DetectorChoice,
    data: FeatureDataModule,
    plan: Plan,
    explainer: Explainer,
) -> dict[str, Any]:
    model, splits = explainer.worlds.model, data.splits
    images = list_images(splits)
    return {
        "format": FORMAT,
        "id": hashlib.sha256(model.directions.cpu().numpy().tobytes()).hexdigest()[:12],
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "config": dict(config),
        "data": {
            "name": data.sets.name,
            "aux": splits.aux_train.images.name,
            "labelled": splits.train.images.labels is not None,
            "counts": {role: len(paths) for role, paths in images.items() if role != "ood"}
            | {"ood": {name: len(paths) for name, paths in images["ood"].items()}},
            "skipped_count": len(splits.skipped),
            "skipped": splits.skipped,
        },
        "classes": list(explainer.classes),
        "backbone": backbone.describe() | {"precision": settings.precision},
        "detector": detector.describe() | {"differentiable": plan.objective.judge.differentiable},
        "thresholds": asdict(explainer.thresholds),
        "recipe": {
            "name": settings.recipe,
            "lambda": plan.lambdas,
            "weights": dict(plan.objective.weights),
            **asdict(data.schedule),
        },
        "concepts": {
            "source": settings.source,
            "count": settings.concepts,
            "kept": model.count,
            "recovery_steps": int(model.recovery_steps),
        },
    }


def list_images(splits: FeatureSplits) -> dict[str, Any]:
    """The paths in each role."""
    roles = {role: each.images.paths for role, each in vars(splits).items() if role != "ood"}
    return roles | {"ood": {each.images.name: each.images.paths for each in splits.ood}}


def fingerprints(sets: ImageSets, backbone: Backbone, detector: DetectorChoice) -> dict[str, Any]:
    """What a run depends on that its config only names."""
    labelling = repr((sets.id.classes, sets.id.labels, sets.id.given_split)).encode()
    own = detector.instance
    return {
        "images": [each.fingerprint() for each in (sets.id, sets.aux, *sets.ood) if each],
        "labels or classes": hashlib.sha256(labelling).hexdigest(),
        "weights": backbone.classifier.weights_hash,
        "model's code or settings": backbone.classifier.code_hash,
        "detector's code or settings": own
        and [behaviour_hash(own), tensors_hash(own.state_dict().items())],
    }
