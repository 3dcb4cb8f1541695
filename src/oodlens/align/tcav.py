"""TCAV (Kim et al., 2018) for each class and for the detector's score, with a permutation test."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from oodlens.align.cav import Cav
from oodlens.align.counting import Floats
from oodlens.align.trial import Trial
from oodlens.data.imageset import ImageSet

log = logging.getLogger(__name__)

CLASS, DETECTOR = "class", "detector"
Target = tuple[str, str]  # CLASS and a class's name, or DETECTOR and an image set's.
_PERMUTATIONS = (2000, 100_000)  # The fewest and the most.


class Influence(NamedTuple):
    """`score` is the share of images with a positive sensitivity, and `sensitivity` the mean.

    With a `constant` gradient, as after average pooling and a linear head, the score is 0 or 1.
    """

    layer: str
    label: str
    target: str
    of: str
    images: int
    score: float
    sensitivity: float
    p: float
    p_corrected: float
    constant: bool


def gradients(trial: Trial, layers: Sequence[str]) -> dict[str, dict[Target, Tensor]]:
    """By layer and target, [N, d]: the gradient for a step that moves every patch alike."""
    found: dict[str, dict[Target, Tensor]] = {layer: {} for layer in layers}
    if not trial.judge.differentiable:
        log.warning("The detector gives no gradients, so TCAV is measured for the classes alone.")
    for images in (trial.inside, *(trial.outside if trial.judge.differentiable else ())):
        labels, slopes = _slopes(trial, images, layers)
        for (kind, layer), values in slopes.items():
            if kind == DETECTOR:
                found[layer][kind, "id" if images is trial.inside else images.name] = values
            else:
                for label in labels.unique().tolist():
                    found[layer][kind, trial.classes[label]] = values[labels == label]
    return found


def tcav(
    cavs: Mapping[tuple[str, str], Cav], slopes: Mapping[str, Mapping[Target, Tensor]], seed: int
) -> list[Influence]:
    """`cavs` are by layer and label. The test is two-sided, on the mean sensitivity.

    The score itself would not do: where it is 0 or 1, half of all shuffles equal it.
    """
    generator = torch.Generator().manual_seed(seed)
    tests = sum(len(slopes[layer]) for layer, _ in cavs)
    draws = int(np.clip(200 * tests, *_PERMUTATIONS))  # Enough for a corrected p of 0.005.
    found = []
    for (layer, label), cav in cavs.items():
        means = torch.stack([each.double().mean(0) for each in slopes[layer].values()], 1)
        observed = cav.vector @ means
        as_far = torch.zeros(len(observed))
        for vectors in cav.shuffled(draws, generator):
            as_far += ((vectors @ means).abs() >= observed.abs() * (1 - 1e-9)).sum(0)
        for at, ((target, of), each) in enumerate(slopes[layer].items()):
            score = float((each.double() @ cav.vector > 0).double().mean())
            constant = len(each) > 1 and bool((each - each[0]).norm() <= 1e-4 * each.norm())
            p = (1 + float(as_far[at])) / (1 + draws)
            figures = len(each), score, float(observed[at]), p, p, constant
            found.append(Influence(layer, label, target, of, *figures))
    corrected = holm(np.array([each.p for each in found])).tolist()
    return [each._replace(p_corrected=p) for each, p in zip(found, corrected, strict=True)]


def holm(p: Floats) -> Floats:
    """Holm's correction, which bounds the chance of any false finding among all the tests."""
    order, corrected = p.argsort(), np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return corrected.clip(max=1)


@torch.enable_grad()
def _slopes(
    trial: Trial, images: ImageSet, layers: Sequence[str]
) -> tuple[Tensor, dict[tuple[str, str], Tensor]]:
    """Each image's class, and gradients by kind of target and layer."""
    classes = []
    parts: dict[tuple[str, str], list[Tensor]] = {}
    network = trial.network
    for indices, judged in trial.batches(images, layers, "Gradients on"):
        steps = [
            torch.zeros(len(indices), 1, network.layouts[layer].channels, device=network.device)
            for layer in layers
        ]
        moves = [partial(torch.add, other=step.requires_grad_()) for step in steps]
        result = judged(dict(zip(layers, moves, strict=True)))
        labels = result.logits.argmax(1)
        if images.labels is not None:
            labels = labels.new_tensor([images.labels[index] for index in indices])
        classes.append(labels.cpu())
        outputs = (
            {CLASS: result.logits.gather(1, labels[:, None])} if images is trial.inside else {}
        )
        outputs |= {DETECTOR: result.scores} if trial.judge.differentiable else {}
        for kind, output in outputs.items():
            slopes = torch.autograd.grad(
                output.sum(), steps, retain_graph=True, materialize_grads=True
            )
            for layer, slope in zip(layers, slopes, strict=True):
                parts.setdefault((kind, layer), []).append(slope[:, 0].cpu())
    return torch.cat(classes), {key: torch.cat(each) for key, each in parts.items()}
