"""`oodlens summarize`"""

import logging
from collections.abc import Sequence
from pathlib import Path

from oodlens.errors import OodlensError
from oodlens.metrics.observations import Thresholds
from oodlens.pipeline.folder import MODEL, read_record
from oodlens.pipeline.jobs import read_jobs
from oodlens.report.sweep import PAGE, write_summary
from oodlens.report.sweep_comparison import Evidence
from oodlens.report.sweep_runs import SweepRun

log = logging.getLogger(__name__)


def summarize(sweeps: Sequence[Path], output: Path) -> Path:
    """Write the summary of the jobs as they stand now, and return its page."""
    runs, unfinished = read_jobs(sweeps)
    for job in unfinished:
        log.warning("Job %s has no results (%s). %s", job.name, job.status, job.reason)
    log.info("Summarizing %d of %d jobs.", len(runs), len(runs) + len(unfinished))
    write_summary(output, runs, unfinished, _evidence)
    return output / PAGE


def _evidence(run: SweepRun) -> Evidence:
    # Only here is torch needed, so a sweep without a baseline is spared its import.
    from oodlens.explain.importance import Importance
    from oodlens.pipeline.patches import load_patches
    from oodlens.pipeline.results import Results
    from oodlens.pipeline.storage import group, read_tensors

    try:
        record, results = read_record(run.folder), Results.load(run.folder)
    except (OSError, ValueError):
        raise OodlensError(f"{run.folder} is not whole. Copy the run folder again.") from None
    tensors = read_tensors(run.folder / MODEL)
    return Evidence(
        results.seen,
        results.paths,
        record["classes"],
        Thresholds(**record["thresholds"]),
        tensors["profiles.pooled"].numpy(),
        Importance(**group(tensors, "importance")).ranking,
        [[patch.picture for patch in own] for own in load_patches(run.folder)],
    )
