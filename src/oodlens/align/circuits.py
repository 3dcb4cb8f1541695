"""Circuits: matches in successive layers that hang together through related labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

from scipy.cluster.hierarchy import DisjointSet

from oodlens.align.dissection import Match
from oodlens.align.ontology import Ontology
from oodlens.align.settings import Matching

Node = tuple[str, str]  # A layer and a label. All its matches have the same links.


@dataclass(frozen=True)
class Circuit:
    """`labels` is its part of the ontology, and `title` the label that covers most of it."""

    title: str
    matches: Mapping[Node, Sequence[Match]]
    links: Sequence[tuple[Node, Node]]
    labels: frozenset[str]

    @property
    def members(self) -> dict[str, list[int]]:
        """The directions in each layer."""
        found: dict[str, set[int]] = {}
        for (layer, _), matches in self.matches.items():
            found.setdefault(layer, set()).update(match.direction for match in matches)
        return {layer: sorted(directions) for layer, directions in found.items()}

    @property
    def strength(self) -> float:
        """The sum of its directions' best scores."""
        best: dict[tuple[str, int], float] = {}
        for (layer, _), matches in self.matches.items():
            for direction, _, score in matches:
                best[layer, direction] = max(score, best.get((layer, direction), 0))
        return sum(best.values())


def find_circuits(
    matches: Mapping[str, Sequence[Match]], ontology: Ontology, matching: Matching
) -> list[Circuit]:
    """From Ψ_τ of each layer, in the layers' order. The strongest circuit comes first."""
    nodes: dict[Node, list[Match]] = {}
    for layer, own in matches.items():
        for match in own:
            nodes.setdefault((layer, match.label), []).append(match)
    by_layer = [[node for node in nodes if node[0] == layer] for layer in matches]
    links = [
        (early, late)
        for first, second in pairwise(by_layer)
        for early, late in product(first, second)
        if ontology.related(early[1], late[1], matching.similarity, matching.broadest)
    ]
    groups = DisjointSet(nodes)
    for link in links:
        groups.merge(*link)
    circuits = [
        _circuit({n: nodes[n] for n in nodes if n in group}, links, ontology, matching.broadest)
        for group in groups.subsets()
        if len(group) > 1
    ]
    return sorted(circuits, key=lambda circuit: -circuit.strength)


def _circuit(
    matches: dict[Node, list[Match]],
    links: list[tuple[Node, Node]],
    ontology: Ontology,
    broadest: int,
) -> Circuit:
    own = {label for _, label in matches}
    joins = {ontology.shared(first, second, broadest) for first, second in combinations(own, 2)}
    labels = frozenset(own | {label for label in joins if label is not None})

    def covered(top: str) -> int:
        return sum(
            len(each) for (_, label), each in matches.items() if top in ontology.above[label]
        )

    title = max((label for label in ontology.labels if label in labels), key=covered)
    return Circuit(title, matches, [link for link in links if link[0] in matches], labels)
