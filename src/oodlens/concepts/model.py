"""The concepts C and the decoder g."""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlens.concepts.recovery import TRAITS, reach, recover, traits
from oodlens.matmul import linear, matmul

_RIDGE = 1e-6
_BLOCK_VALUES = 2**19  # Hidden activations that stay in the processor's cache.


class ConceptModel(nn.Module):
    """v = φC and φ̂ = g(v), patch by patch: maps are [B, P, d] and concept scores [B, P, m].

    g is a two-layer network, plus a fixed part where the model has a `covariance` or `inverse`.
    With `recovery_steps`, that part goes on to recover non-negative features.
    """

    mean: Tensor
    centre: Tensor
    spread: Tensor
    gain: Tensor
    recovery_steps: Tensor
    reach_weights: Tensor
    covariance: Tensor | None
    inverse: Tensor | None

    def __init__(self, concepts: Tensor, hidden: int) -> None:
        super().__init__()
        channels, count = concepts.shape
        self.directions = nn.Parameter(concepts.clone().contiguous())
        self.first = nn.Linear(count, hidden)
        self.second = nn.Linear(hidden, channels)
        self.register_buffer("mean", torch.zeros(channels))
        # The network's input is (v − centre) / spread, and its output is multiplied by gain.
        self.register_buffer("centre", torch.zeros(count))
        self.register_buffer("spread", torch.ones(count))
        self.register_buffer("gain", torch.ones(()))
        self.register_buffer("recovery_steps", torch.zeros((), dtype=torch.int64))
        self.register_buffer("reach_weights", torch.zeros(TRAITS))
        self.register_buffer("covariance", None, persistent=False)
        self.register_buffer("inverse", None)

    @classmethod
    def from_state(cls, state: Mapping[str, Tensor]) -> "ConceptModel":
        model = cls(state["directions"], len(state["first.bias"]))
        model.inverse = state.get("inverse")
        model.load_state_dict(state)
        return model.requires_grad_(False)

    @property
    def concepts(self) -> Tensor:
        """C: unit columns [d, m]."""
        return F.normalize(self.directions, dim=0)

    @property
    def count(self) -> int:
        return self.directions.shape[1]

    def network_parameters(self) -> list[nn.Parameter]:
        return [*self.first.parameters(), *self.second.parameters()]

    def scores(self, maps: Tensor) -> Tensor:
        return matmul(maps, self.concepts)

    def decode(
        self, scores: Tensor, averaged: bool = False, inverse: Tensor | None = None
    ) -> Tensor:
        """g(v). With `averaged`, only its mean patch [B, 1, d], at a fraction of the cost."""
        inverse = self.solve() if inverse is None else inverse
        if inverse is None:
            return self.network(scores, averaged)
        steps = int(self.recovery_steps)
        if steps:
            start, recovered = self.fixed_part(scores, inverse, steps)
            fixed = start.lerp(
                recovered, reach(traits(start, recovered, self.mean), self.reach_weights)
            )
            fixed = fixed.mean(1, keepdim=True) if averaged else fixed
        else:
            fixed = self.linear_part(scores.mean(1, keepdim=True) if averaged else scores, inverse)
        return fixed + self.network(scores, averaged)

    def network(self, scores: Tensor, averaged: bool) -> Tensor:
        weight = self.first.weight / self.spread
        bias = self.first.bias - weight @ self.centre
        if averaged:
            fitting = _BLOCK_VALUES // (scores.shape[1] * len(weight))
            images = max(1, fitting if scores.is_cpu else len(scores))
            sums = [linear(part, weight, bias).relu().sum(1) for part in scores.split(images)]
            hidden = torch.cat(sums)[:, None] / scores.shape[1]
        else:
            hidden = linear(scores, weight, bias).relu()
        return linear(hidden, self.gain * self.second.weight, self.gain * self.second.bias)

    def linear_part(self, scores: Tensor, inverse: Tensor) -> Tensor:
        """μ + (v − μC)·inverse."""
        return linear(scores, inverse.T, self.mean - self.mean @ self.concepts @ inverse)

    def fixed_part(self, scores: Tensor, inverse: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """The linear part, and where `steps` of recovery lead from it."""
        start = self.linear_part(scores, inverse)
        return start, recover(start, scores, self.concepts, inverse, steps) if steps else start

    def solve(self) -> Tensor | None:
        """(CᵀΣC)⁻¹CᵀΣ [m, d], the best linear decoder for the current C."""
        if self.covariance is None:
            return self.inverse
        concepts = self.concepts
        cross = linear(concepts.T, self.covariance)
        gram = (cross @ concepts).double()
        gram = gram + _RIDGE * gram.diag().mean().detach() * torch.eye(len(gram)).to(gram)
        return torch.linalg.inv_ex(gram).inverse.float() @ cross

    @torch.no_grad()
    def frozen(self, kept: Sequence[int]) -> "ConceptModel":
        """A copy with these concepts alone, in which only the network can still learn."""
        state = {name: tensor.clone() for name, tensor in self.state_dict().items()}
        for name in ("directions", "first.weight", "centre", "spread"):
            state[name] = state[name][..., list(kept)].contiguous()
        state["directions"] = F.normalize(state["directions"], dim=0)
        model = ConceptModel.from_state(state).to(self.directions.device)
        model.covariance = self.covariance
        model.inverse, model.covariance = model.solve(), None
        return model


def pooled_scores(scores: Tensor) -> Tensor:
    """ṽ [B, m]: each concept's largest absolute score over the patches."""
    return scores.abs().amax(1)


def distinct_concepts(concepts: Tensor, limit: float = 0.95) -> list[int]:
    """Indices that remain when each concept too close to an earlier kept one is dropped."""
    similar = (concepts.T @ concepts > limit).cpu()
    kept: list[int] = []
    for index in range(len(similar)):
        if not similar[index, kept].any():
            kept.append(index)
    return kept
