"""The files of a run folder, and what can be read from it without torch."""

import json
from pathlib import Path
from typing import Any

from oodlens.errors import OodlensError
from oodlens.files import read_json

FORMAT = 1
RECORD = "run.json"  # Written last: a folder that has it is a finished run.
MODEL = "model.safetensors"
BACKBONE = "backbone.safetensors"
OBSERVATIONS = "observations.safetensors"
METRICS = "metrics.json"
SCORES = "scores.csv"
IMAGES = "images.json"
PATCHES = "patches"
REPORT = "report.html"
JOB = "job.json"
CHECKPOINT = ".last.ckpt"


def read_record(folder: Path) -> dict[str, Any]:
    """The content of run.json, if the folder is a finished run that this version can open."""
    if not folder.is_dir():
        raise OodlensError(f"The run folder {folder} does not exist. Check run=DIR.")
    if not (folder / RECORD).is_file():
        fix = "Give the output folder of a finished `oodlens train`."
        if (folder / CHECKPOINT).exists():
            fix = f"Its training was interrupted: repeat that command with hydra.run.dir={folder}"
        raise OodlensError(f"{folder} is not a run: it has no {RECORD}. {fix}")
    try:
        record = read_json(folder / RECORD)
        newer = record["format"] > FORMAT
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise OodlensError(
            f"{folder / RECORD} is damaged, or is not from oodlens. Copy the run folder again."
        ) from None
    if newer:
        raise OodlensError(
            f"{folder} is a run of format {record['format']}, but this oodlens reads formats up to "
            f"{FORMAT}. Upgrade oodlens."
        )
    return dict(record)
