"""A run in memory."""

import hashlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from oodlens.backbones.fitting import fitted_part
from oodlens.backbones.split import SplitClassifier
from oodlens.detectors.base import Detector
from oodlens.detectors.odin import Odin
from oodlens.explain.explainer import Explainer
from oodlens.features.extraction import Extractor, InputStep


@dataclass(frozen=True)
class StoredRun:
    """`record` is the content of run.json, and `metrics` that of metrics.json."""

    folder: Path
    record: dict[str, Any]
    metrics: dict[str, Any]
    classifier: SplitClassifier
    explainer: Explainer

    def extractor(self) -> Extractor:
        """Gives the feature maps that the run was made with."""
        judge = self.explainer.worlds.judge
        step = input_step(self.classifier, judge.detector)
        return Extractor(self.classifier, judge.device, self.record["backbone"]["precision"], step)


def input_step(classifier: SplitClassifier, detector: Detector) -> InputStep | None:
    """ODIN's step on the pixels, which depends on the head too."""
    if not isinstance(detector, Odin) or not detector.epsilon:
        return None
    digest = hashlib.sha256()
    for parameter in fitted_part(classifier.head).parameters():
        digest.update(parameter.cpu().numpy().tobytes())
    key = f"odin {detector.temperature} {detector.epsilon} {digest.hexdigest()}"
    return InputStep(key, partial(detector.step, classifier))


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
