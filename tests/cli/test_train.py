import csv
import json
import shutil
import subprocess
import sys

import pytest
from sklearn.metrics import roc_auc_score

from commands import error_of, on_folders, oodlens, tiny
from data.miniature import archive_server  # noqa: F401
from oodlens import load
from oodlens.features.extraction import Extractor


def read(folder, name):
    with open(folder / name, encoding="utf-8") as file:
        return json.load(file) if name.endswith("json") else list(csv.DictReader(file))


@pytest.fixture
def train(tmp_path, cache_dir):
    def run(*overrides, name="run"):
        oodlens("train", *tiny(cache_dir), *overrides, f"hydra.run.dir={tmp_path / name}")
        return tmp_path / name

    return run


def test_the_run_folder_keeps_the_contract(tiny_run):
    metrics, scores = read(tiny_run, "metrics.json"), read(tiny_run, "scores.csv")
    assert (metrics["recipe"], metrics["data"], metrics["detector"]) == (
        "balanced",
        "demo",
        "energy",
    )
    assert ",".join(scores[0]) == (
        "path,set,label,predicted,score,concept_world_score,verdict,concept_world_verdict"
    )
    rows = [row for row in scores if row["set"] in ("id", "far")]
    auroc = roc_auc_score([row["set"] == "id" for row in rows], [float(r["score"]) for r in rows])
    agreement = sum(row["verdict"] == row["concept_world_verdict"] for row in rows) / len(rows)
    far = metrics["ood"]["far"]
    assert (far["auroc"], far["verdict_agreement"]) == pytest.approx((auroc, agreement))
    assert metrics["intervals"]["ood"]["far"].keys() == far.keys()
    epochs = read(tiny_run, "metrics.csv")
    assert [(row["epoch"], row["recipe"]) for row in epochs] == [
        ("1", "balanced"),
        ("2", "balanced"),
    ]
    assert {"val/classification_completeness", "val/detection_completeness"} <= epochs[0].keys()
    logged = "verdict_agreement coherency loss_classification loss_expl"
    for name in [*logged.split(), "loss_mse", "loss_norm", "loss_sep"]:
        assert all(row[f"val/{name}"] for row in epochs), name


def test_separability_is_logged_each_epoch_where_the_detector_rejects_images(train):
    epochs = read(train("data.images_per_class=40"), "metrics.csv")
    assert [float(row["val/separability"]) > 0 for row in epochs] == [True, True]


def test_the_same_seed_gives_the_same_figures(train):
    first, again, other = train(name="a"), train(name="b"), train("seed=1", name="c")
    assert read(first, "metrics.json") == read(again, "metrics.json")
    assert read(first, "metrics.json")["coherency"] != read(other, "metrics.json")["coherency"]


@pytest.mark.parametrize(
    "overrides",
    [
        ["detector=mahalanobis", "lambda.sep=0"],
        ["detector=godin", "recipe=paper", "recipe.separability=per_class"],
        ["detector=knn", "concepts.source=nmf", "seed=2"],
    ],
)
def test_a_second_run_extracts_nothing_and_opens_again(tiny_run, train, monkeypatch, overrides):
    monkeypatch.setattr(Extractor, "run", lambda *arguments: pytest.fail("ran the backbone"))
    folder = train(*overrides)
    assert load(folder).metrics["detector"] == overrides[0].split("=")[1]


def test_odins_step_reaches_training_and_explanations(train, folders):
    plain = read(train(*on_folders(folders), "detector=odin", name="plain"), "scores.csv")
    folder = train(*on_folders(folders), "detector=odin", "detector.epsilon=0.002")
    stepped = read(folder, "scores.csv")
    assert sum(float(row["score"]) for row in stepped) > sum(float(row["score"]) for row in plain)
    (explanation,) = load(folder).explain(stepped[0]["path"])
    assert explanation.score == pytest.approx(float(stepped[0]["score"]), abs=1e-6)


def test_a_wrecking_lambda_and_a_missing_gradient_are_warned_of(train):
    wrecked = read(train("recipe=paper", "detector=mahalanobis", "lambda.mse=10"), "run.json")
    assert any("Try lambda.mse=" in warning for warning in wrecked["warnings"])
    detached = read(train("detector=pytorch_ood", "detector.method=KNN", name="knn"), "run.json")
    assert any("no gradients" in warning for warning in detached["warnings"])
    assert detached["recipe"]["weights"]["mse"] == 0


def test_broken_files_are_counted_and_synthetic_images_stand_in(train, folders, tmp_path):
    root = shutil.copytree(folders, tmp_path / "photos")
    (next((root / "id").iterdir()) / "empty.jpg").touch()
    record = read(
        train(*on_folders(root), "data.aux=synthetic", "detector.threshold=1.5"), "run.json"
    )
    assert record["data"]["skipped_count"] == 1 and "empty.jpg" in record["data"]["skipped"][0]
    assert (record["data"]["aux"], record["thresholds"]["canonical"]) == ("synthetic", 1.5)


def test_paths_with_accents_and_brackets_need_no_inner_quotes(train, folders, tmp_path):
    root = shutil.copytree(folders, tmp_path / "Zoë's Vögel (2024)")
    metrics = read(train(*on_folders(root), name="läuft=1"), "metrics.json")
    assert metrics == read(train(*on_folders(folders)), "metrics.json")


def test_evaluate_repeats_the_figures_and_leaves_the_run_alone(train, folders, tmp_path, cache_dir):
    run = train(*on_folders(folders))
    before = {path: path.read_bytes() for path in run.rglob("*.*")}
    other = shutil.copytree(folders / "ood", tmp_path / "other")
    command = "evaluate", f"run={run}", f"cache_dir={cache_dir}"
    oodlens(*command, f"data.ood=[{other}]", f"hydra.run.dir={tmp_path}/again")
    assert (
        read(tmp_path / "again", "metrics.json")["ood"]["other"]
        == read(run, "metrics.json")["ood"]["ood"]
    )
    assert "used for training" in error_of(
        *command, f"data.ood=[{folders}/aux]", f"hydra.run.dir={tmp_path}/x"
    )
    assert "already holds a run" in error_of(*command, f"hydra.run.dir={run}")
    assert before == {path: path.read_bytes() for path in run.rglob("*.*")}


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("data.id={tmp}/missing", "does not exist"),
        ("data.aux={tmp}/empty", "empty"),
        ("data.id={tmp}/single", "single class"),
        ("data.id={tmp}/small", "too few to split"),
        ("data.ood=[{photos}/aux]", "also used for training"),
        ("backbone.layer=stage9", "Layers that work: stage4"),
        ("backbone=resnet_1", "no model 'resnet_1'"),
        ("lambda.sep=-1", "lambda.sep"),
        ("lambda.spe=1", "lambda.spe"),
        ("detector=mahal", "mahalanobis"),
        ("concepts=50", "concepts.count=50"),
        ("+lambda.foo=1", "lambda.foo"),
        ("backbone.preprocessing=224", "backbone.preprocessing.size=224"),
        ("concepts.count=0", "concepts.count"),
        ("+trainer.precision=16-mixed", "backbone.precision"),
    ],
)
def test_bad_input_is_named_before_any_extraction(tmp_path, folders, override, cause):
    (tmp_path / "empty").mkdir()
    first, second, *_ = (folders / "id").iterdir()
    for name in ("single", "small"):
        shutil.copytree(first, tmp_path / name / "a")
    (tmp_path / "small" / "b").mkdir()
    shutil.copy(next(second.iterdir()), tmp_path / "small" / "b")
    arguments = *tiny(tmp_path / "cache"), *on_folders(folders), f"hydra.run.dir={tmp_path}/run"
    assert cause in error_of("train", *arguments, override.format(tmp=tmp_path, photos=folders))
    assert not list(tmp_path.glob("cache/features/*")) and not (tmp_path / "run/run.json").exists()


def test_a_loss_that_overflows_ends_the_run(tmp_path, cache_dir):
    message = error_of("train", *tiny(cache_dir), "lambda.norm=1e300", f"hydra.run.dir={tmp_path}")
    assert "'norm'" in message and read(tmp_path, "job.json")["status"] == "failed"
    assert not (tmp_path / "run.json").exists() and not (tmp_path / "metrics.json").exists()


@pytest.mark.parametrize("arguments", [["train", "--help"], ["train", "lambda.sep=-1"], ["cache"]])
def test_help_and_argument_errors_do_not_wait_for_torch(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "oodlens", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == ("lambda.sep=-1" in arguments)
    assert "hydra" in done.stderr and "| torch\n" not in done.stderr.replace("  ", "")


def test_the_papers_set_up_runs_from_downloaded_archives(archive_server, tmp_path):  # noqa: F811
    common = f"data.root={tmp_path}/data", f"hydra.run.dir={tmp_path}/download"
    oodlens(
        "download", "data=awa2", f"mirror={archive_server.url}", "checksums.textures=null", *common
    )
    oodlens(
        *("train", "experiment=paper", common[0], "backbone.pretrained=false"),
        *("backbone.preprocessing.size=107", "backbone.preprocessing.resize=107"),
        *("trainer.max_epochs=1", "recipe.steps_per_epoch=2", "concepts.count=6", "report=false"),
        *(f"cache_dir={tmp_path}/cache", f"hydra.run.dir={tmp_path}/run"),
    )
    record, metrics = read(tmp_path / "run", "run.json"), read(tmp_path / "run", "metrics.json")
    assert list(metrics["ood"]) == ["places", "sun", "textures"] and metrics["recipe"] == "paper"
    assert [record["data"]["counts"][part] for part in ("train", "val", "test")] == [48, 6, 6]
    assert (record["backbone"]["layer"], record["backbone"]["head"]) == ("Mixed_7c", "maxpool")
    assert load(tmp_path / "run").classes == tuple(record["classes"])
