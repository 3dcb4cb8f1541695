"""Why one image was accepted or rejected."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oodlens.align.names import Name

LEADING = 3
_WEAK, _STRONG = 0.8, 1.25  # Of a concept's usual strength.


@dataclass(frozen=True)
class Explanation:
    """The image is set against the class `against`, which is `predicted` unless one was chosen.

    The dictionaries are keyed by concept. `contributions` and `residual` sum to
    `score - typical_score`. `strengths` are pooled scores, and `usual_strengths` the profile's.
    `important` are the concepts that matter most for detection in the class, and `characteristic`
    those that it shows more than the other classes do. `heat_maps` hold the `leading` concepts'
    signed scores [rows, columns] over the part of the image that the model sees.
    """

    path: str
    predicted: str
    against: str
    verdict: str
    score: float
    threshold: float
    typical_score: float
    concept_world_score: float
    concept_world_verdict: str
    contributions: dict[int, float] = field(repr=False)
    residual: float
    strengths: dict[int, float] = field(repr=False)
    usual_strengths: dict[int, float] = field(repr=False)
    names: Mapping[int, Name] = field(default_factory=dict, repr=False)
    important: list[int] = field(default_factory=list, repr=False)
    characteristic: list[int] = field(default_factory=list, repr=False)
    heat_maps: dict[int, NDArray[np.float32]] = field(
        default_factory=dict, repr=False, compare=False
    )

    @property
    def blamed(self) -> list[int]:
        """The concepts that lower the score, the worst first."""
        lowering = [concept for concept, share in self.contributions.items() if share < 0]
        return sorted(lowering, key=self.contributions.__getitem__)

    @property
    def credited(self) -> list[int]:
        """The concepts that raise the score, the best first."""
        raising = [concept for concept, share in self.contributions.items() if share > 0]
        return sorted(raising, key=self.contributions.__getitem__, reverse=True)

    @property
    def missing(self) -> list[int]:
        """Blamed concepts that are weaker than is usual for the class."""
        return [each for each in self.blamed if self.state(each) == "missing"][:LEADING]

    @property
    def unusually_strong(self) -> list[int]:
        """What the image has instead: blamed concepts above their usual strength, or else any."""
        excess = {k: v - self.usual_strengths[k] for k, v in self.strengths.items()}
        ranked = [*self.blamed[:10], *sorted(excess, key=excess.__getitem__, reverse=True)]
        return [k for k in dict.fromkeys(ranked) if self.state(k) == "strong"][:LEADING]

    @property
    def shared(self) -> list[int]:
        """Characteristic concepts of the class that the image shows too."""
        return [k for k in self.characteristic if self.state(k) != "missing"][:LEADING]

    @property
    def cause(self) -> int | None:
        """The concept that best accounts for the verdict, which the sentence names first."""
        if self.doubt:
            return None
        if self.verdict == "OOD" or self.against != self.predicted:
            return next(iter(self._culprits()), None)
        lifting = self.credited[:LEADING] if self.score >= self.typical_score else []
        strong = [k for k in lifting if self.relative_strength(k) >= 1]
        closest = max(self.characteristic or self.strengths, key=self.relative_strength)
        return [*strong, *self.shared, closest][0]

    @property
    def leading(self) -> list[int]:
        """The concepts worth looking at, the cause first."""
        first = [] if self.cause is None else [self.cause]
        rest = [*self.blamed[:LEADING], *self.missing, *self.unusually_strong, *self.shared]
        return list(dict.fromkeys(first + rest))

    @property
    def doubt(self) -> str | None:
        """Why the concepts do not explain this image, if they do not."""
        noticeable = 0.1 * abs(self.typical_score - self.threshold)
        if self.verdict != self.concept_world_verdict:
            close = abs(self.score - self.threshold) < noticeable
            return f"{'it is borderline, and ' if close else ''}they lead to the opposite verdict"
        # Close to the typical score there is little to explain, and any residual looks large.
        if abs(self.residual) > max(
            abs(self.score - self.typical_score - self.residual), noticeable
        ):
            return "most of its distance from the typical score lies outside them"
        return None

    @property
    def sentence(self) -> str:
        opening = (
            f"{'Accepted' if self.verdict == 'ID' else 'Rejected'}: predicted {self.predicted}"
        )
        if self.doubt:
            return f"{opening}. The concepts do not explain this image: {self.doubt}."
        if self.against != self.predicted:
            return f"{opening}. {self.comparison}"
        if self.verdict == "OOD":
            return f"{opening}, but {self._reasons() or 'no single concept stands out'}."
        assert self.cause is not None
        parts = [opening, f"with {self._strength(self.cause, 'at')}"]
        absent = [k for k in self.missing if k != self.cause]
        if absent and self.score - self.threshold < (self.typical_score - self.threshold) / 2:
            parts.append(f"although {self.title(absent[0])} is at {self._percent(absent[0])}")
        return f"{', '.join(parts)}."

    @property
    def comparison(self) -> str:
        """How the image differs from the class `against`, as a sentence."""
        reasons = f"the concepts do not explain it: {self.doubt}" if self.doubt else self._reasons()
        return f"Set against {self.against}, {reasons or 'no concept stands out'}."

    def relative_strength(self, concept: int) -> float:
        return self.strengths[concept] / max(self.usual_strengths[concept], 1e-12)

    def state(self, concept: int) -> str:
        """Whether the concept is "missing", "usual" or "strong" for the class."""
        ratio = self.relative_strength(concept)
        return "missing" if ratio < _WEAK else "strong" if ratio > _STRONG else "usual"

    def title(self, concept: int) -> str:
        return concept_title(concept, self.names)

    def to_json(self) -> dict[str, Any]:
        """All but the heat maps."""
        derived = ("sentence", "cause", "missing", "unusually_strong")
        content = {name: value for name, value in vars(self).items() if name != "heat_maps"}
        content |= {name: getattr(self, name) for name in derived}
        names = {concept: asdict(name) for concept, name in self.names.items()}
        return content | {"names": names, "explained": not self.doubt}

    def _culprits(self) -> list[int]:
        """The most blamed concept that is missing, and that is strong instead, the worse first."""
        leading = [k for k in self.missing[:1] + self.unusually_strong[:1] if k in self.blamed[:10]]
        return sorted(leading, key=self.contributions.__getitem__) or self.blamed[:1]

    def _reasons(self) -> str:
        culprits = self._culprits()
        if culprits and self.state(concept := culprits[0]) == "usual":
            strength = f"{self._percent(concept)} of its usual strength"
            return f"{self.title(concept)} lowers the score most, though at {strength}"
        first = (self._strength(concept, "is at") for concept in culprits[:1])
        return " and ".join(
            [*first, *(f"{self.title(k)} at {self._percent(k)}" for k in culprits[1:])]
        )

    def _percent(self, concept: int) -> str:
        return f"{min(self.relative_strength(concept), 999):.0%}"

    def _strength(self, concept: int, verb: str) -> str:
        return f"{self.title(concept)} {verb} {self._percent(concept)} of its usual strength"


def concept_title(concept: int, names: Mapping[int, Name]) -> str:
    return (
        f"{names[concept].text} (concept {concept})" if concept in names else f"concept {concept}"
    )


def verdict(score: float, threshold: float) -> str:
    return "ID" if score >= threshold else "OOD"
