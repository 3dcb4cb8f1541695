import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from safetensors.torch import load_file

from commands import error_of, oodlens
from oodlens.align.names import read_names
from oodlens.data.demo import demo_probe

ODD = "=<b>sky"


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def aligned(tiny_run, cache_dir, tmp_path_factory):
    """Everything at once on a run: the output folder, the command, and the run's files before."""
    root, images = tmp_path_factory.mktemp("align"), demo_probe(12, seed=3)
    for index in range(12):
        folder = root / "examples" / (ODD, "random_0")[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        images.image(index).save(folder / f"{index}.png")
    (root / "tree.csv").write_text(f"parent,child\n{ODD} <i>,sky\n{ODD} <i>,clouds\n")
    command = [
        *("align", f"run={tiny_run}", "probe=demo", "probe.count=24", "layers=[stage4,stage3]"),
        *("random=4", "quantile=0.1", "tau=0.075", f"ontology={root}/tree.csv", "net2vec=[Sky]"),
        *(f"examples={root}/examples", "ablation.directions=[0,1,stage3:5]", "test_images=10"),
        *("ablation.labels=[sky]", f"cache_dir={cache_dir}", f"hydra.run.dir={root}/out"),
    ]
    before = stamps(tiny_run)
    oodlens(*command)
    return root / "out", command, before


def test_alignment_has_every_direction_with_every_label(aligned, tiny_run):
    table, record = (
        rows(aligned[0] / "alignment.csv"),
        json.loads((tiny_run / "run.json").read_text()),
    )
    assert list(table[0]) == ["layer", "direction", "label", "iou", "f1", "recall", "support"]
    directions = {(row["layer"], row["direction"]) for row in table}
    assert len(directions) == record["concepts"]["kept"] + 32 + 128 + 2 * (4 + 1 + 1)
    assert len(table) == len(directions) * len({row["label"] for row in table})
    iou, f1 = (np.array([float(row[key]) for row in table]) for key in ("iou", "f1"))
    assert np.allclose(f1, 2 * iou / (1 + iou), atol=1e-5)
    psi = [row for row in table if float(row["iou"]) >= 0.075 and int(row["support"]) >= 3]
    assert psi and rows(aligned[0] / "matches.csv") == psi


def test_names_are_the_best_strong_matches_and_reach_the_report(aligned, tiny_run, tmp_path):
    record, file = json.loads((tiny_run / "run.json").read_text()), aligned[0] / "names.csv"
    names, best = read_names(file, record["id"], record["concepts"]["kept"]), {}
    for row in rows(aligned[0] / "matches.csv"):
        if row["direction"].startswith("concept"):
            at = int(row["direction"].split()[1])
            best[at] = max(best.get(at, 0), float(row["iou"]))
    assert best and {at: name.score for at, name in names.items()} == pytest.approx(best, abs=1e-4)
    oodlens("report", f"run={tiny_run}", f"names={file}", f"hydra.run.dir={tmp_path}")
    page = (tmp_path / "report.html").read_text()
    assert any(f"{name.text} (concept {at})" in page for at, name in names.items())


def test_ablation_starts_from_the_runs_own_figures(tiny_run, tmp_path):
    oodlens("align", f"run={tiny_run}", "ablation.directions=[0]", f"hydra.run.dir={tmp_path}")
    table, scores = rows(tmp_path / "ablation.csv"), rows(tiny_run / "scores.csv")
    metrics = json.loads((tiny_run / "metrics.json").read_text())
    for row in table:
        if row["measure"] == "auroc":
            expected = metrics["ood"][row["of"]]["auroc"]
        else:
            expected = np.mean(
                [s["predicted"] == row["of"] for s in scores if s["label"] == row["of"]]
            )
        assert float(row["before"]) == pytest.approx(expected, abs=1e-3)
    assert len(table) == 8 + 2 and any(float(row["change"]) for row in table)


def test_circuits_ablations_and_fitted_directions_are_written(aligned):
    overview = json.loads((aligned[0] / "alignment.json").read_text())
    listed = overview["ablations"]["listed directions"]
    assert [name.split(":")[1] for name in listed] == ["concept 0", "concept 1", "unit 5"]
    first = overview["circuits"][0]
    assert list(first["units"]) == ["stage3", "stage4"]
    removed = overview["ablations"][f"circuit 1 ({first['title']})"]
    assert len(removed) == sum(map(len, first["units"].values()))
    assert load_file(aligned[0] / "directions.safetensors")["stage3:net2vec sky"].shape == (32,)
    targets = {(row["target"], row["of"]) for row in rows(aligned[0] / "tcav.csv")}
    assert {("detector", "id"), ("detector", "far")} < targets


def test_users_text_stays_text(aligned):
    page = (aligned[0] / "alignment.html").read_text()
    assert "=&lt;b&gt;sky &lt;i&gt;" in page and ODD not in page and "<i>" not in page
    assert {row["label"] for row in rows(aligned[0] / "tcav.csv")} == {f"'{ODD}"}


def test_the_run_is_unchanged_and_a_repeat_spares_edited_names(aligned, tiny_run):
    folder, command, before = aligned
    written = (folder / "names.csv").stat().st_mtime_ns
    oodlens(*command)
    assert (folder / "names.csv").stat().st_mtime_ns == written
    assert stamps(tiny_run) == before


def test_units_need_no_run(tmp_path, cache_dir):
    keys = "backbone=tiny", "probe=demo", "probe.count=8", "data=demo", "data.images_per_class=5"
    more = "detector=msp", "ablation.directions=[3]", f"cache_dir={cache_dir}"
    oodlens("align", *keys, *more, f"hydra.run.dir={tmp_path}")
    assert len({row["direction"] for row in rows(tmp_path / "alignment.csv")}) == 128
    assert [row["of"] for row in rows(tmp_path / "ablation.csv")][-2:] == ["near", "far"]
    assert not (tmp_path / "names.csv").exists()


def test_a_mask_of_another_size_stops_the_command(tmp_path, cache_dir):
    for folder, size in {"images": (40, 30), "masks": (30, 40)}.items():
        (tmp_path / folder).mkdir()
        Image.new("L", size).save(tmp_path / folder / "a.png")
    (tmp_path / "labels.csv").write_text("value,name\n1,dog\n")
    keys = "backbone=tiny", "probe=masks", f"probe.root={tmp_path}", f"cache_dir={cache_dir}"
    message = error_of("align", *keys, f"hydra.run.dir={tmp_path}/out")
    assert "masks/a.png: the mask has 30×40 pixels" in message and "40×30" in message


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("probe=demo", "Give run=DIR"),
        ("backbone=tiny", "Give probe=coco"),
        ("backbone=tiny probe=siglip", "Give run=DIR"),
        ("backbone=tiny probe=coco", "probe.root is missing"),
        ("backbone=tiny probe=demo measure=dice", "Unknown measure 'dice'"),
        ("backbone=tiny probe=demo tau=-1", "tau must be"),
        ("backbone=tiny probe=demo quantile=0.995", "usual value is 0.005"),
        ("backbone=tiny probe=demo probe.count=0", "probe.count must be"),
        ("backbone=tiny probe=demo ontology=coco", "has no supercategories"),
        ("backbone=tiny probe=demo ontology=nowhere.csv", "nowhere.csv is not a file"),
        ("backbone=tiny probe=demo net2vec=[stripe]", "no label 'stripe'. Did you mean 'stripes'"),
        ("backbone=tiny probe=demo ablation.directions=[1]", "needs labelled images"),
        ("backbone=tiny probe=demo layers=[stage9]", "'stage9' does not exist"),
        ("backbone=tiny data=demo ablation.directions=[128]", "'128' is no direction"),
    ],
)
def test_bad_arguments(keys, cause, tmp_path):
    assert cause in error_of("align", *keys.split(), f"hydra.run.dir={tmp_path}")


def test_arguments_are_checked_without_torch():
    code = "import sys, oodlens.cli.align; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
