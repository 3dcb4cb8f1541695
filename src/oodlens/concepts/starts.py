"""Where C starts. Held fixed, the same directions are the controls.

Each returns columns [d, m]. Random numbers come from torch's global stream.
"""

import warnings
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlens.concepts.model import ConceptModel
from oodlens.concepts.recipe import Recipe
from oodlens.concepts.statistics import PatchStatistics
from oodlens.matmul import linear


def uniform(statistics: PatchStatistics, count: int) -> Tensor:
    return torch.rand(len(statistics.mean), count) - 0.5


def random(statistics: PatchStatistics, count: int) -> Tensor:
    return F.normalize(torch.randn(len(statistics.mean), count), dim=0)


def kmeans(statistics: PatchStatistics, count: int) -> Tensor:
    """Spherical k-means: centres of unit length, and the cosine as similarity."""
    patches = F.normalize(statistics.patches.cpu())  # CUDA sums in no fixed order.
    centres = patches[torch.randperm(max(count, len(patches)))[:count] % len(patches)]
    for _ in range(15):
        nearest = linear(patches, centres).argmax(1)
        # A centre without members stays where it is.
        centres = F.normalize((1e-6 * centres).index_add_(0, nearest, patches))
    return centres.T


def pca(statistics: PatchStatistics, count: int) -> Tensor:
    axes = torch.linalg.eigh(statistics.patch_covariance.double())[1].flip(1)[:, :count].float()
    skew = ((statistics.patches - statistics.mean) @ axes).pow(3).sum(0)
    return axes * torch.where(skew < 0, -1, 1)  # Each points to its longer tail.


def nmf(statistics: PatchStatistics, count: int) -> Tensor:
    """Non-negative matrix factorisation of the patches' positive part."""
    from sklearn.decomposition import NMF  # Slow to import, and needed by this control alone.
    from sklearn.exceptions import ConvergenceWarning

    patches = statistics.patches[::2].clamp_min(0).cpu().numpy()
    seed = int(torch.randint(2**31, ()))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        factors = NMF(count, max_iter=100, random_state=seed).fit(patches).components_
    return F.normalize(torch.from_numpy(factors).T + 1e-12, dim=0)


STARTS: dict[str, Callable[[PatchStatistics, int], Tensor]] = {
    start.__name__: start for start in (uniform, random, kmeans, pca, nmf)
}


def initial_model(
    statistics: PatchStatistics, recipe: Recipe, count: int, source: str
) -> ConceptModel:
    """The untrained model, on the CPU. C can learn only if `source` is "learned"."""
    learned = source == "learned"
    concepts = STARTS[recipe.start if learned else source](statistics, count)
    model = ConceptModel(concepts.cpu(), recipe.hidden_units)
    model.directions.requires_grad_(learned)
    if recipe.linear_part:
        unit, patches = model.concepts.detach(), statistics.patch_covariance.cpu()
        model.mean = statistics.mean.cpu()
        model.covariance = statistics.covariance.cpu()
        model.centre = model.mean @ unit
        model.gain = patches.diag().mean().sqrt()
        model.spread = (unit * (patches @ unit)).sum(0).clamp_min(1e-4 * model.gain**2).sqrt()
        for parameter in model.second.parameters():
            torch.nn.init.zeros_(parameter)
    return model
