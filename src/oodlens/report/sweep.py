"""The summary of a sweep: its files, and its page."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from oodlens.errors import OodlensError
from oodlens.files import write_bytes
from oodlens.report import sweep_export
from oodlens.report.page import write_page
from oodlens.report.sweep_charts import curve_panels, trade_off_panels
from oodlens.report.sweep_comparison import Comparison, Evidence, compare, pairs
from oodlens.report.sweep_runs import Study, SweepRun, Unfinished, studies
from oodlens.report.sweep_tables import figure_tables, paper_tables

PAGE = "summary.html"
_MOST_COMPARISONS = 20  # A study's. They hold the page's only photos.


def write_summary(
    folder: Path,
    runs: Sequence[SweepRun],
    unfinished: Sequence[Unfinished],
    evidence: Callable[[SweepRun], Evidence],
) -> None:
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    parts, tables = [], []
    for study in studies(runs):
        own = [*paper_tables(study), *figure_tables(study)]
        curves, trade_offs = list(curve_panels(study)), list(trade_off_panels(study))
        for chart in (chart for panel in (*curves, *trade_offs) for chart in panel.charts):
            write_bytes(folder / "figures" / f"{chart.name}.pdf", chart.pdf)
        parts.append((study, own, curves, trade_offs, *_comparisons(study, evidence)))
        tables += own
    sweep_export.write_csv(folder / "summary.csv", runs)
    texts = {"md": sweep_export.markdown(tables, unfinished), "tex": sweep_export.latex(tables)}
    for suffix, text in texts.items():
        write_bytes(folder / f"summary.{suffix}", text.encode(errors="backslashreplace"))

    def link(run: SweepRun, name: str) -> str | None:
        path = os.path.relpath(run.folder.resolve() / name, folder.resolve())
        return quote(os.fsencode(Path(path).as_posix())) if (run.folder / name).exists() else None

    recipes = sorted({run.metrics["recipe"] for run in runs})
    values = {"runs": runs, "unfinished": unfinished, "recipes": recipes, "link": link}
    write_page(folder / PAGE, "sweep.html", parts=parts, **values)


def _comparisons(
    study: Study, evidence: Callable[[SweepRun], Evidence]
) -> tuple[list[Comparison], list[str]]:
    """Those that can be made, and the reasons for the others."""
    made, left_out, wanted = [], [], list(pairs(study))
    for setting, *runs in wanted[:_MOST_COMPARISONS]:
        try:
            seen = [evidence(run) for run in runs]
        except OodlensError as error:
            left_out.append(str(error))
            continue
        if seen[0].paths == seen[1].paths:
            made.append(compare(setting, runs, seen))
        else:
            left_out.append(f"{runs[0].name} and {runs[1].name} were tested on different images.")
    if more := len(wanted[_MOST_COMPARISONS:]):
        left_out.append(f"{more} more pairs. To see them, summarize fewer folders at a time.")
    return made, left_out
