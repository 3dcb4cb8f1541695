"""names.csv: a name for each concept, written by `align` and edited by people."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from oodlens.data.tables import Row, read_table, write_table
from oodlens.errors import OodlensError
from oodlens.files import replacing

EDITED = "edited"
_COLUMNS = ("concept", "name", "suggestion", "source", "score", "run")
# Without a prefix, a spreadsheet turns an id such as 1234e567 into a number.
_PREFIX = "run-"
_CONCEPT = re.compile(r"(?:concept\s*)?#?(\d{1,9})(?:[.,]0+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Name:
    """`source` says what gave the name. A name that a person typed has no score."""

    text: str
    source: str
    score: float | None = None


def write_names(
    path: str | os.PathLike[str],
    run_id: str,
    concepts: int,
    names: Mapping[int, Name],
    weak: Mapping[int, Name] | None = None,
) -> None:
    """A row for every concept. A `weak` match is only suggested, for a person to copy."""
    rows = []
    for concept in range(concepts):
        row: dict[str, object] = {"concept": concept, "run": _PREFIX + run_id}
        if match := names.get(concept) or (weak or {}).get(concept):
            row["name"] = match.text if concept in names else None
            row["suggestion"], row["source"] = match.text, match.source
            row["score"] = None if match.score is None else f"{match.score:.4f}"
        rows.append(row)
    with replacing(Path(path)) as scratch:
        write_table(scratch, _COLUMNS, rows)


def read_names(path: str | os.PathLike[str], run_id: str, concepts: int) -> dict[int, Name]:
    """The named concepts. A name that differs from its suggestion loses that source and score."""
    rows = read_table(
        path,
        required={"concept": (), "name": ()},
        optional={"run": ("run id",), "suggestion": (), "source": (), "score": ()},
    )
    _check_run(path, rows, run_id)
    names: dict[int, Name] = {}
    for row in rows:
        if not row["name"]:
            continue
        concept, name = _concept(path, row, concepts), _name(path, row)
        if names.setdefault(concept, name).text != name.text:
            raise OodlensError(
                f"{path}, line {row.line}: concept {concept} is already named "
                f"'{names[concept].text}'. Keep one name."
            )
    return names


def _check_run(path: str | os.PathLike[str], rows: list[Row], run_id: str) -> None:
    """Rows that a person adds have no run, and neither has a file written by hand."""
    for row in rows:
        found = row.get("run", "").casefold().removeprefix(_PREFIX)
        if found and found != run_id.casefold():
            raise OodlensError(
                f"{path}, line {row.line}: these names are for run {found}, not for run {run_id}, "
                "whose concepts differ. Name this run's concepts with `oodlens align`."
            )


def _concept(path: str | os.PathLike[str], row: Row, concepts: int) -> int:
    match = _CONCEPT.fullmatch(row["concept"])
    if not match or int(match[1]) >= concepts:
        raise OodlensError(
            f"{path}, line {row.line}: the run has no concept '{row['concept']}'. "
            f"Use a number from 0 to {concepts - 1}."
        )
    return int(match[1])


def _name(path: str | os.PathLike[str], row: Row) -> Name:
    text = " ".join(row["name"].split())
    if text != " ".join(row.get("suggestion", text).split()) or not row.get("source"):
        return Name(text, EDITED)
    if not row.get("score"):
        return Name(text, row["source"])
    try:
        # Scores lie below 1, so a comma can only be a decimal mark.
        number = row["score"].replace(",", ".").replace("\u2212", "-")
        score = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise OodlensError(
            f"{path}, line {row.line}: the score '{row['score']}' is not a number. Clear the cell."
        )
    return Name(text, row["source"], score)
