"""`oodlens train`"""

import copy
import logging
from dataclasses import replace

import torch

from oodlens.backbones.backbone import Backbone, BackboneChoice, open_backbone
from oodlens.concepts.recipe import RECIPES
from oodlens.concepts.worlds import Worlds
from oodlens.data.sources import ImageSets
from oodlens.data.splits import split_images
from oodlens.detectors.base import Detector
from oodlens.detectors.judge import Judge, fit_judge
from oodlens.detectors.registry import DetectorChoice
from oodlens.explain.explainer import fit_explainer
from oodlens.explain.patches import concept_patches
from oodlens.features.cache import FeatureCache
from oodlens.features.extraction import Extractor
from oodlens.files import write_json
from oodlens.metrics.validation import validation_figures
from oodlens.pipeline import diagnosis, figures
from oodlens.pipeline.classifier import attach_head, in_model_order, verify_cut
from oodlens.pipeline.folder import CHECKPOINT, IMAGES, METRICS, RECORD
from oodlens.pipeline.learning import learn, plan
from oodlens.pipeline.patches import save_patches
from oodlens.pipeline.record import describe_run, fingerprints, list_images
from oodlens.pipeline.report import write_report
from oodlens.pipeline.results import Results, write_scores
from oodlens.pipeline.run import StoredRun, input_step
from oodlens.pipeline.settings import Settings
from oodlens.pipeline.storage import save_model
from oodlens.pipeline.tracking import Tracker
from oodlens.pipeline.workspace import Workspace
from oodlens.training.callbacks import ValidationMonitor
from oodlens.training.datamodule import FeatureDataModule
from oodlens.training.trainer import Trainer, build_trainer, extract

log = logging.getLogger(__name__)


def train(
    sets: ImageSets,
    choice: BackboneChoice,
    detector: DetectorChoice,
    settings: Settings,
    place: Workspace,
    tracker: Tracker | None = None,
) -> StoredRun | None:
    """Write a run into the workspace. None if it is there already, or on a rank but the first."""
    with diagnosis.collected_warnings() as warnings, torch.random.fork_rng(devices=[]):
        unfitted = detector.create()
        trainer = build_trainer(settings.trainer, place.folder, place.sweep is not None)
        backbone = open_backbone(choice)
        diagnosis.check_concept_count(settings, backbone.classifier.layout.channels)
        sets = replace(sets, id=in_model_order(sets.id, backbone, choice.classes is not None))
        split_images(sets.id, settings.split, settings.seed)  # Fails now, not after extraction.
        place.bind(fingerprints(sets, backbone, detector))
        if place.finished:
            log.info("%s is finished already.", place.folder)
            return None
        labels = {"recipe": settings.recipe, "data": sets.name, "detector": detector.name}
        log.info("Recipe %(recipe)s, data %(data)s, detector %(detector)s.", labels)

        data, judge = prepare(sets, backbone, copy.deepcopy(unfitted), settings, trainer)
        if detector.instance is not None:
            diagnosis.check_restorable(judge, unfitted)
        splits, classes = data.splits, sets.id.classes
        planned = plan(judge, splits, settings, detector.name)
        diagnosis.check_objective(planned.objective)
        if tracker is not None:
            tracker.start(trainer, labels, planned.lambdas)
        monitor = ValidationMonitor(len(classes), labels)
        model = learn(planned, settings, trainer, data, monitor, place.folder / CHECKPOINT)
        if model is None:
            return None

        log.info("Evaluating %d concepts.", model.count)
        worlds, gamma = Worlds(judge, model), planned.objective.threshold
        validation = worlds.observe_both(splits.val, [splits.aux_val])
        validated = validation_figures(validation, gamma, len(classes))
        diagnosis.check_outcome(validated, validation, gamma, len(classes))
        thresholds = figures.thresholds_for(validation, gamma)
        results = Results.measure(worlds, splits.test, splits.ood)
        coherency = figures.measure_coherency(model, splits.train)
        measured = figures.final_figures(results, thresholds, classes, coherency)
        explainer = fit_explainer(worlds, splits, classes, thresholds)
        patches = concept_patches(
            model.concepts, backbone.classifier, splits.train, splits.aux_train
        )

        record = describe_run(place.config, settings, backbone, detector, data, planned, explainer)
        record |= {"warnings": list(warnings), "history": monitor.history}
        metrics = figures.heading(record) | measured | {"validation": validated}
        run = StoredRun(place.folder, record, metrics, backbone.classifier, explainer)
        if settings.report:
            torch.manual_seed(settings.seed)
            metrics["control"] = figures.control_figures(worlds, planned.statistics, splits, gamma)
            write_report(run, splits, results, patches)

    save_model(run)
    save_patches(run.folder, patches)
    results.save(run.folder)
    write_json(run.folder / IMAGES, list_images(splits))
    write_scores(run.folder, results.rows(classes, thresholds))
    write_json(run.folder / METRICS, metrics)
    write_json(run.folder / RECORD, record)
    (run.folder / CHECKPOINT).unlink(missing_ok=True)
    if tracker is not None:
        tracker.publish(run)
    return run


def prepare(
    sets: ImageSets, backbone: Backbone, detector: Detector, settings: Settings, trainer: Trainer
) -> tuple[FeatureDataModule, Judge]:
    """The canonical world: cached features, the head, and the fitted detector."""
    device, classifier = trainer.strategy.root_device, backbone.classifier
    cache = FeatureCache(Extractor(classifier, device, settings.precision), settings.cache_dir)
    if not cache.holds(sets.id):
        verify_cut(classifier, sets.id)
    mixed_share = RECIPES[settings.recipe].mixed_share
    schedule = settings.batch_size, settings.steps_per_epoch
    data = FeatureDataModule(sets, cache, settings.split, settings.seed, mixed_share, *schedule)
    extract(trainer, data)
    for reason in data.splits.skipped:
        log.warning("Skipped: %s", reason)
    torch.manual_seed(settings.seed)
    attach_head(backbone, data.splits.train, device)
    if step := input_step(classifier, detector):
        data.cache = replace(cache, extractor=replace(cache.extractor, step=step))
        extract(trainer, data)
    return data, fit_judge(classifier.head, detector, data.splits.train, device)
