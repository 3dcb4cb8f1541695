"""After training: drop duplicate concepts, and fit g again for those that remain."""

import copy
import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from typing import NamedTuple

import torch
from torch import Tensor

from oodlens.concepts.model import ConceptModel, distinct_concepts
from oodlens.concepts.objective import Batch, Objective
from oodlens.detectors.judge import Judgement

log = logging.getLogger(__name__)

_FAITHFUL = 0.03  # A score error below which recovery has nothing to add.
_KEPT_BYTES = 2**29
_KEPT_BATCHES = 24


class _Prepared(NamedTuple):
    """What no longer changes once C is fixed."""

    batch: Batch
    scores: Tensor
    fixed_part: Tensor | float
    canonical: Judgement


def finish(
    trained: ConceptModel,
    objective: Objective,
    batches: Callable[[], Iterable[Batch]],
    steps: int,
    validation_error: Callable[[ConceptModel], float],
) -> ConceptModel:
    """The model to save. Recovery joins g only if it lowers the validation score error."""
    model = trained.frozen(distinct_concepts(trained.concepts.detach()))
    if model.count < trained.count:
        log.info("Dropped %d duplicate concepts; fitting g again.", trained.count - model.count)
        _fit_network(model, objective, (_prepare(model, objective, b) for b in batches()), steps)
    if not objective.recovers or (error := validation_error(model)) < _FAITHFUL:
        return model
    log.info("Fitting g again, with recovery of non-negative features.")
    candidate = copy.deepcopy(model)
    candidate.recovery_steps.fill_(objective.recipe.recovery_steps)
    candidate.silence_network()
    _fit_network(candidate, objective, cycle(_kept(candidate, objective, batches())), steps)
    return candidate if validation_error(candidate) < error else model


def _kept(
    model: ConceptModel, objective: Objective, batches: Iterable[Batch]
) -> Iterator[_Prepared]:
    """As many batches as fit in a bounded memory; recovery is too slow to repeat at each step."""
    size = 0
    for batch in islice(batches, _KEPT_BATCHES):
        prepared = _prepare(model, objective, batch)
        yield prepared
        size += prepared.scores.nbytes + torch.as_tensor(prepared.fixed_part).nbytes
        if size > _KEPT_BYTES:
            return


@torch.no_grad()
def _prepare(model: ConceptModel, objective: Objective, batch: Batch) -> _Prepared:
    judge = objective.judge
    maps = batch.maps.to(judge.device)
    scores = model.scores(maps)
    fixed: Tensor | float = 0.0
    if model.inverse is not None:
        fixed = model.fixed_part(scores, judge.averages, model.inverse, int(model.recovery_steps))
    canonical = judge(maps)
    needed = maps.mean(1, keepdim=True) if objective.recipe.unit_free else maps
    return _Prepared(
        Batch(needed, batch.labels.to(judge.device), batch.real), scores, fixed, canonical
    )


def _fit_network(
    model: ConceptModel, objective: Objective, prepared: Iterable[_Prepared], steps: int
) -> None:
    parameters = [parameter.requires_grad_() for parameter in model.network_parameters()]
    optimizer = torch.optim.Adam(parameters, objective.recipe.network_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    every_patch = objective.weights["norm"] and not objective.recipe.unit_free
    averaged = objective.judge.averages and not every_patch
    for batch, scores, fixed_part, canonical in islice(prepared, steps):
        decoded = model.network(scores, averaged) + fixed_part
        found = objective.fidelity(decoded, canonical, batch.labels)
        if objective.weights["norm"]:
            found["norm"] = objective.reconstruction(decoded, batch)
        optimizer.zero_grad()
        objective.total(found).backward()
        optimizer.step()
        schedule.step()
    model.requires_grad_(False).zero_grad()
