"""Split the concept world's change in score, from a class's reference to an image, by concept."""

import torch
from torch import Tensor

from oodlens.detectors.judge import Judge
from oodlens.explain.profiles import Profiles
from oodlens.explain.reading import Reading
from oodlens.explain.shapley import shapley
from oodlens.explain.standin import StandIn, running_sums

PERMUTATIONS = 32
_BLOCK_VALUES = 2**21


@torch.no_grad()
def concept_shares(
    judge: Judge, standin: StandIn, profiles: Profiles, seen: Reading, labels: Tensor
) -> Tensor:
    """Shapley values [N, m] on the CPU. A row sums to the image's change from its reference.

    The stand-in is linear, and g or the head may not be. What it misses of an image enters along
    with the concepts, in proportion to how surprising each one's score is.
    """
    deviations = seen.means - profiles.means[labels]
    starts, start_scores = profiles.summaries[labels], profiles.concept_scores[labels]
    count = deviations.shape[1]
    surprises, loadings = standin.pieces(torch.arange(count), deviations)
    missed = seen.summaries - starts - surprises.T @ loadings
    missed /= surprises.square().sum(0).clamp_min(1e-30)[:, None]
    block = max(1, _BLOCK_VALUES // starts.numel())

    def game(order: Tensor) -> Tensor:
        surprises, loadings = standin.pieces(order, deviations)
        revealed = surprises.square().cumsum(0)
        scores, start = [], starts
        for first in range(0, len(order), block):
            part = slice(first, first + block)
            sums = running_sums(start, surprises[part], loadings[part])
            start = sums[-1].clone()
            sums.addcmul_(revealed[part, :, None], missed)
            scores.append(judge.conclude(sums.flatten(0, 1)).scores.view(len(sums), -1))
        worths = torch.cat(scores)
        if len(order) == count:  # The same value but for rounding, which a step in S can magnify.
            worths[-1] = seen.concept_scores
        return (worths - start_scores).cpu()

    return shapley(game, count, PERMUTATIONS).values.T
