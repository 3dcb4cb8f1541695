"""Every command and program in the how-to pages runs, cut down to a few steps."""

import re
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
import torchvision

import oodlens as api
from commands import oodlens
from data.miniature import archive_server  # noqa: F401

ROOT = Path(__file__).parents[1]
SHORT = ["trainer.max_epochs=1", "recipe.steps_per_epoch=2", "concepts.count=6", "report=false"]


@pytest.fixture
def desk(folders, tmp_path, monkeypatch):
    """The files that the pages speak of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "my_models", raising=False)
    for source, name in [("id", "pets"), ("aux", "other"), ("ood", "rooms"), ("ood", "fabrics")]:
        shutil.copytree(folders / source, name)
    shutil.copytree(ROOT / "examples", "examples")
    torch.save(torchvision.models.resnet18(num_classes=8).state_dict(), "model.pt")
    Path("classes.txt").write_text("\n".join(path.name for path in Path("pets").iterdir()))
    few = {"max_epochs": 1, "limit_train_batches": 2}
    shortened = partial(api.train, trainer=few, concepts=6, report=False, cache_dir="cache")
    monkeypatch.setattr(api, "train", shortened, raising=False)


def run_command(line, monkeypatch, server):
    words = shlex.split(line)
    if words[0].startswith("PYTHONPATH="):
        monkeypatch.syspath_prepend(words.pop(0).split("=")[1])
    assert words[0] == "oodlens"
    if words[1] == "download":
        words += [f"mirror={server.url}", "checksums.textures=null"]
    elif words[1] == "train":
        words += [*SHORT, "cache_dir=cache", "backbone.pretrained=false"]
        words += ["backbone.preprocessing.size=75", "backbone.preprocessing.resize=75"]
    oodlens(*words[1:])


@pytest.mark.parametrize("page", ["classifier", "detectors", "photos", "paper"])
def test_the_code_of_a_how_to_runs(page, desk, monkeypatch, archive_server):  # noqa: F811
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    for language, code in blocks:
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line, monkeypatch, archive_server)
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        else:
            exec(code, {})
    trainings = sum(len(re.findall(r"oodlens[ .]train", code)) for _, code in blocks)
    assert len(list(Path("outputs").rglob("run.json"))) == trainings > 0


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
