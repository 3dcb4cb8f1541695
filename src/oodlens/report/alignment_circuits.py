"""Where a circuit's parts go in its drawing: a row for each label, and a column for each layer."""

from typing import Any

from oodlens.align.circuits import Circuit, Node
from oodlens.align.ontology import Ontology

_ROW, _INDENT, _COLUMN, _LETTER = 30, 16, 92, 7.2
_LONGEST = 28


def drawing(circuit: Circuit, ontology: Ontology) -> dict[str, Any]:
    """The labels as an indented tree, in which one with two parents hangs from both."""
    parents = {}
    for label in circuit.labels:
        above = (ontology.above[label] & circuit.labels) - {label}
        parents[label] = above - {far for near in above for far in ontology.above[near] - {near}}
    places: dict[str, tuple[int, int]] = {}

    def place(label: str, depth: int) -> None:
        places[label] = 6 + depth * _INDENT, round((len(places) + 1.3) * _ROW)
        for child in sorted(circuit.labels):
            if label in parents[child] and child not in places and parents[child] <= places.keys():
                place(child, depth + 1)

    for root in sorted(label for label in circuit.labels if not parents[label]):
        place(root, 0)
    left = max(x + 16 + _LETTER * len(_short(label)) for label, (x, _) in places.items())
    column = max(_COLUMN, *(_LETTER * len(layer) + 10 for layer in circuit.members))
    columns = {layer: round(left + (at + 0.5) * column) for at, layer in enumerate(circuit.members)}

    def point(node: Node) -> tuple[int, int]:
        return columns[node[0]], places[node[1]][1]

    return {
        "circuit": circuit,
        "width": round(left + len(columns) * column),
        "height": (len(places) + 1) * _ROW,
        "columns": columns,
        "labels": [(label, _short(label), *at) for label, at in places.items()],
        "branches": [
            (*places[p], *places[label]) for label in places for p in sorted(parents[label])
        ],
        "links": [(*point(early), *point(late)) for early, late in circuit.links],
        "nodes": [
            (*point(node), [match.direction for match in matches])
            for node, matches in circuit.matches.items()
        ],
    }


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST else f"{label[: _LONGEST - 1]}…"
