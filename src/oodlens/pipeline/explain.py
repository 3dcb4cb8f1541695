"""`oodlens explain`"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor

from oodlens.align.names import Name, read_names
from oodlens.data.imageset import ImageSet, normal_form, shortlist
from oodlens.errors import OodlensError
from oodlens.explain.explanation import Explanation
from oodlens.explain.patches import Patch
from oodlens.explain.reading import read
from oodlens.files import write_json
from oodlens.pipeline.patches import load_patches
from oodlens.pipeline.results import write_scores
from oodlens.pipeline.run import StoredRun
from oodlens.report.content import Case, Strip, abridged
from oodlens.report.page import jpeg
from oodlens.report.pages import write_explanations_page
from oodlens.report.pictures import strips

log = logging.getLogger(__name__)

EXPLANATIONS = "explanations.json"
PAGE = "explanations.html"
ON_PAGE = 60


class Explained(NamedTuple):
    """`crop` is what the model saw, and `heat` [m, rows, columns] the concept scores on it."""

    explanation: Explanation
    crop: Image.Image
    heat: Tensor


def explain(
    run: StoredRun, images: ImageSet, against: str | None, names: Path | None, output: Path | None
) -> list[Explanation]:
    count = run.explainer.worlds.model.count
    named = {} if names is None else read_names(names, run.record["id"], count)
    patches = [] if output is None else load_patches(run.folder)  # Fails before the long part.
    explanations: list[Explanation] = []
    skipped: list[str] = []
    shown: dict[str, list[Case]] = {"OOD": [], "ID": []}
    for explanation, crop, _ in explain_each(run, images, against, named, skipped):
        explanations.append(explanation)
        if output is not None and len(shown[explanation.verdict]) < ON_PAGE:
            shown[explanation.verdict].append(Case(abridged(explanation), jpeg(crop, 320)))
    if not explanations:
        raise OodlensError("None of the images can be read. Give JPEG, PNG or WebP files.")
    if output is not None:
        write_scores(output, (vars(each) | {"set": images.name} for each in explanations))
        write_json(output / EXPLANATIONS, [each.to_json() for each in explanations])
        cases = [*shown["OOD"], *shown["ID"]][:ON_PAGE]
        rejected = sum(each.verdict == "OOD" for each in explanations)
        counts = {"total": len(explanations), "rejected": rejected, "skipped": skipped}
        pictured = patch_strips(patches, mentioned(cases))
        write_explanations_page(output / PAGE, run.record, cases, pictured, named, **counts)
    return explanations


def explain_each(
    run: StoredRun,
    images: ImageSet,
    against: str | None,
    names: Mapping[int, Name],
    skipped: list[str] | None = None,
) -> Iterator[Explained]:
    """Streams, so that any number of images fits in memory.

    Why an image cannot be read is logged, and added to `skipped`.
    """
    label = None if against is None else _class_index(against, run.explainer.classes)
    for batch in run.extractor().run(images):
        for reason in batch.skipped.values():
            log.warning("Skipped: %s", reason)
            if skipped is not None:
                skipped.append(reason)
        if not batch.indices:
            continue
        labels = None if label is None else torch.full((len(batch.maps),), label)
        paths = [images.paths[index] for index in batch.indices]
        explanations, heat = explain_maps(run, batch.maps, paths, labels, names)
        yield from map(Explained, explanations, batch.crops, heat)


@torch.no_grad()
def explain_maps(
    run: StoredRun,
    maps: Tensor,
    paths: Sequence[str],
    against: Tensor | None = None,
    names: Mapping[int, Name] | None = None,
) -> tuple[list[Explanation], Tensor]:
    """Explanations with their heat maps, and those of all concepts [N, m, rows, columns]."""
    worlds = run.explainer.worlds
    maps = maps.to(worlds.judge.device)
    heat = run.classifier.layout.to_grid(worlds.model.scores(maps)).cpu()
    explanations = run.explainer.explain(read(worlds, [maps]), paths, against, names)
    return [
        replace(each, heat_maps={concept: own[concept].copy() for concept in each.leading})
        for each, own in zip(explanations, heat.numpy(), strict=True)
    ], heat


def mentioned(cases: Iterable[Case]) -> list[int]:
    """The concepts that the cases name, each one's first before any one's second."""
    parts = (each for case in cases for each in (case.explanation, case.against_truth) if each)
    lists = [
        [*each.leading, *each.important, *each.characteristic, *each.contributions]
        for each in parts
    ]
    placed = sorted((place, concept) for own in lists for place, concept in enumerate(own))
    return [concept for _, concept in placed]


def patch_strips(patches: list[list[Patch]], wanted: Iterable[int]) -> dict[int, Strip]:
    return strips([[(patch.picture, patch.inside) for patch in own] for own in patches], wanted)


def _class_index(name: str, classes: tuple[str, ...]) -> int:
    for key in (normal_form, lambda text: normal_form(text).casefold()):
        if (keys := [key(each) for each in classes]).count(key(name)) == 1:
            return keys.index(key(name))
    raise OodlensError(f"The run has no class '{name}'. Its classes are {shortlist(classes, 12)}.")
