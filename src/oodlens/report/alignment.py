"""The page of `oodlens align`, and its summary for the terminal."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from oodlens.align.ablation import ACCURACY
from oodlens.align.findings import Findings, Naming
from oodlens.align.settings import DETECTOR_IOU
from oodlens.data.probes.probe import OBJECT
from oodlens.report.alignment_circuits import drawing
from oodlens.report.page import counted, write_page

ALPHA = 0.05
_KINDS = {"cav": "CAV", "net2vec": "Net2Vec vector", "random": "random direction"}


def write_alignment(path: Path, found: Findings) -> None:
    first = next(iter(found.dissections), None)
    write_page(
        path,
        "alignment/page.html",
        found=found,
        sets=[_view(each, found) for each in found.namings],
        matching=first and first.matching,
        support=first and dict(zip(first.ontology.labels, first.counts.support, strict=True)),
        drawings=[drawing(each, first.ontology) for each in found.circuits] if first else [],
        detector_iou=DETECTOR_IOU,
        alpha=ALPHA,
    )


def summary(naming: Naming, found: Findings) -> dict[str, Any]:
    """The figures of one set of directions. Detectors go by the probe set's own labels."""
    directions = naming.directions
    figures: dict[str, Any] = {"layer": directions.layer, "kind": directions.kind}
    figures |= {"count": len(directions), "named": len(naming.names()), "tau": naming.tau}
    if naming.dissection is None or found.probe is None:
        return figures
    best, labels = naming.dissection.drawn_iou().max(1), naming.dissection.detectors()
    kinds = Counter(found.probe.kinds[label] for label in labels)
    return figures | {
        "best_iou": {"mean": best.mean(), "median": np.median(best), "max": best.max()},
        "detectors": len(labels),
        "object_detectors": kinds[OBJECT],
        "detectors_by_kind": dict(kinds.most_common()),
        "distinct_labels": len(set(labels)),
    }


def print_findings(found: Findings) -> None:
    for naming in found.namings:
        figures = summary(naming, found)
        line = f"{_title(naming)}: {figures['named']} named"
        if "detectors" in figures:
            line += (
                f", mean best IoU {figures['best_iou']['mean']:.3f}, "
                f"{counted(figures['detectors'], 'detector')} "
                f"({figures['object_detectors']} of objects)"
            )
        print(line)
    for fit in found.fits:
        value = "undefined" if fit.held_out is None else f"{fit.held_out:.3f}"
        print(f"{fit.direction} in {fit.layer}: held-out {fit.measure} {value}")
    if found.influences:
        significant = sum(each.p_corrected < ALPHA for each in found.influences)
        print(f"TCAV: {significant} of {counted(len(found.influences), 'test')} significant")
    if found.circuits:
        print(f"{counted(len(found.circuits), 'circuit')}, first: {found.circuits[0].title}")
    for each in found.ablations:
        worst = min((e for e in each.effects if e.measure == ACCURACY), key=lambda e: e.change)
        if worst.change < 0:
            print(f"Without {each.title}: {worst.of} loses most accuracy, {-worst.change:.2f}")
        else:
            print(f"Without {each.title}: no class loses accuracy")


def _title(naming: Naming) -> str:
    directions = naming.directions
    noun = _KINDS.get(directions.kind, directions.kind)
    return f"{counted(len(directions), noun)} in {directions.layer}"


def _view(naming: Naming, found: Findings) -> dict[str, Any]:
    scores = [own[0].score if own else -np.inf for own in naming.best]
    names = naming.names()
    return {
        "naming": naming,
        "title": _title(naming),
        "figures": summary(naming, found),
        "order": np.argsort(np.negative(scores), kind="stable").tolist(),
        "names": names,
        "labels": Counter(name.text for name in names.values()).most_common(),
    }
