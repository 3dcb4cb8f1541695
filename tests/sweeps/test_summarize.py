import csv
import json
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import Error, sync_playwright

from commands import error_of, oodlens, tiny
from oodlens.pipeline.jobs import read_jobs
from oodlens.pipeline.workspace import workspace

PRESETS = Path(__file__).parents[2] / "sweeps"
ODD = "<b id=odd>$a_$ #1"


def state(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Two rows of Table 1, without their cache."""
    folder = tmp_path_factory.mktemp("sweeps")
    options = *tiny(folder / "cache"), "detector=energy", "lambda=baseline,full"
    oodlens("train", "-cd", PRESETS, "-cn", "table1", *options, f"hydra.sweep.dir={folder}/table1")
    shutil.rmtree(folder / "cache")
    return folder / "table1"


@pytest.fixture(scope="module")
def summary(sweep, tmp_path_factory):
    """Of a sweep that is still going, with a job in every state."""
    folder = tmp_path_factory.mktemp("going")
    for job in "01":
        copy = shutil.copytree(sweep / job, folder / "sweep" / ODD / job)
        for name in ("metrics.json", "images.json"):
            (copy / name).write_text((copy / name).read_text().replace('"near"', f'"{ODD}"'))
    (copy / "report.html").write_text("A report.")
    jobs = folder / "sweep"
    with pytest.raises(ValueError), workspace(jobs / "failed", "train", {}):
        raise ValueError(ODD)
    (jobs / "killed").mkdir()
    (jobs / "killed" / "job.json").write_text('{"command": "train", "status": "running"}')
    (jobs / "damaged").mkdir()
    (jobs / "damaged" / "run.json").write_text("{")
    with workspace(jobs / "going", "train", {}):
        before = state(jobs)
        oodlens("summarize", f"sweep={jobs}", f"hydra.run.dir={folder}/summary")
        assert state(jobs) == before
    return folder / "summary"


def test_a_preset_ends_with_a_row_per_run_and_set(sweep):
    with (sweep / "summary" / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["run"], row["set"]) for row in rows] == [
        (job, ood) for job in "01" for ood in ("near", "far")
    ]
    for row in rows:
        metrics = json.loads((sweep / row["run"] / "metrics.json").read_text())
        interval = metrics["intervals"]["ood"][row["set"]]["score_correlation"]
        assert float(row["score_correlation"]) == metrics["ood"][row["set"]]["score_correlation"]
        assert float(row["score_correlation_high"]) == interval[1]
        assert float(row["lambda.mse"]) == metrics["lambda"]["mse"]
        assert (row["recipe"], row["baseline"]) == ("paper", "0")
    for name in ("summary.md", "summary.tex"):
        assert "(0.943)" in (sweep / "summary" / name).read_text()


def test_jobs_without_results_are_listed(summary):
    text = (summary / "summary.md").read_text()
    for line in ("unreadable: damaged", "failed: failed", "running: going", "killed: killed"):
        assert f"- {line}." in text


def test_linked_jobs_count_once(sweep, tmp_path):
    (tmp_path / "linked").symlink_to(sweep)
    (tmp_path / "again").symlink_to(sweep / "1")
    (tmp_path / "loop").symlink_to(tmp_path)
    runs, unfinished = read_jobs([tmp_path, sweep])
    assert sorted(run.folder.resolve() for run in runs) == [sweep / "0", sweep / "1"]
    assert not unfinished


def test_a_sweep_without_a_finished_job_has_a_summary(tmp_path):
    with workspace(tmp_path / "sweep" / "0", "train", {}):
        oodlens("summarize", f"sweep=[{tmp_path}/sweep]", f"hydra.run.dir={tmp_path}/summary")
    assert "1 job without results" in (tmp_path / "summary" / "summary.html").read_text()


def test_bad_input(tmp_path):
    output = f"hydra.run.dir={tmp_path}/summary"
    assert "Give sweep=DIR" in error_of("summarize", output)
    assert "does not exist" in error_of("summarize", f"sweep={tmp_path}/none", output)
    assert "no training job" in error_of("summarize", f"sweep={tmp_path}", output)


def test_the_page_in_a_browser(summary):
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            pytest.skip("Chromium is not installed")
        page, problems, requests = browser.new_page(), [], []
        page.on("console", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto((summary / "summary.html").as_uri())
        for width in (1280, 400):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
        assert not problems and all(url.startswith(("file:", "data:")) for url in requests)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        text = page.inner_text("main")
        assert ODD in text and not page.locator("#odd").count()
        assert "Full method" in text and "of 12 concepts kept" in text
        assert page.locator(".strip").count() == 10 and page.locator(".panel").count() >= 3
        assert page.locator(".chart").count() == 3
        swatch = page.locator(".legend i").first
        assert swatch.evaluate("each => getComputedStyle(each).display") == "inline-block"
        links = [urlsplit(url) for url in page.evaluate("[...document.links].map(a => a.href)")]
        assert any(link.path.endswith("report.html") for link in links)
        for link in links:
            assert Path(unquote(link.path)).is_file()
            assert not link.fragment or page.locator(f"#{link.fragment}").count()
