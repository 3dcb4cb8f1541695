"""Find the training jobs under a sweep's folders, and read how each stands. Nothing is written."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from oodlens.errors import OodlensError
from oodlens.files import read_json
from oodlens.pipeline.folder import JOB, METRICS, RECORD, read_record
from oodlens.pipeline.workspace import flatten, is_busy
from oodlens.report.sweep_runs import SweepRun, Unfinished, link_baselines, under

_WITHOUT_EFFECT = ("cache_dir", "logger", "report", "trainer.strategy")


def read_jobs(sweeps: Sequence[Path]) -> tuple[list[SweepRun], list[Unfinished]]:
    for sweep in sweeps:
        if not sweep.is_dir():
            raise OodlensError(f"The sweep folder {sweep} does not exist. Check sweep=DIR.")
    sweeps = [Path(os.path.abspath(sweep)) for sweep in sweeps]
    top = Path(os.path.commonpath(sweeps))
    visited: set[Path] = set()
    folders = [folder for sweep in sweeps for folder in _job_folders(sweep, visited)]
    if not folders:
        raise OodlensError(
            f"There is no training job under {', '.join(map(str, sweeps))}. "
            "Give the output folder of a sweep (its hydra.sweep.dir)."
        )
    jobs = [_read(f, f.name if f == top else f.relative_to(top).as_posix()) for f in folders]
    runs = [job for job in jobs if isinstance(job, SweepRun)]
    link_baselines(runs)
    return runs, [job for job in jobs if isinstance(job, Unfinished)]


def _job_folders(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    if (folder / RECORD).exists() or _job(folder).get("command") == "train":
        yield folder
        return
    children = (each for each in folder.iterdir() if each.is_dir() and each.name[0] != ".")
    for child in sorted(children, key=lambda each: each.name.zfill(12)):  # Job 2 before job 10.
        yield from _job_folders(child, visited)


def _job(folder: Path) -> dict[str, Any]:
    try:
        return dict(read_json(folder / JOB))
    except (OSError, ValueError, TypeError):
        return {}


def _read(folder: Path, name: str) -> SweepRun | Unfinished:
    busy = is_busy(folder)  # First, so that a job which ends right now is not taken for killed.
    job = _job(folder)
    if (folder / RECORD).exists():
        try:
            return _finished(folder, name)
        except OodlensError as error:
            status, reason = "unreadable", str(error)
        except (OSError, ValueError, KeyError, TypeError):
            status, reason = "unreadable", f"Its {METRICS} or {RECORD} is missing or damaged."
    elif busy:
        status, reason = "running", "It is still at work."
    elif job.get("status") == "failed":
        status, reason = "failed", str(job["error"])
    else:
        status, reason = "killed", "It ended without a word, as on SIGKILL or a lack of memory."
    return Unfinished(name, status, job.get("overrides", []), reason)


def _finished(folder: Path, name: str) -> SweepRun:
    record, metrics = read_record(folder), read_json(folder / METRICS)
    lambdas = {term: float(value) for term, value in metrics["lambda"].items()}
    config = flatten(record["config"] | {"lambda": lambdas})
    # A run made from Python has no config groups, and so no names in them.
    config |= {f"{group}.name": metrics[group] for group in ("data", "backbone", "detector")}
    config = {key: value for key, value in config.items() if not under(key, _WITHOUT_EFFECT)}
    config["data.sets"] = list(metrics["ood"])
    return SweepRun(name, folder, config, metrics, list(record["warnings"]))
