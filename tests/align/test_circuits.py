import numpy as np
import pytest
import timm
import torch

from align.handmade import COLOURS, SIDE, colour_model, image_set, network_of, squares
from oodlens.align import selection
from oodlens.align.ablation import ablate
from oodlens.align.circuits import find_circuits
from oodlens.align.directions import Directions, remover
from oodlens.align.dissection import Match, dissect
from oodlens.align.ontology import Ontology
from oodlens.align.settings import Matching
from oodlens.align.survey import surveyed
from oodlens.align.trial import Trial
from oodlens.detectors.energy import Energy
from oodlens.detectors.judge import Judge
from oodlens.errors import OodlensError
from oodlens.report.alignment_circuits import drawing

PAIRS = [
    *[("entity", "animal"), ("animal", "pet"), ("pet", "dog"), ("pet", "cat"), ("animal", "cow")],
    *[("entity", "vehicle"), ("vehicle", "car"), ("vehicle", "bus")],
]
ONTOLOGY = Ontology(["dog", "cat", "cow", "car", "bus"], PAIRS)


def members(layers, **settings):
    matches = {
        name: [Match(at, label, 0.1) for at, label in enumerate(labels.split())]
        for name, labels in layers.items()
    }
    return [each.members for each in find_circuits(matches, ONTOLOGY, Matching(**settings))]


def test_equal_labels_and_ancestors_link_but_only_to_the_next_layer():
    layers = {"a": "dog car bus", "b": "pet bus", "c": "cat car"}
    assert members(layers) == [{"a": [0], "b": [0], "c": [0]}, {"a": [2], "b": [1]}]


def test_siblings_link_when_they_are_alike_enough():
    layers = {"a": "dog car", "b": "cat bus"}  # By Wu and Palmer, 3/4 and 2/3.
    assert members(layers) == []
    assert members(layers, similarity=0.75) == [{"a": [0], "b": [0]}]


def test_a_broad_ancestor_glues_nothing():
    layers = {"a": "dog car", "b": "dog car entity"}
    assert len(members(layers, broadest=5)) == 1
    assert members(layers, broadest=4) == [{"a": [0], "b": [0]}, {"a": [1], "b": [1]}]


def test_a_drawing_hangs_a_label_from_both_its_parents():
    ontology = Ontology(
        ["dog", "cat", "wolf"], [*PAIRS[2:4], ("canine", "dog"), ("canine", "wolf")]
    )
    matches = {"a": [Match(0, "dog", 1)], "b": [Match(0, "pet", 1), Match(1, "canine", 1)]}
    drawn = drawing(find_circuits(matches, ontology, Matching())[0], ontology)
    places = {label: tuple(at) for label, _, *at in drawn["labels"]}
    assert set(drawn["branches"]) == {places[p] + places["dog"] for p in ("pet", "canine")}


def test_a_known_circuit_is_found_and_its_class_alone_suffers(tmp_path):
    network, probe, layers = network_of(colour_model()), squares(12), ["first", "second"]
    ontology, matching = Ontology(COLOURS), Matching(quantile=0.05)
    units = [Directions.units(layer, 3) for layer in layers]
    with surveyed(network, layers, probe, ontology, tmp_path) as survey:
        matches = {each.layer: dissect(survey, each, matching).matches() for each in units}
    circuits = find_circuits(matches, ontology, matching)
    assert {each.title: each.members for each in circuits} == {
        "red": {"first": [0], "second": [1]},
        "green": {"first": [1], "second": [2]},
        "blue": {"first": [2], "second": [0]},
    }
    judge = Judge(network.classifier.head, Energy(), torch.rand(2, SIDE**2, 3))
    black = image_set("black", [np.zeros((SIDE, SIDE, 3), np.uint8)] * 2)
    trial = Trial(network, judge, COLOURS, probe.images, (black,))
    (red,) = ablate(trial, selection.of_circuits([1], circuits, units), controls=8, seed=0)
    assert red.title == "circuit 1 (red)"
    assert [each.before for each in red.effects] == [1, 1, 1, 1]
    changes = {each.of: each.change for each in red.effects}
    # Red squares now score as black images do, and ties count half.
    assert changes == {"red": -1, "green": 0, "blue": 0, "black": pytest.approx(-1 / 6)}
    assert -1 < red.effects[1].random_mean < 0


def test_removal_projects_out_the_span_even_of_repeated_vectors():
    vectors, maps = torch.tensor([[1.0, 1, 2], [0, 1, 2], [0, 0, 0]]), torch.ones(1, 2, 3)
    assert torch.allclose(remover(vectors)(maps), torch.tensor([0.0, 0, 1]), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "size", "layers"),
    [
        ("test_resnet", 64, ["layer3.0.conv1", "layer4.0"]),
        ("test_vit", 160, ["blocks.2.mlp", "blocks.3"]),
    ],
)
def test_edits_inside_residual_blocks_equal_a_whole_pass_with_hooks(name, size, layers):
    torch.manual_seed(0)
    model = timm.create_model(name).eval()
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)  # Some branches start at zero.
    network, pixels = network_of(model, size=size), torch.rand(3, 3, size, size)
    finish, head = network.editor(layers)(pixels), network.classifier.head
    intact = head.logits(finish({}))
    for layer in layers:
        model.get_submodule(layer).register_forward_hook(lambda module, x, y: -y)
    edited = head.logits(finish(dict.fromkeys(layers, torch.neg)))
    assert torch.allclose(edited, model(pixels), atol=1e-4)
    assert not torch.allclose(edited, intact, atol=1e-3)
    assert torch.equal(head.logits(finish({})), intact)


def test_a_layer_after_the_cut_cannot_be_edited():
    with pytest.raises(OodlensError, match="'second' comes after 'first'"):
        network_of(colour_model(), "first").editor(["second"])


def test_selectors():
    concepts = Directions.of("b", "concept", torch.rand(4, 2))
    sets = [concepts, Directions.units("a", 4), Directions.units("b", 4)]
    chosen = selection.listed(["1", "b:1", "a:Unit 3", "concept 0", "1"], sets)
    assert [(each.layer, each.names) for each in chosen] == [
        ("b", ("concept 0", "concept 1")),
        ("b", ("unit 1",)),
        ("a", ("unit 3",)),
    ]
    for selector, cause in {"2": "no direction", "unit 1": "several", "c:1": "no dir"}.items():
        with pytest.raises(OodlensError, match=cause):
            selection.listed([selector], sets)
