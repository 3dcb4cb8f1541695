"""Models by name, from timm, torchvision, or the two that oodlens assembles itself."""

from collections.abc import Mapping
from typing import Any

import timm
import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from oodlens.backbones.preprocessing import Preprocessing
from oodlens.errors import OodlensError

TINY = "tiny"
GOOGLE_VIT = "google/vit-base-patch16-224"
LIBRARIES = ("timm", "torchvision")


def create_model(
    library: str,
    name: str,
    pretrained: bool,
    outputs: int | None,
    args: Mapping[str, Any] | None = None,
) -> nn.Module:
    """Without `pretrained`, the weights are random, and the same every time."""
    options: dict[str, Any] = dict(args or {})
    if outputs is not None:
        options["num_classes"] = outputs
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        try:
            if name == TINY:
                return _tiny(outputs or 10)
            if name == GOOGLE_VIT:
                model = timm.create_model("vit_base_patch16_224", **options)
                if pretrained:
                    path = hf_hub_download(GOOGLE_VIT, "model.safetensors")
                    model.load_state_dict(_in_timm_names(load_file(path)))
                return model
            if library == "torchvision" and name in torchvision.models.list_models():
                weights = "DEFAULT" if pretrained else None
                return torchvision.models.get_model(name, weights=weights, **options)
            if library == "timm" and (timm.is_model(name) or name.startswith("hf-hub:")):
                return timm.create_model(name, pretrained=pretrained, **options)
        except TypeError as error:
            raise OodlensError(f"backbone.args do not suit '{name}': {error}.") from error
        except (OSError, RuntimeError) as error:
            raise OodlensError(
                f"Cannot get the model '{name}' ({str(error).splitlines()[0][:120]}). "
                "Check the name and the network, or give backbone.weights=FILE."
            ) from error
    raise OodlensError(
        f"{library} has no model '{name}'. Check backbone.name, and backbone.library "
        f"({' or '.join(LIBRARIES)})."
    )


def usual_preprocessing(library: str, name: str, model: nn.Module) -> Preprocessing:
    """What the library's pretrained weights of this name were evaluated with."""
    if name == TINY:
        return Preprocessing(64)
    if name == GOOGLE_VIT:
        return Preprocessing(224, (224, 224), (0.5,), (0.5,))
    if library == "torchvision":
        # The first weights keep the classic 256 and 224 pixels that fine-tuning recipes copy.
        first = next(iter(torchvision.models.get_model_weights(name)))
        return Preprocessing.from_transform(first.transforms())
    if not hasattr(model, "pretrained_cfg"):  # Not from timm: ImageNet's custom.
        return Preprocessing(224, 256)
    config = timm.data.resolve_model_data_config(model)
    return Preprocessing.from_transform(timm.data.create_transform(**config))


def imagenet_classes() -> list[str]:
    """The first synonym of each class, numbered where two share it."""
    info = timm.data.ImageNetInfo()
    names = [info.index_to_description(index).split(",")[0] for index in range(1000)]
    return [f"{name} ({at})" if names.count(name) > 1 else name for at, name in enumerate(names)]


def _tiny(outputs: int) -> nn.Module:
    """Random filters: 4×4 patches of 128 channels from 64 pixels."""
    model = nn.Sequential()
    for stage, (narrow, wide) in enumerate([(3, 16), (16, 24), (24, 32), (32, 128)], 1):
        conv = nn.Conv2d(narrow, wide, 3, stride=2, padding=1)
        nn.init.kaiming_normal_(conv.weight)
        model.add_module(f"stage{stage}", nn.Sequential(conv, nn.ReLU()))
    model.add_module("pool", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
    model.add_module("fc", nn.Linear(128, outputs))
    return model


def _in_timm_names(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Google's own ViT weights, which are published under the transformers library's names."""
    renames = {
        "vit.embeddings.cls_token": "cls_token",
        "vit.embeddings.position_embeddings": "pos_embed",
        "vit.embeddings.patch_embeddings.projection": "patch_embed.proj",
        "vit.encoder.layer": "blocks",
        "vit.layernorm": "norm",
        "attention.attention.query": "attn.qkv",
        "attention.output.dense": "attn.proj",
        "intermediate.dense": "mlp.fc1",
        "output.dense": "mlp.fc2",
        "layernorm_before": "norm1",
        "layernorm_after": "norm2",
        "classifier": "head",
    }
    renamed = {}
    for name, tensor in weights.items():
        if ".key." in name or ".value." in name:
            continue
        if ".query." in name:
            parts = ("query", "key", "value")
            tensor = torch.cat([weights[name.replace("query", part)] for part in parts])
        for theirs, ours in renames.items():
            name = name.replace(theirs, ours)
        renamed[name] = tensor
    return renamed
