"""`oodlens evaluate`"""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError
from oodlens.features.cache import FeatureCache
from oodlens.files import read_json, write_json
from oodlens.metrics.intervals import Estimate
from oodlens.pipeline.figures import final_figures, heading
from oodlens.pipeline.folder import IMAGES, METRICS
from oodlens.pipeline.results import ID, Results, write_scores
from oodlens.pipeline.run import StoredRun

log = logging.getLogger(__name__)


def evaluate(
    run: StoredRun, ood: Sequence[ImageSet], cache_dir: Path | None, output: Path | None
) -> dict[str, Any]:
    """The run's concepts on other OOD sets, beside what it stored of its ID test images."""
    _refuse_training_images(run, ood)
    cache = FeatureCache(run.extractor(), cache_dir)
    cache.check_space(list(ood))
    sets = [cache.features(images) for images in ood]
    skipped = [reason for each in sets for reason in each.skipped]
    for reason in skipped:
        log.warning("Skipped: %s", reason)
    explainer = run.explainer
    stored, new = Results.load(run.folder), Results.measure(explainer.worlds, None, sets)
    results = Results({ID: stored.seen[ID], **new.seen}, {ID: stored.paths[ID], **new.paths})
    coherency = Estimate(run.metrics["coherency"], tuple(run.metrics["intervals"]["coherency"]))
    measured = final_figures(results, explainer.thresholds, explainer.classes, coherency)
    metrics = heading(run.record) | measured | {"skipped": skipped}
    if output is not None:
        write_scores(output, results.rows(explainer.classes, explainer.thresholds))
        write_json(output / METRICS, metrics)
    return metrics


def _refuse_training_images(run: StoredRun, ood: Sequence[ImageSet]) -> None:
    roles = read_json(run.folder / IMAGES)
    used = {os.path.realpath(path) for role in roles.keys() - {"ood"} for path in roles[role]}
    for images in ood:
        if shared := [path for path in images.paths if os.path.realpath(path) in used]:
            raise OodlensError(
                f"{len(shared)} image(s) of the test OOD set '{images.name}' were used for "
                f"training this run, such as {shared[0]}. Evaluate on other images."
            )
