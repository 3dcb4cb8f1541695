from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oodlens.align.ontology import Ontology, read_ontology
from oodlens.align.wordnet import wordnet_ontology
from oodlens.data.imageset import ImageSet
from oodlens.data.probes.probe import Probe
from oodlens.errors import OodlensError

WORDNET = Path("/usr/share/wordnet")
needs_wordnet = pytest.mark.skipif(not WORDNET.is_dir(), reason="WordNet is not installed")


def read(tmp_path, text):
    (tmp_path / "tree.csv").write_text(text)
    return read_ontology(tmp_path / "tree.csv", ["dog", "cat", "hot dog"])


def probe_of(labels, name="masks", **rest):
    return Probe(ImageSet(name, ()), dict.fromkeys(labels, "object"), None, **rest)


def test_a_file_is_read_however_it_spells_labels(tmp_path):
    ontology = read(tmp_path, "Child;Parent\nDog;pet\ncat;Pet\nhot_dog;food\npet;animal\ncat;pet\n")
    assert ontology.below["animal"] == ontology.below["pet"] == {"dog", "cat"}
    assert ontology.below["food"] == {"hot dog"}
    assert ontology.labels.index("pet") < ontology.labels.index("animal")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("pet,dog\nanimal,pet\ndog,animal", "has a cycle: .*pet"),
        ("dog,dog", "has a cycle: dog > dog"),
        ("pet,dog\npet,catt", "line 3: the probe set has no label 'catt'. Did you mean 'cat'"),
        ("pet,", "line 2: a cell is empty"),
        ("", "holds no pair"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(OodlensError, match=f"tree.csv.*{cause}"):
        read(tmp_path, f"parent,child\n{rows}\n")


@given(st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)).filter(lambda e: e[0] < e[1])))
def test_a_label_covers_itself_and_what_its_children_cover(edges):
    ontology = Ontology(map(str, range(8)), [(str(a), str(b)) for a, b in edges])
    for label in range(8):
        children = [ontology.below[str(b)] for a, b in edges if a == label]
        assert ontology.below[str(label)] == {str(label)}.union(*children)


@needs_wordnet
def test_wordnet_joins_labels_and_keeps_no_redundant_ancestor():
    labels = ["dog", "cats", "zebra", "table", "desk", "mouse", "qwxz"]
    ontology = wordnet_ontology(probe_of(labels, "coco"), WORDNET)
    assert ontology.below["carnivore"] == {"dog", "cats"}
    assert ontology.below["placental"] == {"dog", "cats", "zebra"}  # COCO's mouse is no rodent.
    assert ontology.below["table"] == {"table", "desk"}
    assert ontology.above["qwxz"] == {"qwxz"}
    assert len(set(map(frozenset, ontology.below.values()))) == len(ontology.labels)


@needs_wordnet
def test_a_table_of_senses_overrides_the_guess(tmp_path):
    senses, probe = tmp_path / "senses.csv", probe_of(["crane", "hen"], numbers={7: "crane"})
    senses.write_text("Broden ID,WordNet Name\n7,crane.n.05\n8,dog.n.01\n")
    assert wordnet_ontology(probe, WORDNET, senses).below["bird"] == {"crane", "hen"}
    senses.write_text("label,synset\ncrane,crane.n.99\n")
    with pytest.raises(OodlensError, match=r"senses\.csv, line 2: WordNet has no noun"):
        wordnet_ontology(probe, WORDNET, senses)


@needs_wordnet
def test_bisturis_table_for_broden_is_read(photos):
    numbers = {number: f"label {number}" for number in range(1, 1198)}
    senses = photos / "formats/broden/broden_wordnet_alignment.csv"
    ontology = wordnet_ontology(probe_of(numbers.values(), numbers=numbers), WORDNET, senses)
    assert {"label 21", "label 22"} <= ontology.below["body part"]  # Head and leg.


def test_a_missing_wordnet_says_how_to_get_it(tmp_path):
    with pytest.raises(OodlensError, match="wordnet-base"):
        wordnet_ontology(probe_of(["dog"]), tmp_path)
