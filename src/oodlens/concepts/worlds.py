"""Run the canonical world and the concept world on feature maps."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from oodlens.concepts.model import ConceptModel, pooled_scores
from oodlens.detectors.judge import Judge, Judgement
from oodlens.features.store import FeatureSet
from oodlens.metrics.observations import Observations


@dataclass(frozen=True)
class Worlds:
    judge: Judge
    model: ConceptModel

    @torch.no_grad()
    def concept_world(self, scores: Tensor) -> Judgement:
        """Head and detector on g(v), for concept scores [B, P, m]."""
        return self.judge(self.model.decode(scores, self.judge.averages))

    @torch.no_grad()
    def observe_maps(self, maps: Tensor, labels: Tensor, inside: bool) -> Observations:
        maps = maps.to(self.judge.device)
        scores = self.model.scores(maps)
        canonical, concept = self.judge(maps), self.concept_world(scores)
        return Observations(
            inside=np.full(len(maps), inside),
            labels=labels.cpu().numpy(),
            predicted=canonical.logits.argmax(1).cpu().numpy(),
            concept_predicted=concept.logits.argmax(1).cpu().numpy(),
            scores=canonical.scores.cpu().numpy(),
            concept_scores=concept.scores.cpu().numpy(),
            pooled=pooled_scores(scores).double().cpu().numpy(),
        )

    def observe(self, features: FeatureSet, inside: bool) -> Observations:
        parts, start = [], 0
        for maps in features.batches():
            labels = features.labels[start : start + len(maps)]
            parts.append(self.observe_maps(maps, labels, inside))
            start += len(maps)
        return Observations.join(parts)

    def observe_both(self, inside: FeatureSet, outside: Iterable[FeatureSet]) -> Observations:
        others = [self.observe(each, False) for each in outside]
        return Observations.join([self.observe(inside, True), *others])
