"""Which concepts matter for each class: Shapley values over the completeness scores (eq. 9)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from oodlens.detectors.judge import Judge
from oodlens.explain.reading import Reading
from oodlens.explain.shapley import shapley
from oodlens.explain.standin import StandIn, running_sums

FEWEST_IMAGES = 3  # ID and OOD images that a class needs for an AUROC of its own.
PERMUTATIONS = 64
_BLOCK_VALUES = 2**21
_WORK = 2**31  # Summary values to go through, beyond which permutations are cut.


@dataclass(frozen=True)
class Importance:
    """Values and standard errors [L + 1, m]; the last row is over all classes.

    A row is NaN where its completeness is undefined on the validation images.
    """

    detection: Tensor
    detection_error: Tensor
    classification: Tensor
    classification_error: Tensor

    def is_global(self, label: int) -> bool:
        """Whether the class drew too few images, and so takes the global ranking."""
        return bool(self.detection[label].isnan().any())

    def ranking(self, label: int = -1) -> list[int]:
        """Concepts from the most to the least important for detection."""
        row = self.detection[-1 if self.is_global(label) else label]
        return row.nan_to_num().argsort(descending=True, stable=True).tolist()


class CompletenessGame:
    """Worths [k, 2, L + 1]: detection and classification completeness of each prefix.

    The first `len(labels)` images are ID. The full model fixes which class an image belongs to.
    """

    def __init__(
        self, judge: Judge, standin: StandIn, seen: Reading, labels: Tensor, classes: int
    ) -> None:
        self.judge = judge
        self.standin = standin
        self.deviations = seen.means - standin.mean
        self.labels = labels.to(judge.device)
        self.classes = classes
        inside = len(labels)
        everyone = torch.arange(len(seen.scores), device=judge.device)
        self.groups = {classes: (everyone[:inside], everyone[inside:])}
        for label in seen.concept_predicted.unique().tolist():
            members = everyone[seen.concept_predicted == label]
            group = members[members < inside], members[members >= inside]
            if min(map(len, group)) >= FEWEST_IMAGES:
                self.groups[label] = group
        auroc = float(_aurocs(seen.scores[None, :inside], seen.scores[None, inside:]))
        accuracy = float((seen.predicted[:inside] == self.labels).double().mean())
        margins = torch.tensor([auroc - 0.5, accuracy - 1 / classes], dtype=torch.float64)
        self.margins = margins.where(margins > 0, torch.nan)[:, None]

    @torch.no_grad()
    def __call__(self, order: Tensor) -> Tensor:
        surprises, loadings = self.standin.pieces(order, self.deviations)
        scores, predicted = [], []
        start = self.standin.summary_mean
        block = max(1, _BLOCK_VALUES // (surprises.shape[1] * loadings.shape[1]))
        for part in zip(surprises.split(block), loadings.split(block), strict=True):
            sums = running_sums(start, *part)
            judged, start = self.judge.conclude(sums.flatten(0, 1)), sums[-1]
            scores.append(judged.scores.view(len(sums), -1))
            predicted.append(judged.logits.argmax(1).view(len(sums), -1))
        return self.worths(torch.cat(scores), torch.cat(predicted))

    def worths(self, scores: Tensor, predicted: Tensor) -> Tensor:
        """From the scores and predicted classes [k, N] of k concept worlds."""
        detection = scores.new_full((len(scores), self.classes + 1), torch.nan)
        for label, (inside, outside) in self.groups.items():
            detection[:, label] = _aurocs(scores[:, inside], scores[:, outside]) - 0.5
        right = (predicted[:, : len(self.labels)] == self.labels).double()
        members = (self.labels[:, None] == torch.arange(self.classes).to(self.labels)).double()
        accuracies = torch.cat([right @ members / members.sum(0), right.mean(1, keepdim=True)], 1)
        return torch.stack([detection, accuracies - 1 / self.classes], 1).cpu() / self.margins


def measure_importance(game: CompletenessGame) -> Importance:
    images, count = game.deviations.shape
    affordable = _WORK // (images * count * len(game.standin.summary_mean))
    values, errors = shapley(game, count, max(16, min(PERMUTATIONS, affordable)))
    values, errors = values.permute(1, 2, 0), errors.permute(1, 2, 0)
    return Importance(values[0], errors[0], values[1], errors[1])


def _aurocs(inside: Tensor, outside: Tensor) -> Tensor:
    """One per row; ties count half."""
    ordered, inside = outside.sort(1).values, inside.contiguous()
    wins = torch.searchsorted(ordered, inside) + torch.searchsorted(ordered, inside, right=True)
    return wins.sum(1).double() / (2 * inside.shape[1] * outside.shape[1])
