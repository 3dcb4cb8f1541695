"""A sweep's tables as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from oodlens.data.tables import write_table
from oodlens.files import replacing
from oodlens.report.sweep_runs import LAMBDAS, TITLES, SweepRun, Unfinished
from oodlens.report.sweep_tables import Table

_NAMED = ("recipe", "data", "backbone", "detector")
_KEYS = ("concepts.source", "concepts.count", "lambda.expl", *LAMBDAS, "seed")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # After a row's end they would be its arguments.
    | {"λ": r"$\lambda$", "±": r"$\pm$", "−": "$-$"}
)


def write_csv(path: Path, runs: Sequence[SweepRun]) -> None:
    rows = list(_rows(runs))
    columns = dict.fromkeys(["run", *_NAMED, *_KEYS, *(key for row in rows for key in row)])
    with replacing(path) as scratch:
        write_table(scratch, list(columns), rows)


def markdown(tables: Sequence[Table], unfinished: Sequence[Unfinished]) -> str:
    lines = []
    for table in tables:
        rule = [":--" if at < table.labels else "--:" for at in range(len(table.columns))]
        head, *body = ([_markdown(text) for text in row] for row in (table.columns, *table.rows))
        lines += [f"### {_markdown(table.title)}", ""]
        lines += [*(f"| {' | '.join(row)} |" for row in (head, rule, *body)), ""]
        lines += [_markdown(table.note), ""] if table.note else []
    if unfinished:
        lines += ["### Jobs without results", ""]
        lines += [f"- {_markdown(f'{j.status}: {j.name}. {j.reason}')}" for j in unfinished] + [""]
    return "\n".join(lines)


def latex(tables: Sequence[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for table in tables:
        layout = "l" * table.labels + "r" * (len(table.columns) - table.labels)
        head, *body = (
            " & ".join(map(_latex, row)) + r" \\" for row in (table.columns, *table.rows)
        )
        lines += [
            r"\begin{table*}",
            rf"\caption{{{_latex(f'{table.title}. {table.note}')}}}",
            r"\resizebox{\textwidth}{!}{%",
            rf"\begin{{tabular}}{{{layout}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            *(r"\end{tabular}}", r"\end{table*}", ""),
        ]
    return "\n".join(lines)


def _rows(runs: Sequence[SweepRun]) -> Iterator[dict[str, object]]:
    keys = {key for run in runs for key in run.config} - {f"{name}.name" for name in _NAMED}
    varied = sorted(key for key in keys if len({str(run.config.get(key)) for run in runs}) > 1)
    for run in runs:
        metrics, intervals = run.metrics, run.metrics["intervals"]
        for ood, own in metrics["ood"].items():
            row: dict[str, object] = {"run": run.name} | {name: metrics[name] for name in _NAMED}
            row |= {key: run.config.get(key) for key in (*_KEYS, *varied)} | {"set": ood}
            names = [name for name in (*TITLES, "accuracy", *own) if name != "per_class"]
            row |= {name: run.figure(name, ood) for name in names}
            row["baseline"] = run.baseline and run.baseline.name
            for name, ends in (intervals | intervals["ood"][ood]).items():
                if name in names:
                    row[f"{name}_low"], row[f"{name}_high"] = ends or (None, None)
            yield row


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~!#]", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
