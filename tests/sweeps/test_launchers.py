import re
from pathlib import Path

import pytest
from joblib.externals.loky import get_reusable_executor

from commands import error_of, oodlens, tiny
from oodlens.cli import multirun
from oodlens.cli import train as command
from oodlens.pipeline import train
from oodlens.pipeline.jobs import read_jobs

PRESETS = Path(__file__).parents[2] / "sweeps"


def finished(sweep, key):
    return [run.config[key] for run in read_jobs([sweep])[0]]


def test_a_failed_job_stops_no_other_and_a_restart_skips_the_finished(
    tmp_path, cache_dir, monkeypatch
):
    sweep = "train", "-m", *tiny(cache_dir), "lambda.sep=0,-1,50", f"hydra.sweep.dir={tmp_path}"
    assert "lambda.sep must be" in error_of(*sweep)
    assert finished(tmp_path, "lambda.sep") == [0, 50]
    (job,) = read_jobs([tmp_path])[1]
    assert (job.name, job.status) == ("1", "failed") and "not -1" in job.reason

    written = {path: path.stat().st_mtime_ns for path in (tmp_path / "0").glob("[!.]*")}
    (tmp_path / "2" / "run.json").unlink()
    (tmp_path / "2" / "job.json").unlink()
    trained, learn = [], train.learn
    monkeypatch.setattr(train, "learn", lambda *a: trained.append(a[0].lambdas) or learn(*a))
    error_of(*sweep)
    assert [lambdas["sep"] for lambdas in trained] == [50]
    assert {path: path.stat().st_mtime_ns for path in written} == written


def test_joblib_on_a_cold_cache(tmp_path, capfd):
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    options = *tiny(tmp_path / "cache"), "detector=msp,energy", f"hydra.sweep.dir={tmp_path}/sweep"
    try:
        oodlens("train", "-m", *launcher, *options)
    finally:
        get_reusable_executor().shutdown()
    assert finished(tmp_path / "sweep", "detector.name") == ["msp", "energy"]
    counts = re.findall(r"Ran the backbone on (\d+) images", capfd.readouterr().out)
    assert sum(map(int, counts)) == 120 + 80 + 30 + 30


def test_submitit_with_a_failing_job(tmp_path, cache_dir):
    options = *tiny(cache_dir), "concepts.count=0,6", f"hydra.sweep.dir={tmp_path}"
    message = error_of("train", "-m", "hydra/launcher=submitit_local", *options)
    assert "concepts.count must be" in message
    assert finished(tmp_path, "concepts.count") == [6]


def jobs_of(preset, folder, monkeypatch, *overrides):
    """The settings of a preset's jobs, which are composed and checked but not trained."""
    jobs, summarized = [], []

    def record(config, place):
        jobs.append((config, command.read_settings(config)))

    monkeypatch.setattr(command, "main", record)
    monkeypatch.setattr(multirun.Summarize, "on_multirun_end", lambda *a, **k: summarized.append(1))
    oodlens("train", "-cd", PRESETS, "-cn", preset, f"hydra.sweep.dir={folder}", *overrides)
    assert summarized == [1] and not any(settings.report for _, settings in jobs)
    return jobs


def test_table1_is_five_detectors_by_four_rows(tmp_path, monkeypatch):
    jobs = jobs_of("table1", tmp_path, monkeypatch)
    rows = [(0, 0, 0), (None, 0.1, 0), (0, 0, 50), (None, 0.1, 50)]
    assert [
        (config["detector"]["name"], s.lambdas.mse, s.lambdas.norm, s.lambdas.sep)
        for config, s in jobs
    ] == [(d, *row) for d in ("msp", "odin", "godin", "energy", "mahalanobis") for row in rows]
    assert {settings.recipe for _, settings in jobs} == {"paper"}


@pytest.mark.parametrize(
    ("preset", "varied", "held"),
    [
        ("fig6_mse", "mse", {"norm": 0.1, "sep": 0}),
        ("fig6_sep", "sep", {"mse": 0, "norm": 0}),
    ],
)
def test_fig6_takes_another_recipe_and_other_data(tmp_path, monkeypatch, preset, varied, held):
    jobs = jobs_of(preset, tmp_path, monkeypatch, "recipe=balanced", "data=awa2")
    assert len({config["lambda"][varied] for config, _ in jobs}) == len(jobs) == 5
    for config, settings in jobs:
        assert held.items() <= config["lambda"].items()
        assert (settings.recipe, config["data"]["name"]) == ("balanced", "awa2")


@pytest.mark.parametrize(
    ("preset", "key", "values"),
    [
        ("concepts", "concepts", [5, 10, 25, 50, 100]),
        ("controls", "source", ["learned", "random", "pca", "kmeans", "nmf"]),
        ("seeds", "seed", [0, 1, 2]),
    ],
)
def test_other_presets(tmp_path, monkeypatch, preset, key, values):
    assert [getattr(s, key) for _, s in jobs_of(preset, tmp_path, monkeypatch)] == values
