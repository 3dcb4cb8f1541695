"""`oodlens explain`"""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from oodlens.data.imageset import ImageSet, normal_form, shortlist
from oodlens.errors import OodlensError
from oodlens.explain.explanation import Explanation
from oodlens.explain.reading import read
from oodlens.files import write_json
from oodlens.pipeline.results import write_scores
from oodlens.pipeline.run import StoredRun

log = logging.getLogger(__name__)

EXPLANATIONS = "explanations.json"


class Explained(NamedTuple):
    """`crop` is what the model saw, and `heat` [m, rows, columns] the concept scores on it."""

    explanation: Explanation
    crop: Image.Image
    heat: Tensor


def explain(
    run: StoredRun, images: ImageSet, against: str | None, names: Path | None, output: Path | None
) -> list[Explanation]:
    explanations = [each.explanation for each in explain_each(run, images, against, {})]
    if not explanations:
        raise OodlensError("None of the images can be read. Give JPEG, PNG or WebP files.")
    if output is not None:
        write_scores(output, (vars(each) | {"set": images.name} for each in explanations))
        write_json(output / EXPLANATIONS, [each.to_json() for each in explanations])
    return explanations


def explain_each(
    run: StoredRun, images: ImageSet, against: str | None, names: Mapping[int, str]
) -> Iterator[Explained]:
    """Streams, so that any number of images fits in memory. Unreadable ones are logged."""
    explainer = run.explainer
    label = None if against is None else _class_index(against, explainer.classes)
    for batch in run.extractor().run(images):
        for reason in batch.skipped.values():
            log.warning("Skipped: %s", reason)
        if not batch.indices:
            continue
        maps = batch.maps.to(explainer.worlds.judge.device)
        labels = None if label is None else torch.full((len(maps),), label)
        paths = [images.paths[index] for index in batch.indices]
        explanations = explainer.explain(read(explainer.worlds, [maps]), paths, labels, names)
        heat = run.classifier.layout.to_grid(explainer.worlds.model.scores(maps)).cpu()
        yield from map(Explained, explanations, batch.crops, heat)


def _class_index(name: str, classes: tuple[str, ...]) -> int:
    for key in (normal_form, lambda text: normal_form(text).casefold()):
        if (keys := [key(each) for each in classes]).count(key(name)) == 1:
            return keys.index(key(name))
    raise OodlensError(f"The run has no class '{name}'. Its classes are {shortlist(classes, 12)}.")
