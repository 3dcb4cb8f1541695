"""All that explanations need to know of some images."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from oodlens.concepts.model import pooled_scores
from oodlens.concepts.worlds import Worlds


class Reading(NamedTuple):
    """A row per image. `means` and `pooled` are [N, m], and `summaries` the concept world's."""

    predicted: Tensor
    scores: Tensor
    concept_predicted: Tensor
    concept_scores: Tensor
    means: Tensor
    pooled: Tensor
    summaries: Tensor

    def rows(self, chosen: Tensor | slice) -> "Reading":
        return Reading(*(column[chosen] for column in self))


@torch.no_grad()
def read(worlds: Worlds, batches: Iterable[Tensor]) -> Reading:
    """On the judge's device."""
    parts = []
    for maps in batches:
        maps = maps.to(worlds.judge.device)
        scores = worlds.model.scores(maps)
        real, concept = worlds.judge(maps), worlds.concept_world(scores)
        parts.append(
            Reading(
                real.logits.argmax(1),
                real.scores,
                concept.logits.argmax(1),
                concept.scores,
                scores.mean(1),
                pooled_scores(scores),
                concept.summaries,
            )
        )
    return Reading(*map(torch.cat, zip(*parts, strict=True)))
