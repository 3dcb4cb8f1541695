import csv
import json
import shutil

import numpy as np
import pytest

from commands import error_of, oodlens
from oodlens import load
from oodlens.data.demo import demo_sets
from oodlens.files import read_json, write_json
from oodlens.pipeline import explain


def scores_of(folder):
    with open(folder / "scores.csv", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def images(tiny_run, tmp_path_factory):
    """The run's three lowest and three highest scored far images, in turns, and a broken file."""
    folder, far = tmp_path_factory.mktemp("images"), demo_sets(15).ood[1]
    rows = [row for row in scores_of(tiny_run) if row["set"] == "far"]
    rows.sort(key=lambda row: float(row["score"]))
    chosen = [rows[index] for index in (-1, 0, -2, 1, -3, 2)]
    for position, row in enumerate(chosen):
        far.image(far.paths.index(row["path"])).save(folder / f"{position}.png")
    (folder / "broken.jpg").write_text("no image")
    return folder, chosen


def test_a_moved_run_gives_the_same_scores_without_its_cache(tiny_run, images, tmp_path, capsys):
    moved, out = shutil.copytree(tiny_run, tmp_path / "moved"), tmp_path / "out"
    record = (moved / "run.json").read_text()
    cache = json.loads(record)["config"]["cache_dir"]
    (moved / "run.json").write_text(record.replace(cache, str(tmp_path / "gone")))
    before = {path: path.stat().st_mtime_ns for path in moved.rglob("*")}
    oodlens("explain", f"run={moved}", f"images={images[0]}", f"hydra.run.dir={out}")
    for new, old in zip(scores_of(out), images[1], strict=True):
        assert (new["predicted"], new["verdict"]) == (old["predicted"], old["verdict"])
        for column in ("score", "concept_world_score"):
            assert float(new[column]) == pytest.approx(float(old[column]), abs=1e-4)
    for each in read_json(out / "explanations.json"):
        change = each["score"] - each["typical_score"]
        assert sum(each["contributions"].values()) + each["residual"] == pytest.approx(change)
        assert each["sentence"].startswith("Accepted" if each["verdict"] == "ID" else "Rejected")
    printed = "".join(capsys.readouterr())
    assert "broken.jpg: not an image" in printed and str(out / "explanations.html") in printed
    assert {path: path.stat().st_mtime_ns for path in moved.rglob("*")} == before
    assert not (tmp_path / "gone").exists()


def test_the_page_is_capped_and_puts_rejected_images_first(tiny_run, images, tmp_path, monkeypatch):
    monkeypatch.setattr(explain, "ON_PAGE", 2)
    found = load(tiny_run).explain(images[0], output=tmp_path)
    page = (tmp_path / "explanations.html").read_text()
    assert found[0].verdict == "ID" and found[1].verdict == "OOD"
    expected = sorted(found, key=lambda each: each.verdict == "ID")[:2]
    assert {each.path for each in found if each.path in page} == {each.path for each in expected}
    assert page.index(expected[0].path) < page.index(expected[1].path)
    assert "This page shows 2 images" in page and len(scores_of(tmp_path)) == 6


def test_heat_maps_peak_at_the_strength_of_the_leading_concepts(tiny_run, images):
    [found] = load(tiny_run).explain(images[0] / "1.png")
    assert list(found.heat_maps) == found.leading != []
    for concept, heat in found.heat_maps.items():
        assert list(heat.shape) == read_json(tiny_run / "run.json")["backbone"]["grid"]
        assert np.abs(heat).max() == pytest.approx(found.strengths[concept])


def test_an_image_is_set_against_a_chosen_class(tiny_run, images, tmp_path):
    run, image = load(tiny_run), images[0] / "1.png"
    [plain] = run.explain(image)
    other = next(name for name in run.classes if name != plain.predicted)
    arguments = "explain", f"run={tiny_run}", f"images={image}", f"hydra.run.dir={tmp_path}"
    assert "no class 'unicorn'" in error_of(*arguments, "against=unicorn")
    oodlens(*arguments, f"against={other.upper()}")
    [found] = read_json(tmp_path / "explanations.json")
    assert (found["predicted"], found["against"]) == (plain.predicted, other)
    assert found["score"] == plain.score
    assert f"Beside the profile of {other}" in (tmp_path / "explanations.html").read_text()
    [own] = run.explain(image, against=plain.predicted)
    assert own == plain


def test_names_reach_sentences_and_json(tiny_run, images, tmp_path):
    run, names = load(tiny_run), tmp_path / "names.csv"
    plain = next(each for each in run.explain(images[0]) if not each.doubt)
    names.write_text(f"concept,name,source,score\n{plain.cause},stripes,masks,0.4\n")
    run.explain(plain.path, names=names, output=tmp_path / "out")
    [found] = read_json(tmp_path / "out/explanations.json")
    assert f"stripes (concept {plain.cause})" in found["sentence"]
    assert found["names"] == {
        str(plain.cause): {"text": "stripes", "source": "masks", "score": 0.4}
    }


def test_only_unreadable_images_are_an_error(tiny_run, images, tmp_path):
    broken = f"images={images[0] / 'broken.jpg'}"
    message = error_of("explain", f"run={tiny_run}", broken, f"hydra.run.dir={tmp_path}")
    assert "None of the images can be read" in message


@pytest.mark.parametrize("verb", ["explain", "report"])
def test_a_folder_that_is_no_run_or_a_newer_one_gets_a_message(verb, tiny_run, tmp_path):
    arguments = verb, f"run={tmp_path}", f"hydra.run.dir={tmp_path / 'out'}"
    assert "is not a run" in error_of(*arguments)
    write_json(tmp_path / "run.json", read_json(tiny_run / "run.json") | {"format": 999})
    assert "format 999" in error_of(*arguments) and "Upgrade" in error_of(*arguments)
