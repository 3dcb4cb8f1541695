"""Everything that a run needs in order to explain a feature map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from oodlens.align.names import Name
from oodlens.concepts.worlds import Worlds
from oodlens.explain.explanation import Explanation, verdict
from oodlens.explain.importance import CompletenessGame, Importance, measure_importance
from oodlens.explain.profiles import Profiles, measure_profiles
from oodlens.explain.reading import Reading, read
from oodlens.explain.shares import concept_shares
from oodlens.explain.standin import StandIn
from oodlens.features.splits import FeatureSplits
from oodlens.metrics.observations import Thresholds

_MOST_IMAGES = 2000  # Of each kind, for the stand-in and for importance.
_AT_A_TIME = 256
_IMPORTANT = 5


@dataclass(frozen=True)
class Explainer:
    worlds: Worlds
    classes: tuple[str, ...]
    thresholds: Thresholds
    standin: StandIn
    profiles: Profiles
    importance: Importance

    def explain(
        self,
        seen: Reading,
        paths: Sequence[str],
        against: Tensor | None = None,
        names: Mapping[int, Name] | None = None,
    ) -> list[Explanation]:
        """`against` [N] holds the class to set each image against, by default the predicted."""
        labels = seen.predicted if against is None else against.to(seen.predicted)
        shares = self.shares(seen, labels)
        beyond_others = self.profiles.pooled / self.profiles.pooled.mean(0).clamp_min(1e-12)
        characteristic = beyond_others.argsort(dim=1, descending=True, stable=True)[:, :_IMPORTANT]
        explanations = []
        for row, (path, label) in enumerate(zip(paths, labels.tolist(), strict=True)):
            score, concept_score = float(seen.scores[row]), float(seen.concept_scores[row])
            typical = float(self.profiles.typical_scores[label])
            explanation = Explanation(
                path=path,
                predicted=self.classes[int(seen.predicted[row])],
                against=self.classes[label],
                verdict=verdict(score, self.thresholds.canonical),
                score=score,
                threshold=self.thresholds.canonical,
                typical_score=typical,
                concept_world_score=concept_score,
                concept_world_verdict=verdict(concept_score, self.thresholds.concept_world),
                contributions=dict(enumerate(shares[row].tolist())),
                residual=score - typical - float(shares[row].sum()),
                strengths=dict(enumerate(seen.pooled[row].tolist())),
                usual_strengths=dict(enumerate(self.profiles.pooled[label].tolist())),
                names=names or {},
                important=self.importance.ranking(label)[:_IMPORTANT],
                characteristic=characteristic[label].tolist(),
            )
            explanations.append(explanation)
        return explanations

    def shares(self, seen: Reading, labels: Tensor) -> Tensor:
        """Each concept's signed share [N, m] of the change from the labels' references."""
        parts = [torch.empty(0, self.worlds.model.count, dtype=torch.float64)]
        for start in range(0, len(labels), _AT_A_TIME):
            rows = slice(start, start + _AT_A_TIME)
            arguments = self.standin, self.profiles, seen.rows(rows), labels[rows]
            parts.append(concept_shares(self.worlds.judge, *arguments))
        return torch.cat(parts)


def fit_explainer(
    worlds: Worlds, splits: FeatureSplits, classes: Sequence[str], thresholds: Thresholds
) -> Explainer:
    """Profiles and the stand-in come from training images, importance from validation images."""
    standin = fit_standin(worlds, splits)
    profiles = measure_profiles(worlds, splits.train, thresholds.canonical, len(classes))
    importance = measure_importance(validation_game(worlds, standin, splits, len(classes)))
    return Explainer(worlds, tuple(classes), thresholds, standin, profiles, importance)


def fit_standin(worlds: Worlds, splits: FeatureSplits) -> StandIn:
    sets = splits.train.sample(_most(worlds)), splits.aux_train.sample(_most(worlds))
    seen = read(worlds, (maps for each in sets for maps in each.batches()))
    return StandIn.fit(seen.means, seen.summaries)


def validation_game(
    worlds: Worlds, standin: StandIn, splits: FeatureSplits, classes: int
) -> CompletenessGame:
    inside, outside = splits.val.sample(_most(worlds)), splits.aux_val.sample(_most(worlds))
    seen = read(worlds, (maps for each in (inside, outside) for maps in each.batches()))
    return CompletenessGame(worlds.judge, standin, seen, inside.labels, classes)


def _most(worlds: Worlds) -> int:
    """Summaries are whole maps for a detector that reads patches, and must still fit in memory."""
    width = worlds.judge.summarise(worlds.judge.example).shape[1]
    return min(_MOST_IMAGES, max(100, 2**24 // width))
