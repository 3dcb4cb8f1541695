"""The reference run on the photos, up to the point where training starts."""

import tempfile
import time
from pathlib import Path

from oodlens.backbones.backbone import BackboneChoice, open_backbone
from oodlens.concepts.starts import initial_model
from oodlens.data.sources import open_sets
from oodlens.detectors.energy import Energy
from oodlens.pipeline.learning import plan
from oodlens.pipeline.settings import Settings
from oodlens.pipeline.train import prepare
from oodlens.training.module import ConceptLearner
from oodlens.training.trainer import build_trainer


def overrides(photos):
    keys = f"data.id='{photos}/animals'", f"data.aux='{photos}/coco'"
    return ["data=folders", *keys, f"data.ood=['{photos}/sun','{photos}/textures']"]


class Reference:
    """ResNet-18 and Energy, on the CPU."""

    def __init__(self, photos, recipe="balanced"):
        sets = open_sets(photos / "animals", photos / "coco", [photos / "sun", photos / "textures"])
        settings, backbone = Settings(recipe=recipe), open_backbone(BackboneChoice())
        trainer = build_trainer({"accelerator": "cpu"}, Path(tempfile.gettempdir()))
        self.data, self.judge = prepare(sets, backbone, Energy(), settings, trainer)
        self.classifier, self.splits = backbone.classifier, self.data.splits
        planned = plan(self.judge, self.splits, settings, "energy")
        self.objective = planned.objective
        self.model = initial_model(planned.statistics, self.objective.recipe, 100, "learned")
        optimizer = ConceptLearner(self.model, self.objective, 500).configure_optimizers()
        self.optimizer = optimizer["optimizer"] if isinstance(optimizer, dict) else optimizer

    def step(self, batch):
        loss = self.objective.total(self.objective.terms(self.model, batch))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


def seconds(function, repeats=1, warm=True):
    """The mean time of a call."""
    if warm:
        function()
    start = time.perf_counter()
    for _ in range(repeats):
        function()
    return (time.perf_counter() - start) / repeats
