"""Eq. 7, as a loss: classification − λ_expl·R_expl + λ_mse·J_mse + λ_norm·J_norm − λ_sep·J_sep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlens.concepts import terms
from oodlens.concepts.model import ConceptModel
from oodlens.concepts.recipe import Recipe
from oodlens.detectors.judge import Judge, Judgement
from oodlens.errors import OodlensError

SIGNS = {"classification": 1, "expl": -1, "mse": 1, "norm": 1, "sep": -1}
_RECOVERED_PATCHES = 256
_TRAINING_RECOVERY_STEPS = 4


class Batch(NamedTuple):
    """Maps [B, P, d]: first the ID images, one per label, then auxiliary ones up to `real`, and
    then maps mixed from those. A label of -1 is unknown."""

    maps: Tensor
    labels: Tensor
    real: int


@dataclass(frozen=True)
class Variances:
    """Over the training images; those of vectors are summed over the channels."""

    logits: float
    score: float
    pooled: float
    patch: float


@dataclass
class Objective:
    """`recovers` says that the recipe has recovery and that the features allow it."""

    judge: Judge
    recipe: Recipe
    weights: Mapping[str, float]
    threshold: float
    variances: Variances
    recovers: bool
    per_class: bool = False

    def terms(
        self,
        model: ConceptModel,
        batch: Batch,
        every: bool = False,
        gather: Callable[[Tensor], Tensor] = lambda values: values,
    ) -> dict[str, Tensor]:
        """The unweighted terms that have a weight, or `every` one. `gather` joins all ranks."""
        wanted = {name for name in SIGNS if every or self.weights[name]}
        inside = len(batch.labels)
        scores, inverse = model.scores(batch.maps), model.solve()
        with torch.no_grad():
            canonical = self.judge(batch.maps)
        averaged = self.judge.averages
        if self.recipe.unit_free:
            whole = decoded = model.decode(scores, averaged, inverse)
        else:
            # As printed, only J_norm needs every patch, and only J_mse the auxiliary images.
            whole = model.decode(scores[:inside], averaged and "norm" not in wanted, inverse)
            # The gradient of a sum is a view, and that of a mean a copy.
            decoded = whole.sum(1, keepdim=True) / whole.shape[1] if averaged else whole
            if "mse" in wanted and len(scores) > inside:
                decoded = torch.cat([decoded, model.decode(scores[inside:], averaged, inverse)])
        found = self.fidelity(decoded, canonical, batch.labels)
        if "norm" in wanted:
            found["norm"] = self.reconstruction(whole, batch)
            if self.recipe.unit_free and inverse is not None:
                found["norm"] = found["norm"] + 2 * self._patch_error(model, batch, inverse)
        if "expl" in wanted:
            overlap = terms.crowding if self.recipe.unit_free else terms.redundancy
            coherency = terms.coherency(batch.maps[:inside], scores[:inside])
            found["expl"] = coherency - overlap(model.concepts)
        if "sep" in wanted:
            _require_finite(found)  # Before a factorisation can fail on them.
            form = terms.log_separability if self.recipe.unit_free else terms.fisher_ratio
            pooled = terms.smooth_pooled_scores(scores[: batch.real])
            accepted = canonical.scores[: batch.real] >= self.threshold
            groups = canonical.logits[: batch.real].argmax(1) * self.per_class
            found["sep"] = terms.separability(form, *map(gather, (pooled, accepted, groups)))
        return {name: found[name] for name in SIGNS if name in wanted}

    def total(self, found: Mapping[str, Tensor]) -> Tensor:
        weighted = {name: SIGNS[name] * self.weights[name] * found[name].float() for name in found}
        total = torch.stack(list(weighted.values())).sum()
        if not total.isfinite():
            _require_finite(weighted | {"total": total})
        return total

    def fidelity(self, decoded: Tensor, canonical: Judgement, labels: Tensor) -> dict[str, Tensor]:
        """The classification term and J_mse."""
        concept, inside = self.judge(decoded), len(labels)
        error = terms.score_error(concept.scores, canonical.scores[: len(decoded)], inside)
        if self.recipe.unit_free:
            squares = terms.reconstruction_error(concept.logits, canonical.logits)
            return {
                "classification": terms.saturated(squares / self.variances.logits),
                "mse": terms.saturated(error / self.variances.score),
            }
        targets = torch.where(labels < 0, canonical.logits[:inside].argmax(1), labels)
        return {"classification": F.cross_entropy(concept.logits[:inside], targets), "mse": error}

    def reconstruction(self, decoded: Tensor, batch: Batch) -> Tensor:
        """J_norm as printed, of decoded ID maps, or the unit-free error of the mean patch."""
        if self.recipe.unit_free:
            return (
                terms.reconstruction_error(decoded.mean(1), batch.maps.mean(1))
                / self.variances.pooled
            )
        return terms.reconstruction_error(decoded, batch.maps[: len(batch.labels)])

    def _patch_error(self, model: ConceptModel, batch: Batch, inverse: Tensor) -> Tensor:
        """Turns C toward directions from which single patches can be recovered."""
        patches = batch.maps[: batch.real].flatten(0, 1)
        # Stepping by a large prime visits every image and position, without a random draw.
        patches = patches[torch.arange(_RECOVERED_PATCHES) * 7919 % len(patches), None]
        steps = _TRAINING_RECOVERY_STEPS if self.recovers else 0
        _, decoded = model.fixed_part(model.scores(patches), inverse, steps)
        return terms.reconstruction_error(decoded, patches) / self.variances.patch


def _require_finite(found: Mapping[str, Tensor]) -> None:
    for name, value in found.items():
        if not value.isfinite():
            fix = (
                f"Lower lambda.{name}"
                if name in SIGNS.keys() - {"classification"}
                else "Lower the λs"
            )
            raise OodlensError(
                f"The loss term '{name}' is no longer finite ({value.item()}), so training has "
                f"stopped. {fix}, or check that the detector's scores are finite."
            )
