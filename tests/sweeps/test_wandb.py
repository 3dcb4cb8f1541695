"""Offline throughout: see the variables in conftest.py."""

import json
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
import wandb_workspaces.workspaces as ws
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from commands import error_of, oodlens, tiny
from oodlens.cli import train as command
from oodlens.errors import OodlensError
from oodlens.pipeline import dashboard
from oodlens.pipeline.login import require_login

ROOT = Path(__file__).parents[2]


def leet(verb, job, *options):
    (run,) = job.glob("wandb/offline-run-*")
    line = [sys.executable, "-m", "wandb", "leet", verb, run, *options]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    """No login, settings or staged files of whoever runs the tests."""
    folder = tmp_path_factory.mktemp("wandb")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(folder))
        for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "WANDB_BASE_URL"):
            patch.delenv(name, raising=False)
        patch.setenv("NETRC", str(folder / "none"))
        patch.chdir(folder)
        yield
        wandb.teardown()


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, cache_dir):
    folder = tmp_path_factory.mktemp("runs") / "my-sweep"
    options = "logger=wandb", "lambda.sep=0,50", "detector.threshold=2.3", "report=true"
    oodlens("train", "-m", *tiny(cache_dir), *options, f"hydra.sweep.dir={folder}")
    return [(job, leet("summary", job)) for job in (folder / "0", folder / "1")]


@pytest.fixture
def never_starts(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("W&B was started.")

    for name in ("init", "login", "setup", "Api"):
        monkeypatch.setattr(wandb, name, refuse)


def test_each_job_is_its_own_run_in_the_sweep_s_group(sweep):
    (_, first), (_, second) = sweep
    assert first["run_id"] != second["run_id"]
    for (job, run), sep in zip(sweep, (0, 50), strict=True):
        assert (run["name"], run["state"]) == (
            f"balanced demo energy: lambda.sep={sep}",
            "finished",
        )
        config = run["config"]
        assert (config["recipe"], config["data"], config["lambda.sep"]) == ("balanced", "demo", sep)
        assert config["lambda.mse"] == 1  # In force, where the config has null.
        assert not any(isinstance(value, dict) for value in config.values())
        # A length-prefixed field of the run's record, and no part of a path.
        assert b"\x08my-sweep" in Path(run["file"]).read_bytes(), job


def test_each_run_has_completeness_and_separability_at_every_epoch(sweep):
    keys = "epoch", "val/detection_completeness", "val/separability"
    for job, _ in sweep:
        sent = leet("history", job, "--keys", ",".join(keys))["rows"]
        kept = json.loads((job / "run.json").read_text())["history"]
        assert len(kept) == 2
        assert [[row[k] for k in keys] for row in sent] == [[row[k] for k in keys] for row in kept]


def test_final_figures_media_and_the_model_are_sent(sweep):
    job, run = sweep[1]
    metrics, summary = json.loads((job / "metrics.json").read_text()), run["summary"]
    assert summary["test/far/separability"] == metrics["ood"]["far"]["separability"]
    assert summary["validation/score_correlation"] == metrics["validation"]["score_correlation"]
    assert run["history_keys"]["gallery.nrows"]["last"] == metrics["concepts"]
    assert run["history_keys"]["explanations.nrows"]["last"] > 0
    assert len(list(job.glob("wandb/offline-*/files/media/images/histograms*"))) == 2
    assert b"model.safetensors" in Path(run["file"]).read_bytes()


@pytest.mark.parametrize("name", ["grid", "bayes"])
def test_the_command_line_of_a_sweep_definition(name, tmp_path, cache_dir):
    definition = yaml.safe_load((ROOT / "sweeps" / "wandb" / f"{name}.yaml").read_text())
    drawn = {
        key: {"value": own["values"][-1] if "values" in own else own.get("value", own.get("min"))}
        for key, own in definition["parameters"].items()
    }
    assert definition["command"][:3] == ["${env}", "${interpreter}", "${program}"]
    assert (ROOT / definition["program"]).is_file()
    *fixed, macro = definition["command"][3:]
    arguments = create_sweep_command_args({"args": drawn})[macro.strip("${}")]
    oodlens("train", *fixed, *arguments, *tiny(cache_dir), f"hydra.run.dir={tmp_path}")
    run = leet("summary", tmp_path)
    metric = definition["metric"]["name"]
    assert metric.startswith("validation/") and metric in run["summary"]
    for key in drawn.keys() - {"lambda"}:
        assert run["config"][key] == drawn[key]["value"]


def test_without_a_login_it_says_what_to_do_at_once(tmp_path, never_starts, monkeypatch):
    monkeypatch.setattr(command, "image_sets", lambda data: pytest.fail("Work has begun."))
    message = error_of("train", "logger=wandb", "logger.mode=online", f"hydra.run.dir={tmp_path}")
    assert "wandb login" in message and "logger.mode=offline" in message
    assert "wandb login" in error_of("dashboard", f"hydra.run.dir={tmp_path}/dashboard")


def test_a_key_in_netrc_is_a_login(tmp_path, never_starts, monkeypatch):
    netrc = tmp_path / "netrc"
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("WANDB_BASE_URL", "https://wandb.invalid")
    netrc.write_text("machine other.invalid login user password made-up")
    with pytest.raises(OodlensError, match="not logged in"):
        require_login("online")
    netrc.write_text("machine wandb.invalid login user password made-up")
    require_login("online")


def test_the_dashboard_plots_only_what_runs_send(
    sweep, tmp_path, never_starts, monkeypatch, capsys
):
    saved = []

    def save(view):
        saved.append(view)
        return SimpleNamespace(url="the-address")

    monkeypatch.setattr(dashboard, "require_login", lambda mode: None)
    monkeypatch.setattr(ws.Workspace, "save", save)
    oodlens("dashboard", "entity=team", "ood=[near]", f"hydra.run.dir={tmp_path}")
    (view,) = saved
    assert (view.entity, view.project) == ("team", "oodlens")
    assert "the-address" in capsys.readouterr().out
    spec, run = view._to_model().spec.model_dump_json(), sweep[1][1]
    figures = set(re.findall(r"(?:val|validation|test)/[\w/]+", spec))
    keys = set(re.findall(r"config:(\w+)\.value\"", spec))
    figures.remove("val/classification_completeness")  # Undefined for the tiny classifier.
    assert "test/near/separability" in figures and figures <= run["history_keys"].keys()
    assert "lambda_sep" in keys and keys <= run["config"].keys()
