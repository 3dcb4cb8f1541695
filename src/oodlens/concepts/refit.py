"""After training: drop duplicate concepts, and fit g again for those that remain."""

import copy
import logging
from collections.abc import Callable, Iterable
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlens.backbones.head import MeanPool
from oodlens.concepts.model import ConceptModel, distinct_concepts
from oodlens.concepts.objective import Batch, Objective
from oodlens.concepts.worlds import Worlds
from oodlens.detectors.judge import Judge

log = logging.getLogger(__name__)

_FAITHFUL = 0.01  # A score error below which there is nothing to gain.
_LEAST_COSINE = 0.98  # Between a concept and its nudged self.
_REACHES = (1.0, 1.05, 1.1, 1.15, 1.2, 1.3)

Maps = Callable[[], Iterable[Tensor]]


def without_duplicates(
    trained: ConceptModel, objective: Objective, batches: Iterable[Batch], steps: int
) -> ConceptModel:
    """A frozen model of the distinct concepts. Its network trains on if any were dropped."""
    model = trained.frozen(distinct_concepts(trained.concepts.detach()))
    if model.count == trained.count:
        return model
    log.info("Dropped %d duplicate concepts; fitting g again.", trained.count - model.count)
    objective = copy.copy(objective)
    objective.weights = {**objective.weights, "expl": 0.0, "sep": 0.0}  # Those depend on C alone.
    parameters = [parameter.requires_grad_() for parameter in model.network_parameters()]
    optimizer = torch.optim.Adam(parameters, objective.recipe.network_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    device = objective.judge.device
    for maps, labels, real in islice(batches, steps):
        terms = objective.terms(model, Batch(maps.to(device), labels.to(device), real))
        optimizer.zero_grad()
        objective.total(terms).backward()
        optimizer.step()
        schedule.step()
    model.requires_grad_(False).zero_grad()
    return model


@torch.no_grad()
def with_exact_logits(model: ConceptModel, judge: Judge, validation: Maps) -> ConceptModel:
    """The model itself, or one with C nudged to span a linear head's weights, if that is closer.

    The linear part of g then gives the logits exactly. Training comes within its own noise of this.
    """
    head = judge.head
    if not (isinstance(head.trunk, MeanPool) and isinstance(head.output, nn.Linear)):
        return model
    assert model.inverse is not None
    weights, concepts = head.output.weight.T.double(), model.concepts.double()
    mixture = model.inverse.double() @ weights
    nudged = F.normalize(concepts + (weights - concepts @ mixture) @ mixture.pinverse(1e-5), dim=0)
    real = judge.scores(validation())
    error = _error(_concept_scores(model, judge, validation), real)
    if error < _FAITHFUL or (nudged * concepts).sum(0).min() < _LEAST_COSINE:
        return model
    exact = copy.deepcopy(model)
    exact.directions.copy_(nudged)
    exact.inverse = torch.linalg.solve(
        model.inverse.double() @ nudged, model.inverse.double()
    ).float()
    exact.gain.zero_()
    return exact if _error(_concept_scores(exact, judge, validation), real) < error else model


@torch.no_grad()
def with_best_decoder(
    model: ConceptModel, judge: Judge, steps: int, validation: Maps
) -> ConceptModel:
    """The model itself, or one with recovery in place of its network if that scores closer.

    Recovery finds too little of what the linear part misses, so distances come out short. Its
    reach, one factor on that correction, is chosen on the validation maps too.
    """
    assert model.inverse is not None
    real = judge.scores(validation())
    error = _error(_concept_scores(model, judge, validation), real)
    if error < _FAITHFUL:
        return model
    rows = []
    for maps in validation():
        arguments = model.scores(maps), judge.averages, model.inverse
        plain, recovered = model.fixed_part(*arguments, 0), model.fixed_part(*arguments, steps)
        rows.append(torch.stack([judge(plain.lerp(recovered, r)).scores for r in _REACHES]))
    least, reach = min(zip((_error(s, real) for s in torch.cat(rows, 1)), _REACHES, strict=True))
    if least >= error:
        return model
    log.info("Recovery in g lowers the validation score error from %.3f to %.3f.", error, least)
    better = copy.deepcopy(model)
    better.recovery_steps.fill_(steps)
    better.reach.fill_(reach)
    return better


def _concept_scores(model: ConceptModel, judge: Judge, validation: Maps) -> Tensor:
    worlds = Worlds(judge, model)
    return torch.cat([worlds.concept_world(model.scores(maps)).scores for maps in validation()])


def _error(concept_scores: Tensor, scores: Tensor) -> float:
    return float((concept_scores.cpu() - scores).square().mean().sqrt() / scores.std())
