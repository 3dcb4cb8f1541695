"""What `oodlens align` looks into: a run, or a classifier alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import torch

from oodlens.align.examples import sample
from oodlens.align.network import Network
from oodlens.align.settings import AlignSettings
from oodlens.align.trial import Trial
from oodlens.backbones.backbone import BackboneChoice, open_backbone
from oodlens.data.demo import demo_sets
from oodlens.data.imageset import Files, ImageSet
from oodlens.data.splits import split_images
from oodlens.detectors.judge import fit_judge
from oodlens.detectors.registry import DetectorChoice
from oodlens.features.cache import FeatureCache
from oodlens.features.extraction import Extractor
from oodlens.pipeline.classifier import attach_head, in_model_order
from oodlens.pipeline.results import ID, Results
from oodlens.pipeline.run import StoredRun, best_device, input_step


@dataclass(frozen=True)
class Subject:
    """`trial` is made on demand, and is None where no labelled images are known."""

    name: str
    network: Network
    run: StoredRun | None
    trial: Callable[[], Trial] | None


def run_subject(
    run: StoredRun, inside: ImageSet | None, outside: Sequence[ImageSet], settings: AlignSettings
) -> Subject:
    """Without `inside` or `outside`, the run's own test images serve."""
    judge, classes = run.explainer.worlds.judge, run.explainer.classes
    network = Network(run.classifier, judge.device)

    @cache
    def trial() -> Trial:
        own_inside, *own_outside = _test_sets(run)
        sets = [inside.with_classes(classes) if inside else own_inside, *(outside or own_outside)]
        first, *rest = (sample(each, settings.test_images, settings.seed) for each in sets)
        return Trial(network, judge, classes, first, tuple(rest), run.extractor().step)

    return Subject(run.record["backbone"]["name"], network, run, trial)


def classifier_subject(
    choice: BackboneChoice,
    detector: DetectorChoice,
    inside: ImageSet | None,
    outside: Sequence[ImageSet],
    split: Sequence[float],
    settings: AlignSettings,
) -> Subject:
    """Head and detector are fitted on the training part of `inside`, as `oodlens train` does."""
    unfitted, backbone, device = detector.create(), open_backbone(choice), best_device()
    classifier = backbone.classifier
    network = Network(classifier, device)

    @cache
    def trial() -> Trial:
        assert inside is not None
        images = in_model_order(inside, backbone, choice.classes is not None)
        store = FeatureCache(Extractor(classifier, device), settings.cache_dir)
        features = store.features(images)
        parts = split_images(features.images, split, settings.seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            attach_head(backbone, features.subset(parts.train), device)
            judge = fit_judge(classifier.head, unfitted, features.subset(parts.train), device)
        sets = [features.images.subset(parts.test), *outside]
        first, *rest = (sample(each, settings.test_images, settings.seed) for each in sets)
        step = input_step(classifier, unfitted)
        return Trial(network, judge, images.classes, first, tuple(rest), step)

    return Subject(backbone.name, network, None, None if inside is None else trial)


def _test_sets(run: StoredRun) -> list[ImageSet]:
    """The ID test images, and then each OOD set."""
    results, sets = Results.load(run.folder), []
    for name, paths in results.paths.items():
        labels = results.seen[name].labels.tolist()
        origin = demo_sets(3).id.origin if paths[0].startswith("demo/") else Files()
        known = tuple(labels) if name == ID and min(labels) >= 0 else None
        sets.append(ImageSet(name, tuple(paths), known, run.explainer.classes, origin=origin))
    return sets
