"""Choose the test images that a report shows, and explain them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from oodlens.data.reading import UnreadableImage
from oodlens.explain.explanation import Explanation
from oodlens.features.splits import FeatureSplits
from oodlens.metrics.observations import Observations
from oodlens.pipeline.explain import explain_maps
from oodlens.pipeline.results import Results
from oodlens.pipeline.run import StoredRun
from oodlens.report.content import Case, Group, Mistakes, abridged
from oodlens.report.page import jpeg

log = logging.getLogger(__name__)

MOST_MISTAKES = 200  # Of each kind.
_PICTURED_GROUPS, _PER_GROUP = 12, 3
_BATCH_VALUES = 2**22

Mask = NDArray[np.bool_]


class Casebook:
    """All test images in one numbering, the ID ones first. Each is explained at most once."""

    def __init__(self, run: StoredRun, splits: FeatureSplits, results: Results) -> None:
        self.run = run
        sets = zip(results.seen, (splits.test, *splits.ood), strict=True)
        self.places = [(name, each, index) for name, each in sets for index in range(len(each))]
        self.seen = Observations.join(list(results.seen.values()))
        self.accepted = self.seen.scores.astype(np.float64) >= run.explainer.thresholds.canonical
        self.batch_size = max(
            1, min(64, _BATCH_VALUES // int(np.prod(splits.test.store.shape[1:])))
        )
        self._explained: dict[int, Explanation] = {}

    def sample(self, chosen: Mask, most: int) -> list[int]:
        return sorted(np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:most].tolist())

    def middling(self, chosen: Mask) -> int | None:
        """The image with the median score, so that an example is no lucky pick."""
        rows = np.flatnonzero(chosen)
        return int(rows[self.seen.scores[rows].argsort()[len(rows) // 2]]) if len(rows) else None

    def batches(self, rows: Sequence[int]) -> Iterator[tuple[list[int], Tensor]]:
        for start in range(0, len(rows), self.batch_size):
            part = list(rows[start : start + self.batch_size])
            places = (self.places[row] for row in part)
            yield part, torch.cat([features.take([index]) for _, features, index in places])

    def explanations(self, rows: Sequence[int]) -> list[Explanation]:
        self._explained |= self._explain([row for row in rows if row not in self._explained])
        return [self._explained[row] for row in rows]

    def cases(self, rows: Sequence[int], side: int = 176) -> dict[int, Case]:
        labels, predicted = self.seen.labels, self.seen.predicted
        truths = self._explain([r for r in rows if labels[r] not in (-1, predicted[r])], True)
        return {
            row: Case(each, self._picture(row, side), self.places[row][0], truths.get(row))
            for row, each in zip(rows, self.explanations(rows), strict=True)
        }

    def mistakes(self, inside: bool) -> Mistakes:
        """ID images that were rejected, or else OOD images that were accepted."""
        among = self.seen.inside == inside
        wrong = among & (self.accepted != inside)
        rows = self.sample(wrong, MOST_MISTAKES)
        members = defaultdict(list)
        for row, explanation in zip(rows, self.explanations(rows), strict=True):
            members[_cause(explanation)].append(row)
        ranked = sorted(members.items(), key=lambda item: -len(item[1]))
        # Spread over the group, whose rows are in the order of their sets and classes.
        shown = {
            cause: own[:: max(1, len(own) // _PER_GROUP)][:_PER_GROUP]
            for cause, own in ranked[:_PICTURED_GROUPS]
        }
        cases = self.cases([row for own in shown.values() for row in own])
        groups = [
            Group(
                *cause,
                count=len(own),
                classes=dict(Counter(self._explained[row].predicted for row in own).most_common()),
                sets=dict(Counter(self.places[row][0] for row in own).most_common()),
                cases=[cases[row] for row in shown.get(cause, [])],
            )
            for cause, own in ranked
        ]
        return Mistakes(int(wrong.sum()), int(among.sum()), groups)

    def _explain(self, rows: Sequence[int], against_truth: bool = False) -> dict[int, Explanation]:
        found: dict[int, Explanation] = {}
        for part, maps in self.batches(rows):
            paths = [each.images.paths[at] for _, each, at in (self.places[row] for row in part)]
            labels = torch.from_numpy(self.seen.labels[part]) if against_truth else None
            explanations, _ = explain_maps(self.run, maps, paths, labels)
            found |= zip(part, map(abridged, explanations), strict=True)
        return found

    def _picture(self, row: int, side: int) -> bytes | None:
        _, features, index = self.places[row]
        try:
            image = features.images.image(index, at_least=256)
        except UnreadableImage as error:
            log.warning("Left out a picture: %s", error)
            return None
        return jpeg(self.run.classifier.preprocessing.crop(image), side)


def _cause(explanation: Explanation) -> tuple[int | None, str]:
    if (concept := explanation.cause) is None:
        return None, "unexplained"
    return concept, "present" if explanation.verdict == "ID" else explanation.state(concept)
