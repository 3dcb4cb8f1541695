"""Remove directions, and measure what the classifier and the detector lose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from oodlens.align.counting import Floats
from oodlens.align.directions import Directions, remover
from oodlens.align.network import Edits
from oodlens.align.trial import Trial
from oodlens.data.imageset import ImageSet
from oodlens.metrics.detection import auroc

ACCURACY, AUROC = "accuracy", "auroc"


class Effect(NamedTuple):
    """One figure `of` a class or an OOD set. `random_*` describe the controls' changes."""

    measure: str
    of: str
    images: int
    before: float
    after: float
    change: float
    random_mean: float
    random_low: float
    random_high: float


@dataclass(frozen=True)
class Ablation:
    title: str
    removed: Sequence[Directions]
    effects: list[Effect]


def ablate(
    trial: Trial, groups: Mapping[str, Sequence[Directions]], controls: int, seed: int
) -> list[Ablation]:
    """Each group beside `controls` draws of as many random directions in the same layers."""
    generator = torch.Generator().manual_seed(seed)
    variants: list[Edits] = [{}]
    for group in groups.values():
        draws = [[each.control(generator) for each in group] for _ in range(controls)]
        variants += map(_edits, [group, *draws])
    indices, predicted, scores = _judge(trial, trial.inside, variants)
    figures: list[tuple[str, str, int, Floats]] = []
    # Without labels, the intact model's answers stand in, and accuracy is agreement with them.
    given = trial.inside.labels
    labels = predicted[0] if given is None else np.array(given)[indices]
    for label in np.unique(labels).astype(int):
        right = predicted[:, labels == label] == label
        figures.append((ACCURACY, trial.classes[label], right.shape[1], right.mean(1)))
    for images in trial.outside:
        outside = _judge(trial, images, variants)[2]
        aurocs = np.array([auroc(*pair) for pair in zip(scores, outside, strict=True)])
        figures.append((AUROC, images.name, outside.shape[1], aurocs))
    starts = range(1, len(variants), 1 + controls)
    return [
        Ablation(title, group, [_effect(*figure, start, controls) for figure in figures])
        for start, (title, group) in zip(starts, groups.items(), strict=True)
    ]


def _edits(group: Sequence[Directions]) -> Edits:
    return {
        layer: remover(torch.cat([each.vectors for each in group if each.layer == layer], 1))
        for layer in {each.layer for each in group}
    }


@torch.no_grad()
def _judge(
    trial: Trial, images: ImageSet, variants: Sequence[Edits]
) -> tuple[list[int], Floats, Floats]:
    """The readable images, and their predicted classes and scores [variants, N]."""
    layers = list({layer for edits in variants for layer in edits})
    readable, predicted, scores = [], [], []
    for indices, judged in trial.batches(images, layers, "Ablating on"):
        readable += indices
        results = [(each.logits.argmax(1), each.scores) for each in map(judged, variants)]
        predicted.append(torch.stack([classes for classes, _ in results]).cpu())
        scores.append(torch.stack([values for _, values in results]).cpu())
    return readable, torch.cat(predicted, 1).numpy(), torch.cat(scores, 1).numpy()


def _effect(
    measure: str, of: str, images: int, values: Floats, start: int, controls: int
) -> Effect:
    before, after = values[0], values[start]
    random = values[start + 1 : start + 1 + controls] - before
    numbers = before, after, after - before, random.mean(), random.min(), random.max()
    return Effect(measure, of, images, *map(float, numbers))
