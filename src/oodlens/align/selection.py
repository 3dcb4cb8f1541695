"""The directions that a user asks to ablate."""

from collections.abc import Sequence

from oodlens.align.circuits import Circuit
from oodlens.align.directions import Directions
from oodlens.align.findings import Naming
from oodlens.data.imageset import shortlist
from oodlens.data.probes.probe import label_key
from oodlens.errors import OodlensError

_USUAL_CIRCUITS = 3


def listed(selectors: Sequence[str], sets: Sequence[Directions]) -> list[Directions]:
    """A selector is [LAYER:]NAME, or [LAYER:]NUMBER for the first set that fits."""
    chosen: dict[Directions, list[int]] = {}
    for selector in selectors:
        layer, _, name = selector.partition(":")
        if layer not in {each.layer for each in sets}:
            layer, name = "", selector
        # With a layer in front, a bare number means a unit rather than a concept.
        candidates = [each for each in sets if layer in ("", each.layer)]
        candidates.sort(key=lambda each: bool(layer) and each.kind != "unit")
        if name.isdecimal() and candidates:
            name = f"{candidates[0].kind} {int(name)}"
        found = [
            (each, at)
            for each in candidates
            for at, own in enumerate(each.names)
            if label_key(own) == label_key(name)
        ]
        if len(found) != 1:
            problem = "is in several layers" if found else "is no direction"
            ranges = [f"{e.layer}:{e.names[0]} to {e.names[-1]}" for e in sets]
            raise OodlensError(
                f"ablation.directions: '{selector}' {problem}. There are {shortlist(ranges)}."
            )
        chosen.setdefault(found[0][0], []).append(found[0][1])
    return [each.subset(indices) for each, indices in chosen.items()]


def named(label: str, namings: Sequence[Naming]) -> list[Directions]:
    """The directions that have this label as their name."""
    found = [
        each.directions.subset([at for at, name in each.names().items() if name.text == label])
        for each in namings
    ]
    return [each for each in found if len(each)]


def of_circuits(
    numbers: Sequence[int] | None, circuits: Sequence[Circuit], units: Sequence[Directions]
) -> dict[str, list[Directions]]:
    """Circuits are numbered from 1, the strongest."""
    if numbers is None:
        numbers = range(1, min(_USUAL_CIRCUITS, len(circuits)) + 1)
    if numbers and max(numbers) > len(circuits):
        raise OodlensError(
            f"ablation.circuits asks for circuit {max(numbers)}, but {len(circuits)} were found. "
            "Choose among those, or lower tau to find more."
        )
    by_layer = {each.layer: each for each in units}
    return {
        f"circuit {number} ({circuits[number - 1].title})": [
            by_layer[layer].subset(own) for layer, own in circuits[number - 1].members.items()
        ]
        for number in numbers
    }
