"""A run's main figures, for the terminal."""

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_PER_SET = (
    "auroc",
    "fpr95",
    "detection_completeness",
    "verdict_agreement",
    "verdict_agreement_same_threshold",
    "score_correlation",
    "separability",
    "effect_size",
)


def print_figures(metrics: Mapping[str, Any]) -> None:
    """`metrics` is the content of metrics.json."""
    intervals, console = metrics["intervals"], Console(highlight=False)
    title = "Recipe {recipe}, data {data}, detector {detector}: {concepts} concepts ({source})"
    console.print(Text(f"\n{title.format_map(metrics)}", "bold"), soft_wrap=True)
    for name in ("accuracy", "classification_completeness", "coherency"):
        console.print(Text(f"  {name} {_cell(metrics[name], intervals[name])}"))
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in metrics["ood"]:
        table.add_column(Text(name))
    for name in _PER_SET:
        cells = (
            _cell(each[name], intervals["ood"][key][name]) for key, each in metrics["ood"].items()
        )
        table.add_row(
            name.replace("verdict_agreement_same", "  at the same").replace("_", " "),
            *map(Text, cells),
        )
    console.print(table)


def _cell(value: float | None, interval: list[float] | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" + (f" [{interval[0]:.3f}, {interval[1]:.3f}]" if interval else "")
