"""An ontology from WordNet's nouns, read from its plain-text database."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from oodlens.align.ontology import Ontology
from oodlens.data.imageset import shortlist
from oodlens.data.probes.probe import Probe, find_label, label_key
from oodlens.data.tables import read_table
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)

_COCO_SENSES = Path(__file__).with_name("coco_senses.txt")
_SENSE = re.compile(r"(.+)\.n\.(\d+)")
_MARKS = re.compile(r"-(other|stuff|s|c)$")  # COCO's and Broden's suffixes.


class WordNet:
    """Synsets are known by their offset in data.noun."""

    def __init__(self, root: Path) -> None:
        self.senses: dict[str, list[str]] = {}
        self._entries: dict[str, str] = {}
        try:
            for line in _lines(root / "index.noun"):
                fields = line.split()
                self.senses[fields[0]] = fields[-int(fields[2]) :]
            self._entries = {
                line[:8]: line.partition("|")[0] for line in _lines(root / "data.noun")
            }
        except (OSError, ValueError, IndexError):
            raise OodlensError(
                f"{root} has no readable index.noun and data.noun. Install WordNet 3.0 (Debian: "
                "wordnet-base), and set wordnet.root to its folder."
            ) from None

    def words(self, synset: str) -> list[str]:
        fields = self._entries[synset].lower().split()
        return fields[4 : 4 + 2 * int(fields[3], 16) : 2]

    def parents(self, synset: str) -> list[str]:
        return re.findall(r" @i? (\d{8}) n ", self._entries[synset])

    def name(self, synset: str) -> str:
        """Such as dog.n.01."""
        word = self.words(synset)[0]
        return f"{word}.n.{self.senses[word].index(synset) + 1:02d}"

    def named(self, name: str) -> str | None:
        match = _SENSE.fullmatch(name.lower().replace(" ", "_"))
        senses = self.senses.get(match[1], []) if match else []
        return senses[int(match[2]) - 1] if match and 0 < int(match[2]) <= len(senses) else None

    def guess(self, label: str) -> str | None:
        """The most common sense of the label, its singular, or its head word."""
        text = _MARKS.sub("", label_key(label).partition(",")[0])
        words = re.split(r"[- ]+", text)
        head = words[0] if "-" in text else words[-1]  # wall-brick, but potted plant.
        for word in (text, "_".join(words), "_".join(words[::-1]), head):
            for form in (word, word.removesuffix("s")):
                if form in self.senses:
                    return self.senses[form][0]
        return None


def wordnet_ontology(probe: Probe, root: Path, senses: Path | None = None) -> Ontology:
    """`senses` is a table that says which synset a label means."""
    wordnet = WordNet(root)
    meant = {label: wordnet.guess(label) for label in probe.kinds}
    if probe.images.name == "coco":
        for row in read_table(_COCO_SENSES, {"label": (), "synset": ()}):
            if row["label"] in meant:
                meant[row["label"]] = wordnet.named(row["synset"])
    if senses is not None:
        meant |= _read_senses(senses, probe, wordnet)
    if missing := [label for label, synset in meant.items() if synset is None]:
        log.warning("Not in WordNet, so without parents: %s", shortlist(missing))
    placed = {label: synset for label, synset in meant.items() if synset is not None}
    # A label that is one of its synset's words stands for it. Any other label is a child of it.
    nodes: dict[str, str] = {}
    for label, synset in placed.items():
        if label_key(label) in map(label_key, wordnet.words(synset)):
            nodes.setdefault(synset, label)
    taken = set(map(label_key, probe.kinds))

    def node(synset: str) -> str:
        if synset not in nodes:
            word = label_key(wordnet.words(synset)[0])
            nodes[synset] = wordnet.name(synset) if word in taken else word
            taken.add(word)
        return nodes[synset]

    pairs = [(node(synset), label) for label, synset in placed.items() if node(synset) != label]
    queue = list(dict.fromkeys(placed.values()))
    for synset in queue:
        for parent in wordnet.parents(synset):
            pairs.append((node(parent), node(synset)))
            queue += [] if parent in queue else [parent]
    return _pruned(Ontology(probe.kinds, pairs, root))


def _read_senses(path: Path, probe: Probe, wordnet: WordNet) -> dict[str, str]:
    columns = {"label": ("broden id", "name", "id"), "synset": ("wordnet name", "sense")}
    meant = {}
    for row in read_table(path, columns):
        where, label = f"{path}, line {row.line}", row["label"]
        if label.isdecimal() and probe.numbers and label not in probe.kinds:
            if int(label) not in probe.numbers:
                continue  # A table for all of Broden also serves a part of it.
            label = probe.numbers[int(label)]
        if (synset := wordnet.named(row["synset"])) is None:
            raise OodlensError(
                f"{where}: WordNet has no noun '{row['synset']}'. Write it as in dog.n.01."
            )
        meant[find_label(label, probe.kinds, where)] = synset
    return meant


def _pruned(full: Ontology) -> Ontology:
    """Without the ancestors whose mask is that of a more specific label."""
    first: dict[frozenset[str], str] = {}
    for label in full.labels:
        first.setdefault(frozenset(full.below[label]), label)
    kept = {*first.values(), *full.drawn}
    pairs = []
    for label in (label for label in full.labels if label in kept):
        ancestors = (full.above[label] & kept) - {label}
        indirect = {far for near in ancestors for far in full.above[near] - {near}}
        pairs += [(parent, label) for parent in sorted(ancestors - indirect)]
    return Ontology(full.drawn, pairs)


def _lines(path: Path) -> Iterator[str]:
    """The licence at the top is indented."""
    with path.open(encoding="utf-8") as file:
        yield from (line for line in file if not line.startswith(" "))
