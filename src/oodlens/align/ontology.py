"""Is-a relations between labels: an acyclic graph, in which a label may have several parents."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from oodlens.data.probes.probe import Probe, find_label, label_key
from oodlens.data.tables import read_table
from oodlens.errors import OodlensError


class Ontology:
    """`drawn` labels have masks of their own. `pairs` are (parent, child).

    `labels` run from the specific to the general, so the first of two equal matches says more.
    `above` holds a label with its ancestors, and `below` the drawn labels that make up its mask.
    """

    def __init__(
        self, drawn: Iterable[str], pairs: Iterable[tuple[str, str]] = (), source: object = None
    ) -> None:
        self.drawn = tuple(drawn)
        self.parents: dict[str, list[str]] = {label: [] for label in self.drawn}
        for parent, child in dict.fromkeys(pairs):
            self.parents.setdefault(child, []).append(parent)
            self.parents.setdefault(parent, [])
        try:
            downwards = list(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            raise OodlensError(
                f"{source or 'The ontology'} has a cycle: {' > '.join(error.args[1])}. "
                "No label can be its own ancestor: remove one of these pairs."
            ) from None
        self.above: dict[str, frozenset[str]] = {}
        self.depth: dict[str, int] = {}
        for label in downwards:
            parents = self.parents[label]
            self.above[label] = frozenset({label}).union(*(self.above[p] for p in parents))
            self.depth[label] = 1 + max((self.depth[p] for p in parents), default=0)
        self.below: dict[str, set[str]] = {label: set() for label in self.parents}
        for label in self.drawn:
            for ancestor in self.above[label]:
                self.below[ancestor].add(label)
        self.labels = tuple(
            sorted(self.parents, key=lambda label: (len(self.below[label]), -self.depth[label]))
        )

    def shared(self, first: str, second: str, broadest: int) -> str | None:
        """The deepest common ancestor that spans at most `broadest` drawn labels."""
        common = self.above[first] & self.above[second]
        narrow = sorted(label for label in common if len(self.below[label]) <= broadest)
        return max(narrow, key=self.depth.__getitem__, default=None)

    def related(self, first: str, second: str, similarity: float, broadest: int) -> bool:
        """Equal, ancestor and descendant, or alike by Wu and Palmer's measure."""
        if (common := self.shared(first, second, broadest)) is None:
            return False
        alike = 2 * self.depth[common] / (self.depth[first] + self.depth[second])
        return common in (first, second) or alike >= similarity


def supercategories(probe: Probe) -> Ontology:
    if not probe.parents:
        raise OodlensError(
            f"The probe set '{probe.images.name}' has no supercategories. Use ontology=wordnet, "
            "or a CSV file with the columns parent and child."
        )
    pairs = [(parent, child) for child, parent in probe.parents.items()]
    return Ontology(probe.kinds, pairs, "The supercategories of the annotation files")


def read_ontology(path: Path, drawn: Iterable[str]) -> Ontology:
    """A table of parent and child. A label without children must be one of the probe set's."""
    drawn = tuple(drawn)
    rows = read_table(path, {"parent": ("broader", "supercategory"), "child": ("label", "name")})
    spelled = {label_key(label): label for label in drawn}
    for row in rows:
        if not row["child"] or not row["parent"]:
            raise OodlensError(
                f"{path}, line {row.line}: a cell is empty. Give a parent and a child in each row."
            )
        spelled.setdefault(label_key(row["parent"]), " ".join(row["parent"].split()))
    if not rows:
        raise OodlensError(f"{path} holds no pair. Add a row for each parent and child.")
    pairs = [
        (
            spelled[label_key(row["parent"])],
            find_label(row["child"], [*drawn, *spelled.values()], f"{path}, line {row.line}"),
        )
        for row in rows
    ]
    return Ontology(drawn, pairs, path)
