"""The files that `oodlens align` writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from oodlens.align.ablation import Effect
from oodlens.align.counting import MEASURES
from oodlens.align.directions import CONCEPT
from oodlens.align.dissection import Dissection
from oodlens.align.findings import Findings
from oodlens.align.names import write_names
from oodlens.align.settings import NAMES, PAGE
from oodlens.align.tcav import Influence
from oodlens.data.tables import write_table
from oodlens.files import replacing, write_json
from oodlens.pipeline.storage import write_tensors
from oodlens.report.alignment import summary, write_alignment

_ALIGNMENT = ("layer", "direction", "label", *MEASURES, "support")


def write_findings(folder: Path, found: Findings, run_id: str | None) -> None:
    """The page comes last: a folder that has it is finished."""
    if dissections := found.dissections:
        every = (_pairs(each, each.counts.support > 0) for each in dissections)
        _table(folder / "alignment.csv", _ALIGNMENT, (row for rows in every for row in rows))
        psi = (_pairs(each, each.scores >= each.matching.threshold) for each in dissections)
        _table(folder / "matches.csv", _ALIGNMENT, (row for rows in psi for row in rows))
    for naming in found.namings:
        if run_id is not None and naming.directions.kind == CONCEPT:
            count = len(naming.directions)
            write_names(folder / NAMES, run_id, count, naming.names(), naming.names(strong=False))
    if found.influences:
        _table(folder / "tcav.csv", Influence._fields, (e._asdict() for e in found.influences))
    if found.ablations:
        rows = (
            {"ablation": each.title, "directions": sum(map(len, each.removed))} | effect._asdict()
            for each in found.ablations
            for effect in each.effects
        )
        _table(folder / "ablation.csv", ("ablation", "directions", *Effect._fields), rows)
    if found.fitted:
        vectors = {
            f"{each.layer}:{name}".encode(errors="replace").decode(): vector
            for each in found.fitted
            for name, vector in zip(each.names, each.vectors.T, strict=True)
        }
        write_tensors(folder / "directions.safetensors", vectors)
    write_json(folder / "alignment.json", _overview(found, run_id))
    write_alignment(folder / PAGE, found)


def _table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with replacing(path) as scratch:
        write_table(scratch, columns, rows)


def _pairs(dissection: Dissection, chosen: Any) -> Iterator[dict[str, object]]:
    """A row for each pair in `chosen`, a mask that broadcasts to [m, L]."""
    directions, labels = dissection.directions, dissection.ontology.labels
    support = dissection.counts.support.tolist()
    for at, own in enumerate(np.broadcast_to(chosen, dissection.scores.shape)):
        figures = [dissection.measures[name][at].tolist() for name in MEASURES]
        for label in np.flatnonzero(own).tolist():
            cells = directions.layer, directions.names[at], labels[label]
            measured = (f"{each[label]:.6g}" for each in figures)
            yield dict(zip(_ALIGNMENT, (*cells, *measured, support[label]), strict=True))


def _overview(found: Findings, run_id: str | None) -> dict[str, Any]:
    circuits = [
        {
            "number": number,
            "title": circuit.title,
            "strength": circuit.strength,
            "labels": sorted(circuit.labels),
            "units": circuit.members,
        }
        for number, circuit in enumerate(found.circuits, 1)
    ]
    return {
        "model": found.model,
        "run": run_id,
        "probe": found.probe and {"name": found.probe.images.name, "images": found.images},
        "directions": [summary(each, found) for each in found.namings],
        "fitted": [each._asdict() for each in found.fits],
        "circuits": circuits,
        "ablations": {
            each.title: [f"{own.layer}:{name}" for own in each.removed for name in own.names]
            for each in found.ablations
        },
    }
