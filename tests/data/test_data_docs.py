import re
from functools import partial
from pathlib import Path

import oodlens
from data.trees import make_classes, make_tree
from oodlens.data.demo import CLASS_PARTS
from oodlens.data.sources import open_sets

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)[1]


def test_the_photo_examples_run(tmp_path, monkeypatch):
    make_classes(tmp_path / "pets")
    make_tree(tmp_path, "rooms/a.jpg", "pets/cat/tom.jpg", "pets/dog/rex.jpg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(oodlens, "train", partial(oodlens.train, trainer={"max_epochs": 1}))
    scope = {}
    exec(example("photos.md", "python"), scope)
    run = oodlens.load("outputs/pets", model=scope["model"])
    assert len(run.metrics["ood"]) == 2 and "rooms" in run.metrics["ood"]

    Path("list.csv").write_text(example("photos.md", "csv"))
    assert open_sets("list.csv", None, ["rooms"]).id.given_split == ("train", "test")


def test_the_demo_example_runs_and_the_page_names_every_class():
    scope = {}
    exec(example("demo.md", "python"), scope)
    assert scope["wings"].any()
    assert scope["wingless"].tobytes() != scope["spotted"].tobytes()
    assert all(name in (DOCS / "demo.md").read_text("utf-8") for name in CLASS_PARTS)
