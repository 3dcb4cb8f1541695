"""Why one image was accepted or rejected."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

LEADING = 3
_WEAK, _STRONG = 0.8, 1.25  # Of a concept's usual strength.


@dataclass(frozen=True)
class Explanation:
    """The image is set against the class `against`, which is `predicted` unless one was chosen.

    The dictionaries are keyed by concept. `contributions` and `residual` sum to
    `score - typical_score`. `strengths` are pooled scores, and `usual_strengths` the profile's.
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
    names: Mapping[int, str] = field(default_factory=dict, repr=False)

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
        return [each for each in self.blamed if self.relative_strength(each) < _WEAK][:LEADING]

    @property
    def unusually_strong(self) -> list[int]:
        """What the image has instead: blamed concepts above their usual strength, or else any."""
        excess = {k: v - self.usual_strengths[k] for k, v in self.strengths.items()}
        ranked = [*self.blamed[:10], *sorted(excess, key=excess.__getitem__, reverse=True)]
        return [k for k in dict.fromkeys(ranked) if self.relative_strength(k) > _STRONG][:LEADING]

    @property
    def doubt(self) -> str | None:
        """Why the concepts do not explain this image, if they do not."""
        if self.verdict != self.concept_world_verdict:
            return "they lead to the opposite verdict"
        # Close to the typical score there is little to explain, and any residual looks large.
        noticeable = 0.1 * abs(self.typical_score - self.threshold)
        if abs(self.residual) > max(abs(sum(self.contributions.values())), noticeable):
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
            reasons = self._reasons() or "no concept stands out"
            return f"{opening}. Set against {self.against}, {reasons}."
        if self.verdict == "OOD":
            return f"{opening}, but {self._reasons() or 'no single concept stands out'}."
        if self.score >= self.typical_score and self.credited:
            return f"{opening}, with {self._strength(self.credited[0], 'at')}."
        # The concept that the class shows most, among those that the image shows too.
        present = [k for k in self.strengths if self.relative_strength(k) >= _WEAK]
        parts = [opening]
        if present:
            leading = max(present, key=self.usual_strengths.__getitem__)
            parts.append(f"with {self._strength(leading, 'at')}")
        if self.missing and self.score - self.threshold < (self.typical_score - self.threshold) / 2:
            parts.append(f"although {self._strength(self.missing[0], 'is at')}")
        return f"{', '.join(parts)}."

    def relative_strength(self, concept: int) -> float:
        return self.strengths[concept] / max(self.usual_strengths[concept], 1e-12)

    def title(self, concept: int) -> str:
        return concept_title(concept, self.names)

    def to_json(self) -> dict[str, Any]:
        derived = ("sentence", "missing", "unusually_strong")
        extra = {name: getattr(self, name) for name in derived} | {"explained": not self.doubt}
        return asdict(self) | extra

    def _reasons(self) -> str:
        """The most blamed concept that is missing, and that is strong instead, the worse first."""
        leading = [
            *self.missing[:1],
            *(k for k in self.unusually_strong[:1] if k in self.blamed[:10]),
        ]
        chosen = sorted(leading, key=self.contributions.__getitem__) or self.blamed[:1]
        return " and ".join(self._strength(concept, "is at") for concept in chosen)

    def _strength(self, concept: int, verb: str) -> str:
        ratio = self.relative_strength(concept)
        amount = f"{ratio:.0%} of" if ratio < 2 else f"{min(ratio, 999):.1f} times"
        return f"{self.title(concept)} {verb} {amount} its usual strength"


def concept_title(concept: int, names: Mapping[int, str]) -> str:
    return f"{names[concept]} (concept {concept})" if concept in names else f"concept {concept}"


def verdict(score: float, threshold: float) -> str:
    return "ID" if score >= threshold else "OOD"
