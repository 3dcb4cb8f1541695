"""What an accepted image of each class is usually like."""

from dataclasses import dataclass

import torch
from torch import Tensor

from oodlens.concepts.model import pooled_scores
from oodlens.concepts.worlds import Worlds
from oodlens.explain.reading import read
from oodlens.features.store import FeatureSet


@dataclass(frozen=True)
class Profiles:
    """A row per class, from the training images that are predicted as it and accepted.

    `pooled` is the ID profile and `spread` its standard deviation. The rest describes the
    reference, their mean feature map. A class whose `counts` is 0 takes all accepted images.
    """

    counts: Tensor
    pooled: Tensor
    spread: Tensor
    means: Tensor
    summaries: Tensor
    typical_scores: Tensor
    concept_scores: Tensor


@torch.no_grad()
def measure_profiles(worlds: Worlds, train: FeatureSet, threshold: float, classes: int) -> Profiles:
    judge = worlds.judge
    # Row L collects the rejected images, which serve only if no image at all is accepted.
    maps_sum = torch.zeros(classes + 1, *train.store.shape[1:], device=judge.device)
    moments = torch.zeros(classes + 1, 3, worlds.model.count, device=judge.device).double()
    for maps in train.batches(judge.device):
        judged = judge(maps)
        rows = judged.logits.argmax(1).where(judged.scores >= threshold, classes)
        pooled = pooled_scores(worlds.model.scores(maps)).double()
        maps_sum.index_add_(0, rows, maps)
        moments.index_add_(0, rows, torch.stack([pooled**0, pooled, pooled**2], 1))
    counts = moments[:classes, 0, 0].long()
    fallback = slice(classes if counts.any() else classes + 1)
    for sums in (maps_sum, moments):
        sums[:classes][counts == 0] = sums[fallback].sum(0)
    used, first, second = moments[:classes].unbind(1)
    references = maps_sum[:classes].div_(used[:, :1, None].float())
    reference = read(worlds, references.split(32))
    pooled = first / used
    return Profiles(
        counts=counts,
        pooled=pooled.float(),
        spread=(second / used - pooled**2).clamp_min(0).sqrt().float(),
        means=reference.means,
        summaries=reference.summaries,
        typical_scores=reference.scores,
        concept_scores=reference.concept_scores,
    )
