import argparse
import os
import shutil

import pytest
import torch
from omegaconf import OmegaConf
from safetensors.torch import save_file

from oodlens import OodlensError
from oodlens.backbones.backbone import BackboneChoice, open_model
from oodlens.backbones.zoo import GOOGLE_VIT, create_model

STATE = {
    name: value + 1 for name, value in create_model("timm", "tiny", False, 3).state_dict().items()
}


def prefixed(prefix):
    return {prefix + name: value for name, value in STATE.items()}


def opened(path):
    return open_model(BackboneChoice(name="tiny", weights=path))[0].state_dict()


@pytest.mark.parametrize(
    "content",
    [
        STATE,
        prefixed("module."),
        {"epoch": 3, "model_state_dict": prefixed("_orig_mod.")},
        {"state_dict": prefixed("model.") | {"loss.weight": torch.ones(3)}},
        {"state_dict": prefixed("net."), "hyper_parameters": argparse.Namespace(rate=0.1)},
        {"state_dict": prefixed("net."), "hyper_parameters": OmegaConf.create({"a": {"b": [1]}})},
    ],
)
def test_checkpoints_load_as_people_save_them(tmp_path, content):
    torch.save(content, tmp_path / "model.ckpt")
    torch.testing.assert_close(dict(opened(tmp_path / "model.ckpt")), STATE)


def test_safetensors_load(tmp_path):
    save_file(STATE, tmp_path / "model.safetensors")
    torch.testing.assert_close(dict(opened(tmp_path / "model.safetensors")), STATE)


def test_pickled_code_is_not_run(tmp_path):
    (tmp_path / "kept").mkdir()

    class RemovesAFolder:
        def __reduce__(self):
            return shutil.rmtree, (str(tmp_path / "kept"),)

    torch.save({"state_dict": STATE, "extra": RemovesAFolder()}, tmp_path / "model.ckpt")
    torch.testing.assert_close(dict(opened(tmp_path / "model.ckpt")), STATE)
    assert (tmp_path / "kept").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (torch.nn.Linear(2, 2), "state_dict"),
        ({k: v for k, v in STATE.items() if "stage2" not in k}, "2 missing"),
        (STATE | {"stage1.0.bias": torch.ones(2)}, "misshapen"),
        (prefixed("ema.") | prefixed("net."), "more than once"),
        (b"not a checkpoint", "damaged"),
        (b"", "damaged"),
        ({"state_dict": STATE, "hook": os.getcwd}, "pickled code"),
    ],
)
def test_weights_that_do_not_fit_are_refused(tmp_path, content, cause):
    path = tmp_path / "model.pt"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(OodlensError, match=cause):
        opened(path)


def test_the_vit_equals_the_one_that_transformers_loads():
    from transformers import AutoModelForImageClassification

    try:
        ours = create_model("timm", GOOGLE_VIT, True, None).eval()
    except OodlensError:
        pytest.skip("the model hub cannot be reached")
    pixels = torch.rand(1, 3, 224, 224)
    with torch.no_grad():
        theirs = AutoModelForImageClassification.from_pretrained(GOOGLE_VIT)(pixels).logits
        torch.testing.assert_close(ours(pixels), theirs, atol=1e-2, rtol=0)
