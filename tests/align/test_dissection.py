import io
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from align.handmade import COLOURS, SIDE, colour_model, image_set, network_of, squares
from oodlens.align import survey as survey_module
from oodlens.align.counting import unpack
from oodlens.align.directions import Directions
from oodlens.align.dissection import dissect
from oodlens.align.net2vec import net2vec
from oodlens.align.ontology import Ontology
from oodlens.align.outlines import outlined_examples
from oodlens.align.settings import Matching
from oodlens.align.survey import surveyed
from oodlens.data.probes.probe import Annotation, Probe
from oodlens.errors import OodlensError

WIDE = Matching(quantile=0.05)  # More than a colour covers, so the threshold is black.
UNITS = Directions.units("first", 3)


@pytest.fixture
def survey_of(tmp_path):
    def open_survey(probe, pairs=(), layers=("first",), network=None):
        network = network or network_of(colour_model())
        return surveyed(network, layers, probe, Ontology(probe.kinds, pairs), tmp_path)

    return open_survey


def figure(dissection, measure, direction, label):
    return dissection.measures[measure][direction, dissection.ontology.labels.index(label)]


def test_each_unit_gets_its_colour_and_a_parent_the_union(survey_of):
    with survey_of(squares(12), [("warm", "red"), ("warm", "green")]) as survey:
        found = dissect(survey, UNITS, WIDE)
    assert [found.best(at)[0][1:] for at in range(3)] == [(name, 1.0) for name in COLOURS]
    assert [figure(found, "iou", at, "warm") for at in range(3)] == [0.5, 0.5, 0]
    assert {match[:2] for match in found.matches()} == {
        *enumerate(COLOURS),
        (0, "warm"),
        (1, "warm"),
    }
    assert found.detectors() == list(COLOURS)
    assert (found.strongest % 3 == np.arange(3)).all()


def test_overlapping_children_count_once_and_a_label_may_have_two_parents(survey_of):
    masks = {name: np.zeros((SIDE, SIDE), bool) for name in ("dog", "cat", "wolf")}
    masks["dog"][0, :6] = masks["cat"][0, 4:10] = masks["wolf"][5, :3] = True
    annotation = Annotation(masks, frozenset({"object"}))
    probe = Probe(squares(1).images, dict.fromkeys(masks, "object"), lambda *_: annotation)
    pairs = [("pet", "dog"), ("pet", "cat"), ("canine", "dog"), ("canine", "wolf")]
    with survey_of(probe, [*pairs, ("animal", "pet"), ("animal", "canine")]) as survey:
        areas = dissect(survey, UNITS, WIDE).counts.labelled.tolist()
    expected = {"dog": 6, "cat": 6, "wolf": 3, "pet": 10, "canine": 9, "animal": 13}
    assert dict(zip(survey.ontology.labels, areas, strict=True)) == expected


def test_a_kind_counts_only_on_the_images_that_have_it(survey_of):
    full = squares(12)

    def annotate(path, size):
        masks, kinds = full.annotate(path, size)
        if int(path) < 6:
            return Annotation(masks, frozenset({"object", "stuff"}))
        return Annotation({"green": masks["green"]}, kinds)

    probe = Probe(full.images, {"red": "stuff", "green": "object", "blue": "stuff"}, annotate)
    with survey_of(probe, [("warm", "red"), ("warm", "green")]) as survey:
        found = dissect(survey, UNITS, WIDE)
    assert figure(found, "iou", 0, "red") == figure(found, "iou", 1, "green") == 1
    assert figure(found, "iou", 1, "warm") == 0.5
    assert found.best(0, 2) == [(0, "warm", 0.5)]  # Two images of red are too few to match.


def test_a_broad_label_is_measured_but_never_matches(survey_of):
    with survey_of(squares(12), [("any", name) for name in COLOURS]) as survey:
        found = dissect(survey, UNITS, replace(WIDE, broadest=2))
    assert figure(found, "recall", 0, "any") == pytest.approx(1 / 3)
    assert {match.label for match in found.matches()} == set(COLOURS)


def test_masks_get_the_crop_of_their_image(survey_of):
    pixels = np.zeros((2 * SIDE, 4 * SIDE, 3), np.uint8)
    pixels[8:16, 10:28, 0] = 255
    annotation = Annotation({"red": pixels[..., 0] > 0}, frozenset({"object"}))
    probe = Probe(image_set("wide", [pixels]), {"red": "object"}, lambda *_: annotation)
    with survey_of(probe) as survey:
        mask = unpack(survey.labelled(0).masks[0], SIDE)
        assert mask.sum() == 24
        assert (mask == (np.asarray(survey.crop(0))[..., 0] > 127)).all()


def test_the_backbone_runs_once_per_image_for_all_layers(survey_of):
    network, seen = network_of(colour_model()), []
    network.classifier.model.first.register_forward_hook(lambda _, x, y: seen.append(len(y)))
    with survey_of(squares(20), layers=["first", "second"], network=network) as survey:
        later = dissect(survey, Directions.units("second", 3), WIDE)
        dissect(survey, UNITS, WIDE)
    assert sum(seen) == 20
    assert later.detectors() == ["blue", "red", "green"]


def test_memory_does_not_grow_with_the_probe_set(survey_of, monkeypatch):
    monkeypatch.setattr(survey_module, "_BATCH_VALUES", 2**14)
    network, peaks = network_of(colour_model()), []
    for probe in map(squares, (48, 48, 480)):
        tracemalloc.start()
        with survey_of(probe, network=network) as survey:
            dissect(survey, UNITS, WIDE)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 432 * 500  # An index per image, where its maps take 3 kB.


def test_examples_are_outlined_where_the_direction_fires(survey_of):
    with survey_of(squares(6)) as survey:
        strips = outlined_examples(survey, dissect(survey, UNITS, WIDE))
    pixels = np.asarray(Image.open(io.BytesIO(strips[2]))).astype(int)
    assert pixels.shape == (96, 2 * 96, 3)  # It fires on two images only.
    assert (pixels[..., 2] > 200).sum() > 500 and (pixels[..., :2] > 150).all(-1).sum() > 100


def test_net2vec_finds_the_units_that_make_up_a_label(survey_of):
    with survey_of(squares(45), [("warm", "red"), ("warm", "green")]) as survey:
        directions, ious = net2vec(survey, "first", ["blue", "warm"], seed=0)
    assert directions.names == ("net2vec blue", "net2vec warm")
    assert (directions.vectors > 0.3).T.tolist() == [[False, False, True], [True, True, False]]
    assert min(ious) > 0.9


def test_net2vec_refuses_a_label_that_no_image_shows(survey_of):
    with survey_of(squares(2)) as survey, pytest.raises(OodlensError, match="shows 'blue'"):
        net2vec(survey, "first", ["blue"], seed=0)


def test_a_unit_and_its_basis_vector_give_the_same_counts(survey_of):
    with survey_of(squares(9)) as survey:
        vectors = dissect(survey, Directions.of("first", "concept", 3 * torch.eye(3)), WIDE)
        assert (vectors.counts.both == dissect(survey, UNITS, WIDE).counts.both).all()
