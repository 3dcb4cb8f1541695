"""Pooling, baselines and exports, on made-up figures."""

import csv
from pathlib import Path

import pytest

from oodlens.report import sweep_charts, sweep_export
from oodlens.report.sweep_comparison import pairs
from oodlens.report.sweep_runs import SweepRun, link_baselines, studies
from oodlens.report.sweep_tables import cell, figure_tables, paper_tables

BASELINE, FULL = (0, 0, 0), (1, 0.1, 50)


def run(lambdas=FULL, seed=0, recipe="paper", value=0.9, classes=(), ood="far", **config):
    per_class = {str(at): {"separability": each} for at, each in enumerate(classes)}
    names = {"recipe": recipe, "data": "demo", "backbone": "tiny", "detector": "energy"}
    names |= {group: config[f"{group}.name"] for group in names if f"{group}.name" in config}
    metrics = names | {"source": "learned", "concepts": 9, "intervals": {"ood": {ood: {}}}}
    metrics["ood"] = {ood: {"detection_completeness": value, "per_class": per_class}}
    config |= dict(zip(("lambda.mse", "lambda.norm", "lambda.sep"), lambdas, strict=True))
    config |= {f"{group}.name": name for group, name in names.items()} | {"seed": seed}
    return SweepRun("job", Path(), {"concepts.count": 9} | config, metrics, [])


def study(*runs):
    link_baselines(runs)
    (only,) = studies(runs)
    return only


def test_mean_and_spread_are_over_seeds_and_never_over_recipes():
    seeds = [run(seed=seed, value=value) for seed, value in enumerate([0.7, 0.8, 0.9, None])]
    balanced, paper = study(*seeds, run(value=0.7), run(recipe="balanced", value=0.1)).settings
    assert cell(paper, "detection_completeness", "far") == "0.800 ± 0.100 (3)"
    assert cell(balanced, "detection_completeness", "far") == "0.100"
    assert cell(balanced, "separability", "far") == "n/a"


def test_other_data_is_another_study():
    first, second = studies([run(**{"data.id": "cats"}), run(**{"data.id": "dogs"})])
    assert "data.id=cats" in first.title and "data.id=dogs" in second.title


def test_relative_separability_is_against_the_same_config_and_seed():
    full = run(seed=1, classes=[2, 9, 40, None, 5])
    strangers = [
        run(BASELINE, 0, classes=[9] * 5),
        run(BASELINE, 1, "balanced", classes=[9] * 5),
        run(BASELINE, 1, classes=[9] * 5, **{"concepts.count": 5}),
    ]
    study(full, *strangers)
    assert full.figure("relative_separability", "far") is None
    study(full, run(BASELINE, 1, classes=[1, 3, 4, 1, None]), *strangers)
    assert full.figure("relative_separability", "far") == 2  # The median of 1, 2 and 9.


def test_published_figures_stand_beside_the_paper_s_grid_only():
    (table,) = paper_tables(study(run(BASELINE), run(), run((7, 0.1, 50)), run((1, 0.1, 25))))
    assert [(row[1], row[3], row[5], row[7]) for row in table.rows] == [
        ("0, 0, 0", "(0.977)", "(0.671)", "(0.453)"),
        ("1, 0.1, 50", "(0.980)", "(0.943)", "(1.839)"),
    ]
    assert table.columns[3] == "(published, other data)" and "recipe paper" in table.title
    assert not list(paper_tables(study(run(seed=0), run(seed=1))))
    theirs = {"data.id": "awa2", "data.aux": "coco", "backbone.name": "inception_v3"}
    (table,) = paper_tables(study(run(BASELINE, **theirs), run(**theirs)))
    assert table.columns[3] == "(published)"


def test_the_baseline_is_set_beside_the_fullest_run():
    baseline, full = run(BASELINE), run()
    found = study(run((0, 0, 50)), run((1, 0.1, 500)), full, baseline, run(seed=1))
    assert [pair[1:] for pair in pairs(found)] == [(baseline, full)]


def test_a_curve_holds_all_else_fixed():
    line = [run((0, 0, sep)) for sep in (0, 10, 50)]
    found = study(*line, run(), run((0, 0, 25), recipe="balanced"))
    ((drawn,),) = sweep_charts._lines(found.settings, "lambda.sep")
    assert [setting.first for setting in drawn] == line


@pytest.fixture
def odd():
    return run(ood="=a|b_%&<i>$\\{x}\n[y]")


def test_names_stay_text_in_markdown_and_latex(odd):
    tables = list(figure_tables(study(odd)))
    assert r"=a\|b\_%\&\<i\>\$\\{x} \[y\]" in sweep_export.markdown(tables, [])
    latex = sweep_export.latex(tables)
    assert r"=a\textbar{}b\_\%\&\textless{}i\textgreater{}\$\textbackslash{}\{x\} {[}y{]}" in latex
    assert latex.isascii()


def test_a_name_is_no_formula_in_the_csv(odd, tmp_path):
    sweep_export.write_csv(tmp_path / "summary.csv", [odd])
    with (tmp_path / "summary.csv").open() as file:
        assert next(csv.DictReader(file))["set"].startswith("'=a|b")
