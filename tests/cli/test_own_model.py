"""A classifier that was trained elsewhere is explained as it is."""

import csv
import json
import shutil

import pytest
import timm
import torch
import torchvision
from PIL import Image
from torchvision import transforms

import oodlens as api
from commands import error_of, on_folders, oodlens, tiny
from oodlens.backbones.backbone import BackboneChoice, open_model
from oodlens.data.sources import open_sets

TRANSFORM = transforms.Compose(
    [
        transforms.Resize(40),
        transforms.CenterCrop(32),
        transforms.ToTensor(),
        transforms.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4]),
    ]
)
PREPROCESSING = (
    "backbone.preprocessing="
    "{size:32,resize:40,mean:[0.4,0.5,0.6],std:[0.2,0.3,0.4],interpolation:bilinear}"
)
FACTORIES = """
import timm, torch

def vit(depth):
    return timm.create_model("vit_tiny_patch16_224", img_size=32, depth=depth, num_classes=10)

def softmax():
    return torch.nn.Sequential(vit(2), torch.nn.Softmax(1))
"""


def trained(model, folders):
    """Ten outputs: the folders' classes in reverse, after two more."""
    images = torchvision.datasets.ImageFolder(folders / "id", TRANSFORM)
    inputs, labels = next(iter(torch.utils.data.DataLoader(images, len(images))))
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    for _ in range(3):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), 9 - labels).backward()
        optimizer.step()
    return model.eval(), ["x", "y", *reversed(images.classes)]


def assert_scores_by_hand(folder, model, classes):
    with open(folder / "scores.csv") as file:
        rows = list(csv.DictReader(file))
    with torch.no_grad():
        logits = model(torch.stack([TRANSFORM(Image.open(row["path"])) for row in rows]))
    assert [row["predicted"] for row in rows] == [classes[index] for index in logits.argmax(1)]
    assert [float(row["score"]) for row in rows] == pytest.approx(
        logits.logsumexp(1).tolist(), 1e-4
    )
    assert all(f"/{row['label']}/" in row["path"] for row in rows if row["set"] == "id")
    return rows


@pytest.mark.parametrize(
    "choice",
    [
        ["backbone.library=torchvision", "backbone.name=resnet18"],
        ["backbone.library=torchvision", "backbone.name=resnet18", "backbone.layer=layer3"],
        ["backbone._target_=my_models.vit", "+backbone.args.depth=2"],
        ["backbone._target_=my_models.softmax"],
    ],
    ids=["resnet", "earlier cut", "vit", "softmax"],
)
def test_scores_equal_the_model_run_by_hand(folders, tmp_path, cache_dir, monkeypatch, choice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_models.py").write_text(FACTORIES)
    torch.manual_seed(0)
    custom = "_target_" in choice[0]
    if custom:
        model = timm.create_model("vit_tiny_patch16_224", img_size=32, depth=2, num_classes=10)
    else:
        model = torchvision.models.resnet18(num_classes=10)
        choice = [*choice, "backbone.layer=layer4"] if len(choice) == 2 else choice
    model, classes = trained(model, folders)
    saved = torch.nn.Sequential(model) if "softmax" in choice[0] else model
    torch.save(saved.state_dict(), "model.pt")
    (tmp_path / "classes.txt").write_text("\r\n".join(classes) + "\r\n\r\n", encoding="utf-8-sig")
    own = "backbone.weights=model.pt", "backbone.classes=classes.txt", PREPROCESSING
    oodlens("train", *tiny(cache_dir), *on_folders(folders), *own, *choice, "hydra.run.dir=run")
    rows = assert_scores_by_hand(tmp_path / "run", model, classes)

    (tmp_path / "model.pt").unlink()
    explain = "explain", "run=run", f"images={rows[0]['path']}", "hydra.run.dir=why"
    if custom:
        assert "never imports code" in error_of(*explain)
    oodlens(*explain, *(choice if custom else []))
    (explained,) = json.loads((tmp_path / "why/explanations.json").read_text())
    assert explained["score"] == pytest.approx(float(rows[0]["score"]), 1e-4)


def test_a_1000_class_head_is_explained_on_unlabelled_photos(folders, tmp_path, cache_dir):
    for path in (folders / "id").rglob("*.png"):
        shutil.copy(path, tmp_path)
    run = tmp_path.with_name(f"{tmp_path.name}-run")
    oodlens(
        *("train", *tiny(cache_dir), *on_folders(folders), f"data.id={tmp_path}", "report=true"),
        *("backbone=resnet18", "backbone.head=keep", "backbone.preprocessing.size=64"),
        f"hydra.run.dir={run}",
    )
    opened = api.load(run)
    assert opened.classes[340] == "zebra" and len(opened.classes) == 1000
    assert opened.metrics["classification_completeness"] is opened.metrics["accuracy"] is None
    assert 0 <= opened.metrics["ood"]["ood"]["verdict_agreement"] <= 1
    assert opened.explain(folders / "ood" / "0.png")[0].predicted in opened.classes
    assert not (run / "backbone.safetensors").exists()


def test_a_detector_that_keeps_its_state_outside_tensors_is_caught(folders, tmp_path, cache_dir):
    class Forgetful(api.Detector):
        shift = 0.0

        def fit(self, data, head):
            self.shift = 5 + float(data.logits.mean())

        def score(self, features, head):
            return features.amax((1, 2)) - self.shift

    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 12, 8, 8),
        torch.nn.AdaptiveMaxPool2d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(12, 8),
    )
    run = api.train(
        model,
        id=folders / "id",
        ood=[folders / "ood"],
        output=tmp_path,
        preprocessing=TRANSFORM,
        detector=Forgetful(),
        concepts=torch.tensor(4),
        cache_dir=cache_dir,
        report=False,
        trainer={"max_epochs": 1},
    )
    (why,) = run.explain(folders / "ood" / "0.png")
    assert sum(why.contributions.values()) + why.residual == pytest.approx(
        why.score - why.typical_score
    )
    assert "cannot be opened again" in (tmp_path / "run.json").read_text()
    with pytest.raises(api.OodlensError, match="in tensors"):
        api.load(tmp_path, model=model, detector=Forgetful())


def test_numbers_in_a_csv_keep_the_order_of_the_outputs(folders, tmp_path):
    paths = sorted((folders / "aux").iterdir())[:36]
    rows = (f"{path},{index % 12}" for index, path in enumerate(paths))
    (tmp_path / "list.csv").write_text("\n".join(["path,label", *rows]))
    images = open_sets(tmp_path / "list.csv", None, [folders / "ood"]).id
    assert images.labels == tuple(index % 12 for index in range(36))


def test_a_corrected_class_list_does_not_return_the_old_run(folders, tmp_path, cache_dir):
    names = sorted(path.name for path in (folders / "id").iterdir())
    command = "train", *tiny(cache_dir), *on_folders(folders), f"hydra.run.dir={tmp_path}/run"
    (tmp_path / "classes.txt").write_text("\n".join(names))
    oodlens(*command, f"backbone.classes={tmp_path}/classes.txt")
    (tmp_path / "classes.txt").write_text("\n".join(reversed(names)))
    assert "classes changed" in error_of(*command, f"backbone.classes={tmp_path}/classes.txt")


def test_a_headless_architecture_with_arguments_opens_again(folders, tmp_path, cache_dir):
    model = timm.create_model("test_convnext", num_classes=0, ls_init_value=None)
    torch.save(model.state_dict(), tmp_path / "weights.pt")
    oodlens(
        *("train", *tiny(cache_dir), *on_folders(folders), "backbone.name=test_convnext"),
        "+backbone.args={num_classes:0,ls_init_value:null}",
        *(f"backbone.weights={tmp_path}/weights.pt", "backbone.head=fit", PREPROCESSING),
        f"hydra.run.dir={tmp_path}/run",
    )
    assert len(api.load(tmp_path / "run").classes) == 8


def test_a_timm_module_brings_its_own_preprocessing():
    _, preprocessing = open_model(BackboneChoice(module=timm.create_model("test_vit")))
    assert (preprocessing.shape, preprocessing.mean) == ((160, 160), (0.5, 0.5, 0.5))
