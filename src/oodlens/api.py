"""oodlens from Python, without Hydra."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from oodlens.backbones.backbone import BackboneChoice
from oodlens.backbones.modules import copied
from oodlens.backbones.preprocessing import Preprocessing
from oodlens.concepts.recipe import Lambdas
from oodlens.data.sources import Source, open_images, open_ood, open_sets
from oodlens.detectors.base import Detector
from oodlens.detectors.registry import DetectorChoice
from oodlens.errors import OodlensError
from oodlens.explain.explanation import Explanation
from oodlens.pipeline import evaluate, explain
from oodlens.pipeline import train as training
from oodlens.pipeline.run import StoredRun
from oodlens.pipeline.settings import Settings
from oodlens.pipeline.storage import load_run
from oodlens.pipeline.workspace import workspace

Location = str | os.PathLike[str]


class Run:
    """Learned concepts with their classifier and detector. Made by `train` and `load`."""

    def __init__(self, stored: StoredRun) -> None:
        self._stored = stored

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def folder(self) -> Path:
        return self._stored.folder

    @property
    def classes(self) -> tuple[str, ...]:
        return self._stored.explainer.classes

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return self._stored.metrics

    def explain(
        self,
        images: Source,
        *,
        against: str | None = None,
        names: Location | None = None,
        output: Location | None = None,
    ) -> list[Explanation]:
        """Explain a file, a folder, a list of files or a data set, and log unreadable images.

        `against` is a class to compare with in place of the predicted one, and `names` a
        names.csv. With `output`, the files of `oodlens explain` are written to that folder.
        """
        found, named = open_images(images), None if names is None else Path(names)
        if output is None:
            return explain.explain(self._stored, found, against, named, None)
        with workspace(Path(output), "explain", {"run": str(self.folder)}) as place:
            return explain.explain(self._stored, found, against, named, place.folder)

    def evaluate(
        self, ood: Sequence[Source], *, cache_dir: Location | None = None
    ) -> dict[str, Any]:
        """The figures on other OOD sets, in the form of metrics.json."""
        cache = None if cache_dir is None else Path(cache_dir)
        return evaluate.evaluate(self._stored, open_ood(ood), cache, None)


def train(
    model: nn.Module,
    layer: str | None = None,
    *,
    id: Source,
    ood: Sequence[Source],
    output: Location,
    aux: Source = "synthetic",
    preprocessing: Any = None,
    classes: Sequence[str] | None = None,
    head: str = "keep",
    detector: str | Detector = "energy",
    detector_options: Mapping[str, Any] | None = None,
    threshold: float | None = None,
    recipe: str = "balanced",
    lambdas: Mapping[str, float] | None = None,
    concepts: int = 100,
    source: str = "learned",
    split: Sequence[float] = (0.6, 0.2, 0.2),
    seed: int = 0,
    cache_dir: Location | None = None,
    report: bool = True,
    trainer: Mapping[str, Any] | None = None,
) -> Run:
    """Learn concepts for a detector on `model`, cut at `layer`, and write a run to `output`.

    `preprocessing` is a `Preprocessing` or a torchvision evaluation transform. `trainer` holds
    arguments of Lightning's Trainer. The model is copied, and stays as it is.
    """
    if unknown := set(lambdas or {}) - asdict(Lambdas()).keys():
        raise OodlensError(f"Unknown λ '{min(unknown)}'. Use expl, mse, norm and sep.")
    settings = Settings(
        recipe=recipe,
        lambdas=Lambdas(**{name: _plain(value) for name, value in (lambdas or {}).items()}),
        concepts=_plain(concepts),
        source=source,
        threshold=_plain(threshold),
        split=tuple(split),
        seed=_plain(seed),
        cache_dir=None if cache_dir is None else Path(cache_dir),
        report=report,
        trainer=dict(trainer or {}),
    )
    if preprocessing is not None and not isinstance(preprocessing, Preprocessing):
        preprocessing = Preprocessing.from_transform(preprocessing)
    steps = {} if preprocessing is None else asdict(preprocessing)
    backbone = BackboneChoice(
        module=model, layer=layer, head=head, classes=classes, preprocessing=steps
    )
    if isinstance(detector, str):
        choice = DetectorChoice(detector, dict(detector_options or {}))
    else:
        choice = DetectorChoice(type(detector).__name__, {}, copy.deepcopy(detector))
    config = settings.as_config()
    config["detector"] |= {"name": choice.name, **choice.options}
    config["backbone"] = {"layer": layer, "head": head, "classes": classes, "preprocessing": steps}
    sets = open_sets(id, aux, ood)
    with workspace(Path(output), "train", config) as place:
        stored = training.train(sets, backbone, choice, settings, place)
    if not place.leader:  # Only the first rank has a run to go on with.
        raise SystemExit(0)
    return Run(stored) if stored else load(output, model=model, detector=choice.instance)


def load(
    folder: Location, *, model: nn.Module | None = None, detector: Detector | None = None
) -> Run:
    """Open a run. It never imports code, so a custom model or detector is passed in again.

    Their weights and fitted state are taken from the run.
    """
    return Run(
        load_run(Path(folder), None if model is None else copied(model), copy.deepcopy(detector))
    )


def _plain(number: Any) -> Any:
    """A NumPy or torch scalar as Python's own."""
    return number.item() if hasattr(number, "item") else number
