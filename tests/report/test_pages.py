"""The pages, in a real browser."""

import csv
import os
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from commands import oodlens, tiny
from oodlens.align.names import Name, write_names
from oodlens.data.demo import demo_sets
from oodlens.files import read_json
from oodlens.report.content import MOST_CONCEPTS, load_content
from oodlens.report.media import run_media
from oodlens.report.page import jpeg
from oodlens.report.pages import write_report_page
from oodlens.report.pictures import strips

CLASSES = ("<img src=x onerror=alert(1)>", '=1+1 "{{7*7}}" &amp;', "w" * 150)
SET = "@$\\frac{<b>$" + "s" * 80
FILE = "\"'><script>alert(1)"


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Folders of images whose names are markup, formulas, mathtext and very long."""
    root, sets = tmp_path_factory.mktemp("odd"), demo_sets(15)
    folders = {root / "id" / name: (sets.id, range(at, 96, 8)) for at, name in enumerate(CLASSES)}
    folders |= {root / "aux": (sets.aux, range(20)), root / SET: (sets.ood[1], range(12))}
    for folder, (images, indices) in folders.items():
        folder.mkdir(parents=True)
        for index in indices:
            images.image(index).resize((64, 64)).save(folder / f"{FILE}{index}.png")
    (root / SET / "<i>broken.png").write_text("no image")
    return root


def train_on(odd, inside, cache_dir, folder, *more):
    data = "data=folders", f"data.id='{inside}'", f"data.aux={odd / 'aux'}"
    settings = [each for each in tiny(cache_dir) if not each.startswith("data.")]
    data += (f"data.ood=['{odd / SET}']",)
    oodlens("train", *data, *settings, "report=true", *more, f"hydra.run.dir={folder}")
    return folder


@pytest.fixture(scope="module")
def odd_run(odd, cache_dir):
    return train_on(odd, odd / "id", cache_dir, odd / "run")


def test_the_report_says_what_the_run_found(tiny_run, visit):
    metrics = read_json(tiny_run / "metrics.json")
    worst = min(each["verdict_agreement"] for each in metrics["ood"].values())
    with visit(tiny_run / "report.html") as page:
        header = page.inner_text("header")
        assert "recipe balanced" in header and "data demo" in header
        assert f"{worst:.1%}" in header and f"{metrics['why']['images']} rejected" in header
        assert page.locator(".trust h2").bounding_box()["y"] < 800
        assert f"{metrics['control']['coherency']:.3f}" in page.inner_text("#figures")
        assert page.locator(".class").count() == 8
        assert page.locator(".concept").count() == metrics["concepts"]
        assert page.locator("#scores svg").count() == 2
        link = page.locator("#classes a[href^='#concept-']").first
        link.click()
        assert page.inner_text(":target").startswith(link.inner_text())


def test_odd_names_stay_text_in_the_report(odd_run, visit):
    with visit(odd_run / "report.html") as page:
        text = page.text_content("main")
        assert all(name in text for name in (*CLASSES, SET, FILE, "<i>broken.png"))
    with open(odd_run / "scores.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["set"] for row in rows} == {"id", f"'{SET}"}
    assert f"'{CLASSES[1]}" in {row["label"] for row in rows}
    assert list(run_media(odd_run).histograms) == [SET]


def test_odd_names_stay_text_in_explanations(odd, odd_run, tmp_path, visit):
    record, name = read_json(odd_run / "run.json"), "<u>(a|b" + "n" * 60
    count = record["concepts"]["kept"]
    names = dict.fromkeys(range(count), Name(name, "<s>masks", 0.25))
    write_names(tmp_path / "names.csv", record["id"], count, names)
    images = tmp_path / "images"
    images.mkdir()
    for each in sorted((odd / SET).iterdir())[-4:]:
        (images / each.name).write_bytes(each.read_bytes())
    if sys.platform == "linux":
        Image.new("RGB", (40, 30)).save(images / os.fsdecode(b"latin\xe9.png"))
    common = f"run={odd_run}", f"names={tmp_path / 'names.csv'}"
    oodlens("explain", *common, f"images={images}", f"hydra.run.dir={tmp_path / 'explain'}")
    oodlens("report", *common, f"hydra.run.dir={tmp_path / 'report'}")
    for path in (tmp_path / "explain/explanations.html", tmp_path / "report/report.html"):
        with visit(path) as page:
            text = page.text_content("main")
            assert f"{name} (concept " in text and "name: <s>masks, score 0.25" in text
            assert FILE in text and "<i>broken.png" in text
            assert page.locator("u, s").count() == 0


def test_undefined_figures_come_with_their_reasons(odd, cache_dir, tmp_path, visit):
    """Without labels, without training, and with a threshold that rejects nothing."""
    more = "backbone.head=keep", "concepts.source=pca", "detector.threshold=-1000"
    run = train_on(odd, odd / "id" / CLASSES[2], cache_dir, tmp_path / "run", *more)
    metrics = read_json(run / "metrics.json")
    assert metrics["why"] == dict.fromkeys(("residual", "recovered", "moved_at_random")) | {
        "images": 0
    }
    with visit(run / "report.html") as page:
        text = page.inner_text("main")
    reasons = metrics["reasons"]
    assert reasons["accuracy"] in text and reasons["why"]["recovered"] in text
    assert "have no labels" in text and "global ranking" in text and "can be trusted" not in text
    assert all(warning in text for warning in read_json(run / "run.json")["warnings"][1:])
    assert not re.search(r"\b(nan|None)\b", text)


def test_the_largest_report_is_under_15_mb(tiny_run, tmp_path):
    """Every cap is reached, with noise for pictures, which compresses worst."""
    content, random = load_content(tiny_run), np.random.default_rng(0)

    def noise(side):
        return Image.fromarray(random.integers(0, 256, (side, side, 3), dtype=np.uint8))

    def case():
        return replace(content.example, picture=jpeg(noise(176)))

    group = next(each for each in content.accepted.groups if each.cases)
    groups = [replace(group, cases=[case() for _ in range(3)]) for _ in range(24)]
    view = content.classes[0]
    large = replace(
        content,
        record=content.record
        | {"classes": ["class"] * 1000, "concepts": content.record["concepts"] | {"kept": 1024}},
        accepted=replace(content.accepted, groups=groups),
        classes=[replace(view, cases={kind: case() for kind in view.cases}) for _ in range(50)],
        ranks=[replace(content.ranks[0], concept=concept) for concept in range(1024)],
        strips=strips([[(noise(96), True)] * 6] * 1024, range(1024)),
    )
    write_report_page(tmp_path / "report.html", large, {})
    text = " ".join((tmp_path / "report.html").read_text().split())
    assert (tmp_path / "report.html").stat().st_size < 15e6
    assert "Of 1,000 classes, the 50" in text and f"Of 1,024 concepts, the {MOST_CONCEPTS}" in text
