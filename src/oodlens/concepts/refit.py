"""After training: drop duplicate concepts, and fit g again for those that remain."""

import copy
import logging
import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlens.backbones.head import MeanPool
from oodlens.concepts.blend import with_recovery
from oodlens.concepts.model import ConceptModel, distinct_concepts
from oodlens.concepts.objective import Batch, Objective
from oodlens.concepts.worlds import Worlds
from oodlens.detectors.judge import Judge
from oodlens.metrics.fidelity import score_correlation
from oodlens.metrics.intervals import estimate

log = logging.getLogger(__name__)

_FAITHFUL = 0.01  # A score error below which there is nothing to gain.
_LEAST_COSINE = 0.98  # Between a concept and its nudged self.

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
    """The model itself, or one whose g includes recovery, if that follows the detector better."""
    real, trained = judge.scores(validation()), _concept_scores(model, judge, validation)
    if _error(trained, real) < _FAITHFUL:
        return model
    better, scores = with_recovery(model, judge, steps, validation(), real)
    if _misfit(scores, real) >= _misfit(trained, real):
        return model
    log.info("Adding recovery to g, which then follows the detector better on validation data.")
    return better


def _concept_scores(model: ConceptModel, judge: Judge, validation: Maps) -> Tensor:
    worlds = Worlds(judge, model)
    return torch.cat([worlds.concept_world(model.scores(maps)).scores for maps in validation()])


def _error(concept_scores: Tensor, scores: Tensor) -> float:
    return float((concept_scores.cpu() - scores).square().mean().sqrt() / scores.std())


def _misfit(concept_scores: Tensor, scores: Tensor) -> float:
    """The score error, plus twice the noise in the ranks, which no threshold can make up for."""
    correlation = estimate(partial(score_correlation, scores.numpy()), concept_scores.cpu().numpy())
    return _error(concept_scores, scores) + 2 * math.sqrt(max(0, 1 - (correlation.value or 0) ** 2))
