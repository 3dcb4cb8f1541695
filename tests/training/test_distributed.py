"""Two CPU processes under DDP."""

import errno
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path

import pytest
import torch
import wandb
from torch.multiprocessing import ProcessRaisedException

from commands import oodlens, tiny
from oodlens.errors import OodlensError
from oodlens.pipeline import learning
from oodlens.training import ranks
from oodlens.training.module import ConceptLearner
from oodlens.training.trainer import build_trainer

TWO = ("trainer.accelerator=cpu", "trainer.devices=2")
# Half of the images are then rejected, so that separability is defined.
THRESHOLD = "detector.threshold=2.3"


def read(path):
    return json.loads(path.read_text())


def notes(folder, kind):
    paths = (folder / f"{kind}.{rank}" for rank in range(2))
    return [path.read_text().splitlines() if path.exists() else [] for path in paths]


@pytest.fixture(scope="module")
def ddp(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ddp")
    script = Path(__file__).with_name("watched_train.py")
    options = *tiny(folder / "cache"), *TWO, THRESHOLD, "trainer.strategy=ddp"
    # In the default output folder, whose name holds a time that the ranks must agree on.
    environment = os.environ | {"NOTES": str(folder)}
    subprocess.run([sys.executable, script, *options], env=environment, cwd=folder, check=True)
    (run,) = folder.glob("outputs/*/*")
    return folder, run


def test_extraction_is_shared_out(ddp):
    first, second = notes(ddp[0], "images")
    assert first and second
    assert len(first + second) == len({*first, *second}) == 120 + 80 + 30 + 30


def test_one_rank_writes_the_run(ddp):
    folder, run = ddp
    first, second = ([p for p in own if p.startswith(str(run))] for own in notes(folder, "written"))
    assert str(run / "run.json") in first and not second


def test_separability_is_trained_on_the_images_of_all_ranks(ddp):
    first, second = (own[:10] for own in notes(ddp[0], "separated"))
    assert first == second
    assert [line.split()[0] for line in first] == ["32"] * 10


def test_the_ranks_end_with_the_same_model(ddp):
    torch.testing.assert_close(*(torch.load(ddp[0] / f"model.{rank}") for rank in range(2)))


def test_two_processes_report_the_same_metrics_as_one(ddp, tmp_path, monkeypatch):
    folder, run = ddp
    initial_model = learning.initial_model

    def trained_model(*arguments):
        model = initial_model(*arguments)
        model.load_state_dict(torch.load(folder / "model.0"))
        return model

    monkeypatch.setattr(learning, "initial_model", trained_model)
    monkeypatch.setattr(ConceptLearner, "training_step", lambda *_: None)
    options = *tiny(folder / "cache"), THRESHOLD, "trainer.accelerator=cpu"
    oodlens("train", *options, f"hydra.run.dir={tmp_path}")
    one, two = (read(each / "run.json")["history"][-1] for each in (tmp_path, run))
    assert {"val/separability", "val/coherency", "val/verdict_agreement"} <= two.keys()
    assert two == pytest.approx(one, rel=1e-4)
    assert read(run / "metrics.json") == read(tmp_path / "metrics.json")


def test_a_sweep_spawns_its_ranks_also_for_a_control(ddp, tmp_path, capfd):
    options = *tiny(ddp[0] / "cache"), *TWO, "concepts.source=pca", "logger=wandb"
    oodlens("train", "-m", *options, "logger.artifact=false", f"hydra.sweep.dir={tmp_path}")
    wandb.teardown()
    record = read(tmp_path / "0" / "run.json")
    assert [row["epoch"] for row in record["history"]] == [1, 2]
    first, last = record["history"]
    assert first["val/coherency"] == last["val/coherency"]  # C stays as it is, and g learns.
    assert first["val/loss_classification"] != last["val/loss_classification"]
    assert "".join(capfd.readouterr()).count("Epoch  2/2") == 1
    leet = [sys.executable, "-m", "wandb", "leet", "summary", tmp_path / "0" / "wandb"]
    assert json.loads(subprocess.check_output(leet))["history_keys"]["val/loss"]["count"] == 2


@pytest.mark.parametrize(
    ("strategy", "in_sweep", "spawns"),
    [("auto", False, False), ("ddp", True, True), ("ddp_spawn", False, True)],
)
def test_no_rank_repeats_a_sweep(tmp_path, strategy, in_sweep, spawns):
    options = {"accelerator": "cpu", "devices": 2, "strategy": strategy}
    assert ranks.spawns(build_trainer(options, tmp_path, in_sweep)) == spawns


@pytest.mark.parametrize("error", [OodlensError("Lower it."), OSError(errno.ENOSPC, "No space")])
def test_a_spawned_rank_s_error_keeps_its_words(tmp_path, error):
    text = "Process 1 terminated:\n" + "".join(traceback.format_exception(error))
    with pytest.raises(type(error)) as raised, ranks.supervised(build_trainer({}, tmp_path)):
        raise ProcessRaisedException(text, 1, 0)
    assert str(raised.value) == str(error)
