"""What a report is made from, and making it again."""

import csv
import shutil
import subprocess
import sys

import pytest

from commands import error_of, oodlens
from oodlens.files import read_json, write_json
from oodlens.report.content import CONTENT, load_content
from oodlens.report.media import run_media


@pytest.fixture
def copy(tiny_run, tmp_path):
    return shutil.copytree(tiny_run, tmp_path / "copy")


def test_mistakes_are_those_of_the_scores_file_grouped_by_cause(tiny_run):
    content = load_content(tiny_run)
    with open(tiny_run / "scores.csv", newline="") as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    for mistakes, inside in ((content.rejected, True), (content.accepted, False)):
        among = {path: row for path, row in rows.items() if (row["set"] == "id") == inside}
        wrong = {path for path, row in among.items() if (row["verdict"] == "ID") != inside}
        counts = [group.count for group in mistakes.groups]
        assert (mistakes.count, sum(counts), mistakes.among) == (len(wrong), len(wrong), len(among))
        assert counts == sorted(counts, reverse=True)
        for group in mistakes.groups:
            assert {case.explanation.path for case in group.cases} <= wrong
            assert all(case.explanation.cause == group.concept for case in group.cases)
    truths = [(case.against_truth, rows[case.explanation.path]) for case in content.cases()]
    assert any(truth for truth, _ in truths)
    for truth, row in truths:
        misclassified = row["label"] not in ("", row["predicted"])
        assert (truth and truth.against) == (row["label"] if misclassified else None)


def test_the_report_is_rebuilt_from_two_files_without_torch(tiny_run, tmp_path):
    for name in ("run.json", CONTENT):
        shutil.copy(tiny_run / name, tmp_path)
    code = (
        "import sys; from oodlens.cli.main import main; main(); assert 'torch' not in sys.modules"
    )
    arguments = "report", f"run={tmp_path}", f"hydra.run.dir={tmp_path / 'again'}"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "again/report.html") in done.stdout
    assert (tmp_path / "again/report.html").read_text() == (tiny_run / "report.html").read_text()


def test_the_run_itself_is_never_the_output(copy):
    assert "already holds a run" in error_of("report", f"run={copy}", f"hydra.run.dir={copy}")


def test_a_run_without_its_content_gets_a_message(copy, tmp_path):
    arguments = "report", f"run={copy}", f"hydra.run.dir={tmp_path / 'out'}"
    (copy / CONTENT).write_bytes((copy / CONTENT).read_bytes()[:500])
    assert "is damaged" in error_of(*arguments)
    (copy / CONTENT).unlink()
    assert "is missing" in error_of(*arguments)
    record = read_json(copy / "run.json")
    write_json(copy / "run.json", record | {"config": record["config"] | {"report": False}})
    assert "trained with report=false" in error_of(*arguments)
    assert run_media(copy) is None


def test_names_of_another_run_are_refused(tiny_run, tmp_path):
    names = tmp_path / "names.csv"
    arguments = "report", f"run={tiny_run}", f"names={names}", f"hydra.run.dir={tmp_path / 'out'}"
    names.write_text("concept,name,run\n3,stripes,run-abc\n")
    assert "are for run abc" in error_of(*arguments)
    names.write_text("concept,name\n3,stripes\n")
    oodlens(*arguments)
    assert "stripes (concept 3)" in (tmp_path / "out/report.html").read_text()


def test_media_hold_plain_pictures_and_rows(tiny_run):
    media, kept = run_media(tiny_run), read_json(tiny_run / "metrics.json")["concepts"]
    assert sorted(row["concept"] for row in media.gallery) == list(range(kept))
    assert media.gallery[0]["patches"].size == (6 * 96, 96)
    assert list(media.histograms) == ["near", "far"]
    row = next(row for row in media.explanations if row["heat_map"])
    assert row["heat_map"].size == row["image"].size and row["heat_map"] != row["image"]
    assert f"concept {row['cause']} " in row["sentence"]
