"""A sweep's tables as plain text cells, which the page, Markdown and LaTeX all show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oodlens.report.page import fixed
from oodlens.report.sweep_published import SET_UP, TABLE_1, has_published_set_up, table_row
from oodlens.report.sweep_runs import LAMBDAS, TITLES, Setting, Study, grouped, spelled

_LAMBDAS = "λ mse, norm, sep"
_DIGITS = {"separability": 2, "effect_size": 2, "relative_separability": 2, "concepts": 0}
_SPREAD = "Mean ± standard deviation over seeds; (n) where only n seeds define a figure."
_NO_FIGURE = "n/a"


@dataclass(frozen=True)
class Table:
    """The first `labels` columns are text, and the others numbers."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int
    note: str


def figure_tables(study: Study) -> Iterator[Table]:
    """One per test set, with a row per setting."""
    settings = study.settings
    has_baseline = any(run.baseline for each in settings for run in each.runs)
    names = [name for name in TITLES if has_baseline or name != "relative_separability"]
    keys = list(dict.fromkeys(key for each in settings for key in each.extra))
    heads = ["#", "Recipe", "Detector", _LAMBDAS, *keys]
    notes = [_SPREAD] if any(len(each.runs) > 1 for each in settings) else []
    if has_baseline:
        notes.append(
            "Relative separability (eq. 8) is against the run with all three λ at 0, and otherwise "
            "the same config and seed. It needs a class with 10 accepted and 10 rejected images."
        )
    if len({each.recipe for each in settings}) > 1:
        notes.append("A λ means something else in each recipe.")
    for ood in study.sets:
        rows = [
            [
                *(str(each.number), each.recipe, each.detector, lambdas_text(each)),
                *(str(each.extra.get(key, "")) for key in keys),
                str(len(each.runs)),
                *(cell(each, name, ood) for name in names),
            ]
            for each in settings
        ]
        columns = [*heads, "Seeds", *(TITLES[name] for name in names)]
        yield Table(f"Test set {ood}: {study.title}", columns, rows, len(heads), " ".join(notes))


def paper_tables(study: Study) -> Iterator[Table]:
    """The paper's Table 1, for each recipe that has at least two of its rows."""
    on_grid = [each for each in study.settings if table_row(each.first) is not None]
    for own in grouped(on_grid, lambda each: each.first.apart_from("seed", "detector", *LAMBDAS)):
        if len({table_row(each.first) for each in own}) < 2:
            continue
        rows = []
        for same in grouped(own, lambda each: (each.detector, table_row(each.first))):
            usual = [each for each in same if each.first.lambdas[0] == each.first.usual_mse]
            rows += [_paper_row(each, study.sets) for each in usual or same]
        rows.sort(key=lambda row: list(TABLE_1).index(row[0].split()[0]))
        same_data = has_published_set_up(own[0].first)
        published = "published" if same_data else "published, other data"
        columns = ["Detector", _LAMBDAS, TITLES["classification_completeness"], f"({published})"]
        for name in ("detection_completeness", "relative_separability"):
            columns += [*(f"{TITLES[name]}, {ood}" for ood in study.sets), f"({published})"]
        note = (
            f"Published figures are those of Choi et al. (2023), for the paper's recipe: {SET_UP}. "
            + ("" if same_data else "They were measured on other data, so compare only trends. ")
            + "By eq. 8 a baseline's relative separability is 0, though the paper prints others."
            + (f" {_SPREAD}" if any(len(each.runs) > 1 for each in own) else "")
        )
        title = ", ".join(filter(None, [own[0].recipe, study.title, spelled(own[0].extra)]))
        yield Table(f"The paper's Table 1: recipe {title}", columns, rows, 2, note)


def cell(setting: Setting, name: str, ood: str) -> str:
    mean, deviation, defined = setting.spread(name, ood)
    if mean is None:
        return _NO_FIGURE
    digits = _DIGITS.get(name, 3)
    text = fixed(mean, digits) + ("" if deviation is None else f" ± {fixed(deviation, digits)}")
    return text if defined == len(setting.runs) else f"{text} ({defined})"


def lambdas_text(setting: Setting) -> str:
    return ", ".join(f"{value:g}" for value in setting.first.lambdas)


def _paper_row(setting: Setting, sets: Sequence[str]) -> list[str]:
    published = TABLE_1[setting.first.metrics["detector"]][table_row(setting.first) or 0]
    names = "classification_completeness", "detection_completeness", "relative_separability"
    row = [setting.detector, lambdas_text(setting)]
    for name, own, theirs in zip(names, (sets[:1], sets, sets), published, strict=True):
        row += [*(cell(setting, name, ood) for ood in own), f"({theirs:.3f})"]
    return row
