"""The loss terms, as functions of tensors. Equation numbers are those of Choi et al., 2023."""

from collections.abc import Callable

import torch
from torch import Tensor

ALPHA = 0.001
NEIGHBOURS = 10


def smooth_pooled_scores(scores: Tensor) -> Tensor:
    """α·logsumexp(|v| / α) over the patches: [B, P, m] to [B, m]."""
    sizes = scores.abs()
    largest = sizes.detach().amax(1, keepdim=True)
    # The floor changes no digit, and keeps subnormal numbers, which are slow, out of the gradient.
    excess = ((sizes - largest) / ALPHA).clamp_min(-40)
    return largest[:, 0] + ALPHA * excess.exp().sum(1).log()


def coherency(maps: Tensor, scores: Tensor) -> Tensor:
    """The mean cosine between each concept and its K nearest patches."""
    cosines = (scores / maps.norm(dim=2, keepdim=True).clamp_min(1e-12)).flatten(0, 1)
    return cosines.T.contiguous().topk(min(NEIGHBOURS, len(cosines)), sorted=False).values.mean()


def redundancy(concepts: Tensor) -> Tensor:
    """The mean of CᵀC − I."""
    return _overlaps(concepts).mean()


def crowding(concepts: Tensor) -> Tensor:
    """Redundancy that spares related concepts: the mean over i of Σⱼ max(0, cos − 0.5)²."""
    return (_overlaps(concepts) - 0.5).relu().square().sum(1).mean()


def score_error(concept_scores: Tensor, scores: Tensor, inside: int) -> Tensor:
    """J_mse, eq. 6: the mean over the first `inside` images plus the mean over the others."""
    errors = (concept_scores - scores).square()
    return errors[:inside].sum() / max(inside, 1) + errors[inside:].sum() / max(
        len(errors) - inside, 1
    )


def saturated(error: Tensor, knee: float = 0.01) -> Tensor:
    """The error while it is small, and then its logarithm, so that it never swamps the others."""
    return knee * torch.log1p(error / knee)


def reconstruction_error(decoded: Tensor, maps: Tensor) -> Tensor:
    """J_norm: E‖φ − φ̂‖², the norm taken over all but the first dimension."""
    return torch.nn.functional.mse_loss(decoded, maps, reduction="sum") / len(maps)


def fisher_ratio(pooled: Tensor, accepted: Tensor) -> Tensor:
    """J_sep = Δμᵀ S_w⁻¹ Δμ, eqs. 3 and 4. A singular S_w is inverted on its range."""
    gap, scatter = _gap_and_scatter(pooled, accepted)
    return gap @ torch.linalg.pinv(scatter, rtol=1e-10, hermitian=True) @ gap


def log_separability(pooled: Tensor, accepted: Tensor) -> Tensor:
    """The mean of the logarithms of a shrunk Fisher ratio and of the mean squared effect size."""
    gap, scatter = _gap_and_scatter(pooled, accepted)
    within = scatter / len(pooled)
    variances = within.diag() + 1e-6 * within.diag().mean() + 1e-30
    shrunk = 0.7 * within + 0.3 * variances.diag()
    fisher = gap @ torch.linalg.solve_ex(shrunk, gap).result
    return ((fisher + 1e-9).log() + ((gap.square() / variances).mean() + 1e-9).log()) / 2


def separability(
    form: Callable[[Tensor, Tensor], Tensor], pooled: Tensor, accepted: Tensor, groups: Tensor
) -> Tensor:
    """The mean of `form` over the groups with two accepted and two rejected images, or else 0.

    One group gives the global form, and predicted classes as groups give eq. 13.
    """
    values = []
    for group in groups.unique():
        members = groups == group
        if 2 <= int(accepted[members].sum()) <= int(members.sum()) - 2:
            values.append(form(pooled[members].double(), accepted[members]))
    return torch.stack(values).mean() if values else 0 * pooled.sum()


def _overlaps(concepts: Tensor) -> Tensor:
    return concepts.T @ concepts - torch.eye(concepts.shape[1]).to(concepts)


def _gap_and_scatter(pooled: Tensor, accepted: Tensor) -> tuple[Tensor, Tensor]:
    means = torch.stack([pooled[~accepted].mean(0), pooled[accepted].mean(0)])
    centred = pooled - means[accepted.long()]
    return means[1] - means[0], centred.T @ centred
