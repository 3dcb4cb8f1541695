"""What a release promises: its names, and the runs that it wrote."""

import csv
from pathlib import Path

import pytest

import oodlens
from oodlens.data.demo import demo_sets

FORMAT_1 = Path(__file__).parent / "fixtures" / "run-format-1"


def test_every_public_name_exists_and_is_documented():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
    for name in oodlens.__all__:
        assert getattr(oodlens, name).__name__ == name and f"`{name}" in reference


def test_a_run_of_format_1_opens_and_gives_its_stored_scores(cache_dir):
    with open(FORMAT_1 / "scores.csv", encoding="utf-8") as file:
        stored = [row for row in csv.DictReader(file) if row["set"] == "far"]
    run, images = oodlens.load(FORMAT_1), demo_sets(10).ood[1]
    for row, why in zip(stored, run.explain(images), strict=True):
        assert (why.path, why.predicted) == (row["path"], row["predicted"])
        expected = float(row["score"]), float(row["concept_world_score"])
        assert (why.score, why.concept_world_score) == pytest.approx(expected, rel=1e-2)
    again = run.evaluate([images], cache_dir=cache_dir)
    assert again["ood"]["far"]["auroc"] == pytest.approx(
        run.metrics["ood"]["far"]["auroc"], abs=0.01
    )
