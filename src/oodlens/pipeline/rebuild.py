"""`oodlens report`: a run's report again, from what the run keeps. It needs no torch."""

from pathlib import Path

from oodlens.align.names import read_names
from oodlens.errors import OodlensError
from oodlens.pipeline.folder import REPORT, read_record
from oodlens.report.content import CONTENT, load_content
from oodlens.report.pages import write_report_page


def rebuild_report(run: Path, names: Path | None, output: Path) -> Path:
    record = read_record(run)
    named = {} if names is None else read_names(names, record["id"], record["concepts"]["kept"])
    if (content := load_content(run, named)) is None:
        if record["config"].get("report", True):
            raise OodlensError(f"{run / CONTENT} is missing. Copy the whole run folder again.")
        raise OodlensError(
            f"The run in {run} was trained with report=false, so it has no report to rebuild. "
            "Train it again with report=true."
        )
    write_report_page(output / REPORT, content, named)
    return output / REPORT
