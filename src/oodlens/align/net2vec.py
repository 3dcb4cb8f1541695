"""Net2Vec (Fong and Vedaldi, 2018): a direction fitted patch by patch against a label's masks."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from oodlens.align.counting import Floats, unpack
from oodlens.align.directions import NET2VEC, Directions
from oodlens.align.dissection import count, thresholds_of
from oodlens.align.survey import Survey
from oodlens.data.splits import seeded
from oodlens.errors import OodlensError
from oodlens.matmul import linear

HELD_OUT = 0.2
_PENALTY = 0.02
_STEPS = 20
_SHARES = (0.5, 1, 2)  # Of patches that fire, as multiples of the share that a label covers.


def net2vec(
    survey: Survey, layer: str, labels: Sequence[str], seed: int
) -> tuple[Directions, list[float | None]]:
    """The vectors, and each one's IoU on held-out images; None if those do not show its label.

    For that IoU a vector has the threshold that does best on the training images.
    """
    order = seeded(seed, "net2vec").permutation(len(survey)).tolist()
    size = int(HELD_OUT * len(order))
    held, train = sorted(order[:size]), sorted(order[size:])
    positions = [survey.ontology.labels.index(label) for label in labels]
    vectors, coverage = _fit(survey, layer, train, positions)
    directions, own = Directions.of(layer, NET2VEC, vectors, labels), np.arange(len(labels))

    def ious(rows: list[int], thresholds: NDArray[np.float32]) -> Floats:
        counts, _ = count(survey, directions, rows, thresholds)
        shown = counts.support[positions] > 0
        return np.where(shown, counts.measure("iou")[own, positions], np.nan)

    tried = np.stack([thresholds_of(survey, directions, train, x * coverage) for x in _SHARES])
    best = np.argmax([ious(train, thresholds) for thresholds in tried], 0)
    return directions, [None if np.isnan(x) else float(x) for x in ious(held, tried[best, own])]


def _fit(
    survey: Survey, layer: str, rows: Sequence[int], positions: list[int]
) -> tuple[Tensor, Floats]:
    """Logistic regressions in which a label and its background weigh the same."""
    layout = survey.network.layouts[layer]
    sums, areas = torch.zeros(2, layout.channels).double(), torch.zeros(2, len(positions))
    for patches, shares in _batches(survey, layer, rows, positions):
        sums += torch.stack([patches.sum(0), patches.square().sum(0)])
        areas += shares.sum(1)
    for at, area in zip(positions, areas[0], strict=True):
        if not area:
            raise OodlensError(
                f"net2vec: no training image shows '{survey.ontology.labels[at]}'. "
                "Choose a more frequent label, or use more images."
            )
    mean, square = (sums / (len(rows) * (layout.patches - layout.prefix))).float()
    scale = (square - mean**2).mean().clamp_min(1e-20).sqrt()
    weight = torch.zeros(len(positions), layout.channels, requires_grad=True)
    bias = torch.zeros(len(positions), requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = _PENALTY * weight.square().sum()
        total.backward()
        for patches, shares in _batches(survey, layer, rows, positions):
            logits = linear((patches - mean) / scale, weight, bias)
            inside, outside = shares / areas.clamp_min(1)[:, None]
            part = (inside * F.softplus(-logits) + outside * F.softplus(logits)).sum()
            part.backward()
            total = total.detach() + part.detach()
        return total

    optimizer.step(loss)
    return weight.detach().T, (areas[0] / areas.sum(0)).double().numpy()


def _batches(
    survey: Survey, layer: str, rows: Sequence[int], positions: list[int]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Patches [n, d], and the shares [2, n, k] of each that lie inside and outside each label."""
    layout, width = survey.network.layouts[layer], survey.network.preprocessing.shape[1]
    for part, maps in survey.maps(layer, rows):
        shares = torch.zeros(2, len(part), len(positions), *layout.grid)
        for image, row in enumerate(part):
            labels, masks, counted = survey.labelled(row)
            shares[1, image, torch.from_numpy(counted[positions])] = 1
            for column, at in np.argwhere(np.equal.outer(positions, labels)).tolist():
                mask = torch.from_numpy(unpack(masks[at], width))[None].float()
                inside = F.adaptive_avg_pool2d(mask, layout.grid)[0]
                shares[:, image, column] = torch.stack([inside, 1 - inside])
        yield maps[:, layout.prefix :].flatten(0, 1), shares.movedim(2, -1).flatten(1, 3)
