"""All that one `oodlens align` found."""

from dataclasses import dataclass, field
from typing import NamedTuple

from oodlens.align.ablation import Ablation
from oodlens.align.circuits import Circuit
from oodlens.align.directions import Directions
from oodlens.align.dissection import Dissection, Match
from oodlens.align.names import Name
from oodlens.align.tcav import Influence
from oodlens.data.probes.probe import Probe


class Fit(NamedTuple):
    """How well a fitted direction does on held-out images. None if they lack its label."""

    layer: str
    direction: str
    measure: str
    held_out: float | None


@dataclass(frozen=True)
class Naming:
    """For each direction its best labels, best first, and for many a JPEG strip of examples."""

    directions: Directions
    source: str
    tau: float
    best: list[list[Match]]
    pictures: dict[int, bytes]
    dissection: Dissection | None = None

    def names(self, strong: bool = True) -> dict[int, Name]:
        """The best labels that reach τ, or else those that fall short of it."""
        return {
            direction: Name(label, self.source, score)
            for direction, label, score in (own[0] for own in self.best if own)
            if (score >= self.tau) == strong
        }


@dataclass
class Findings:
    """`images` counts the readable images of the probe set."""

    model: str
    probe: Probe | None = None
    images: int = 0
    namings: list[Naming] = field(default_factory=list)
    fitted: list[Directions] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    circuits: list[Circuit] = field(default_factory=list)
    influences: list[Influence] = field(default_factory=list)
    ablations: list[Ablation] = field(default_factory=list)

    @property
    def dissections(self) -> list[Dissection]:
        return [each.dissection for each in self.namings if each.dissection is not None]
