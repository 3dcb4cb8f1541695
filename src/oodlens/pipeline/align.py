"""`oodlens align`"""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from oodlens.align import selection
from oodlens.align.ablation import ablate
from oodlens.align.cav import Cav, mean_patches
from oodlens.align.circuits import find_circuits
from oodlens.align.directions import CAV, CONCEPT, NET2VEC, UNIT, Directions
from oodlens.align.dissection import dissect
from oodlens.align.examples import Examples
from oodlens.align.findings import Findings, Fit, Naming
from oodlens.align.net2vec import net2vec
from oodlens.align.network import Network
from oodlens.align.ontology import Ontology
from oodlens.align.outlines import outlined_examples, strip
from oodlens.align.settings import AlignSettings
from oodlens.align.siglip import Siglip, suggest
from oodlens.align.survey import Survey, surveyed
from oodlens.align.tcav import gradients, tcav
from oodlens.align.vocabulary import Vocabulary
from oodlens.data.probes.probe import Probe
from oodlens.features.inventory import cache_root
from oodlens.pipeline.align_files import write_findings
from oodlens.pipeline.align_subject import Subject
from oodlens.pipeline.patches import load_patches

log = logging.getLogger(__name__)

_BEST = 3  # Labels shown for each direction.


def align(
    subject: Subject,
    probe: Probe | Vocabulary | None,
    ontology: Ontology | None,
    examples: Examples | None,
    settings: AlignSettings,
    output: Path,
) -> Findings:
    network, found = subject.network, Findings(subject.name)
    layers = network.ordered(settings.layers or [network.classifier.layer])
    sets = _directions(subject, layers, settings)
    if examples is not None:
        cavs = _fit_cavs(network, layers, examples, found)
        if subject.trial is not None:
            found.influences = tcav(cavs, gradients(subject.trial(), layers), settings.seed)
    early = [each for each in settings.ablations.directions if NET2VEC not in each]
    selection.listed(early, sets + found.fitted)  # A slip fails now, not after the dissection.

    scratch = cache_root(settings.cache_dir).parent
    if isinstance(probe, Vocabulary):
        found.namings.append(_name_by_words(subject, sets[0], probe, scratch / "words"))
    elif probe is not None:
        ontology = ontology or Ontology(probe.kinds)
        probed = network.ordered([each.layer for each in sets])
        with surveyed(network, probed, probe, ontology, scratch) as survey:
            found.probe, found.images = probe, len(survey)
            for layer in layers if settings.net2vec else ():
                vectors, ious = net2vec(survey, layer, settings.net2vec, settings.seed)
                found.fitted.append(vectors)
                pairs = zip(vectors.names, ious, strict=True)
                found.fits += [Fit(layer, name, "iou", iou) for name, iou in pairs]
            found.namings = [_name_by_masks(survey, e, settings) for e in sets + found.fitted]
        units = [each for each in found.dissections if each.directions.kind == UNIT]
        matches = {each.directions.layer: each.matches() for each in units}
        found.circuits = find_circuits(matches, ontology, settings.matching)

    if subject.trial is not None and (groups := _groups(network, found, sets, settings)):
        controls = settings.ablations.controls
        found.ablations = ablate(subject.trial(), groups, controls, settings.seed)
    write_findings(output, found, subject.run.record["id"] if subject.run else None)
    return found


def _directions(subject: Subject, layers: list[str], settings: AlignSettings) -> list[Directions]:
    """A run's concepts, the units of the layers that were asked for, and random directions."""
    layouts, sets = subject.network.layouts, []
    if subject.run is not None:
        concepts = subject.run.explainer.worlds.model.concepts
        sets.append(Directions.of(subject.network.classifier.layer, CONCEPT, concepts))
    if settings.layers or subject.run is None:
        sets += [Directions.units(layer, layouts[layer].channels) for layer in layers]
    generator = torch.Generator().manual_seed(settings.seed)
    for layer in subject.network.ordered([each.layer for each in sets]) if settings.random else ():
        sets.append(Directions.random(layer, layouts[layer].channels, settings.random, generator))
    return sets


def _fit_cavs(
    network: Network, layers: list[str], examples: Examples, found: Findings
) -> dict[tuple[str, str], Cav]:
    others = mean_patches(network, layers, examples.random)
    means = {each.name: mean_patches(network, layers, each) for each in examples.labels}
    cavs = {}
    for layer in layers:
        own = {label: Cav(each[layer], others[layer]) for label, each in means.items()}
        vectors = torch.stack([cav.vector for cav in own.values()], 1)
        found.fitted.append(Directions.of(layer, CAV, vectors, list(own)))
        for name, (label, cav) in zip(found.fitted[-1].names, own.items(), strict=True):
            found.fits.append(Fit(layer, name, "accuracy", cav.accuracy()))
            cavs[layer, label] = cav
    return cavs


def _name_by_masks(survey: Survey, directions: Directions, settings: AlignSettings) -> Naming:
    matching = settings.matching
    dissection = dissect(survey, directions, matching)
    best = [dissection.best(direction, _BEST) for direction in range(len(directions))]
    source = f"{survey.probe.images.name} masks, {matching.title}"
    pictures = outlined_examples(survey, dissection)
    return Naming(directions, source, matching.threshold, best, pictures, dissection)


def _name_by_words(
    subject: Subject, concepts: Directions, vocabulary: Vocabulary, cache: Path
) -> Naming:
    assert subject.run is not None
    patches = [[patch.picture for patch in own] for own in load_patches(subject.run.folder)]
    model = Siglip(vocabulary.model, subject.network.device, cache)
    best = suggest(model, patches, vocabulary.words, _BEST)
    pictures = {concept: strip(own[:3]) for concept, own in enumerate(patches) if own}
    return Naming(concepts, "SigLIP, model-labelled", vocabulary.tau, best, pictures)


def _groups(
    network: Network, found: Findings, sets: Sequence[Directions], settings: AlignSettings
) -> dict[str, list[Directions]]:
    """What to ablate, by title."""
    wanted, groups = settings.ablations, {}
    if wanted.directions:
        groups["listed directions"] = selection.listed(wanted.directions, [*sets, *found.fitted])
    units = [each for each in sets if each.kind == UNIT]
    for kind in (CONCEPT, UNIT):
        namings = [each for each in found.namings if each.directions.kind == kind]
        for label in wanted.labels if namings else ():
            if group := selection.named(label, namings):
                groups[f"{kind}s named {label}"] = group
            else:
                log.warning("No %s is named '%s', so none is ablated for it.", kind, label)
    if wanted.circuits is not None or all(network.precedes_cut(each.layer) for each in units):
        groups |= selection.of_circuits(wanted.circuits, found.circuits, units)
    return groups
