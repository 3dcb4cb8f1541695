"""Kills, signals and full disks, each at a chosen point of a forked process."""

import errno
import itertools
import json
import multiprocessing
import os
import resource
import signal
from collections import Counter
from unittest import mock

import pytest
import torch

from commands import error_of, oodlens, tiny
from oodlens.features import cache
from oodlens.features.extraction import Extractor
from oodlens.pipeline import train
from oodlens.pipeline.jobs import read_jobs
from oodlens.pipeline.workspace import workspace
from oodlens.training.module import ConceptLearner

FORK = multiprocessing.get_context("fork")
IMAGES, CHUNK = 120 + 80 + 30 + 30, 32
RESULTS = ("metrics.json", "metrics.csv", "scores.csv", "model.safetensors")


def start(folder, cache_dir, *overrides, prepare=lambda: None):
    """Train in a fork, which notes each image that it extracts and each step that it takes."""

    def note(kind, items):
        with open(f"{folder}.{kind}", "a") as file:
            file.write("".join(f"{item}\n" for item in items))

    def child():
        torch.set_num_threads(1)  # A thread pool does not survive a fork.
        cache.CHUNK = CHUNK
        before(Extractor, "_extract", lambda _, s, at, __: note("images", (s.paths[i] for i in at)))
        before(ConceptLearner, "on_train_batch_start", lambda m, *_: note("steps", [m.global_step]))
        prepare()
        oodlens("train", *tiny(cache_dir), f"hydra.run.dir={folder}", *overrides)

    process = FORK.Process(target=child)
    process.start()
    return process


def status(process):
    process.join()
    return process.exitcode


def before(owner, name, action):
    original = getattr(owner, name)

    def wrapper(*arguments):
        action(*arguments)
        return original(*arguments)

    setattr(owner, name, wrapper)


def signal_at(owner, name, call, number=signal.SIGKILL):
    calls = itertools.count(1)
    return lambda: before(
        owner, name, lambda *_: next(calls) == call and os.kill(os.getpid(), number)
    )


def kill_before_renaming(name, call=1):
    """The file's new content is then on disk, under its scratch name."""
    calls = itertools.count(1)

    def kill(source, target):
        if os.path.basename(target) == name and next(calls) == call:
            os.kill(os.getpid(), signal.SIGKILL)

    return lambda: before(os, "replace", kill)


def notes(folder, kind):
    return folder.with_suffix(f".{kind}").read_text().splitlines()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_results(folder, reference):
    for name in RESULTS:
        assert (folder / name).read_bytes() == (reference / name).read_bytes(), name
    assert json.loads((folder / "job.json").read_text())["status"] == "finished"
    assert not [*folder.rglob("*.partial"), *folder.glob("*.ckpt")]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uninterrupted") / "run"
    assert status(start(folder, folder.parent / "cache")) == 0
    return folder


@pytest.fixture
def warm(reference):
    return reference.parent / "cache"


def test_a_killed_extraction_keeps_its_finished_chunks(tmp_path, reference):
    run, cold = tmp_path / "run", tmp_path / "cache"
    assert status(start(run, cold, prepare=signal_at(Extractor, "_extract", 11))) == -9
    assert len(notes(run, "images")) == 80
    assert not list(cold.glob(f"*/{cache.MANIFEST}"))
    assert status(start(run, cold)) == 0
    assert len(notes(run, "images")) == IMAGES + 80 - 2 * CHUNK
    assert_same_results(run, reference)


@pytest.mark.parametrize(
    ("kill", "steps"),
    [
        (signal_at(ConceptLearner, "on_train_batch_start", 8), [*range(7), *range(5, 10)]),
        (kill_before_renaming(".last.ckpt", 2), [*range(10), *range(5, 10)]),
        (kill_before_renaming("model.safetensors"), range(10)),
        (kill_before_renaming("run.json"), range(10)),
    ],
    ids=["training", "checkpoint", "model", "record"],
)
def test_a_killed_run_resumes_from_its_last_epoch(tmp_path, reference, warm, kill, steps):
    run = tmp_path / "run"
    assert status(start(run, warm, prepare=kill)) == -9
    finished, (job,) = read_jobs([tmp_path])
    assert (finished, job.status) == ([], "killed")
    assert status(start(run, warm)) == 0
    assert notes(run, "steps") == list(map(str, steps))
    assert_same_results(run, reference)


def test_sigterm_exits_non_zero_and_can_be_resumed(tmp_path, reference, warm):
    run, stop = (
        tmp_path / "run",
        signal_at(ConceptLearner, "on_train_batch_start", 7, signal.SIGTERM),
    )
    assert status(start(run, warm, prepare=stop)) == 128 + signal.SIGTERM
    assert not (run / "run.json").exists()
    assert status(start(run, warm)) == 0
    assert_same_results(run, reference)


def test_two_jobs_on_a_cold_cache_run_the_backbone_once_per_image(tmp_path, reference):
    both_inside, runs = FORK.Barrier(2), [tmp_path / "a", tmp_path / "b"]

    def meet():  # Each then holds a chunk of the same entry.
        calls = itertools.count()
        before(Extractor, "_extract", lambda *_: next(calls) or both_inside.wait(120))

    jobs = [start(run, tmp_path / "cache", prepare=meet) for run in runs]
    assert [status(job) for job in jobs] == [0, 0]
    counts = Counter(path for run in runs for path in notes(run, "images"))
    assert len(counts) == IMAGES and set(counts.values()) == {1}
    for run in runs:
        assert_same_results(run, reference)


@pytest.mark.parametrize("filled_by", ["cache", "checkpoint"])
def test_a_file_size_limit_is_a_clear_error(tmp_path, reference, warm, filled_by, capfd):
    run, earlier = tmp_path / "run", contents(reference)
    cache_dir = tmp_path / "cache" if filled_by == "cache" else warm

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    assert status(start(run, cache_dir, prepare=limit)) == 1
    printed = capfd.readouterr().err
    assert "Error: File too large" in printed and "Traceback" not in printed
    assert not (run / "run.json").exists() and contents(reference) == earlier
    assert status(start(run, cache_dir)) == 0
    assert_same_results(run, reference)


def test_a_disk_that_fills_while_saving_loses_no_epoch(tmp_path, reference, warm, capfd):
    run, full = tmp_path / "run", OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill():  # From then on nothing can be written, not even the job's status.
        before(train, "save_patches", lambda *_: mock.patch("os.fsync", side_effect=full).start())

    assert status(start(run, warm, prepare=fill)) == 1
    assert "Error: No space left on device" in capfd.readouterr().err
    assert not (run / "run.json").exists()
    assert status(start(run, warm)) == 0
    assert len(notes(run, "steps")) == 10
    assert_same_results(run, reference)


def test_another_config_is_refused_and_changes_nothing(reference, warm):
    def state():
        return contents(reference), [p.stat().st_mtime_ns for p in sorted(reference.rglob("*"))]

    earlier = state()
    message = error_of("train", *tiny(warm), "lambda.sep=7", f"hydra.run.dir={reference}")
    assert "lambda.sep was 50, and is now 7" in message
    assert state() == earlier


def test_a_folder_in_use_is_refused(tmp_path, warm):
    with workspace(tmp_path, "train", {}):
        assert "Another command" in error_of("train", *tiny(warm), f"hydra.run.dir={tmp_path}")
        assert json.loads((tmp_path / "job.json").read_text())["status"] == "running"
