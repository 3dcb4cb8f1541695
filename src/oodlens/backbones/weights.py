"""Read a user's weights without running pickled code."""

import pickle
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from oodlens.errors import OodlensError

_NESTS = ("state_dict", "model_state_dict", "model", "net")


def read_weights(path: Path) -> dict[str, Tensor]:
    """The tensors of a safetensors file, a state dict, or a training or Lightning checkpoint."""
    if not path.is_file():
        raise OodlensError(f"The weights file {path} does not exist. Check backbone.weights.")
    try:
        content = load_file(path) if path.suffix.lower() == ".safetensors" else _unpickle(path)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        raise OodlensError(
            f"{path} is damaged, or cannot be read without running pickled code. "
            "Save the weights alone: torch.save(model.state_dict(), FILE)."
        ) from error
    while isinstance(content, Mapping):
        nested = [content[key] for key in _NESTS if isinstance(content.get(key), Mapping)]
        if not nested:
            if tensors := {k: v for k, v in content.items() if isinstance(v, Tensor)}:
                return tensors
            break
        content = nested[0]
    raise OodlensError(f"{path} holds no state dict. Save torch.save(model.state_dict(), FILE).")


def without_prefix(weights: Mapping[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """Drop what a wrapper put in front of the model's names, such as "model." or "module."."""
    wanted = model.state_dict().keys()
    prefixes = Counter(
        name[:start]
        for name in weights
        for start in (0, *(at + 1 for at, letter in enumerate(name) if letter == "."))
        if name[start:] in wanted
    )
    best = [prefix for prefix, count in prefixes.items() if count == max(prefixes.values())]
    if len(best) > 1 and "" not in best and prefixes[best[0]] == len(wanted):
        raise OodlensError(
            f"The weights hold the model more than once ({', '.join(best)}). "
            "Save the state dict of the one that you deploy."
        )
    prefix = min(best, key=len, default="")
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}


def load_weights(model: nn.Module, weights: Mapping[str, Tensor], source: object) -> None:
    """Set every tensor of the model, or say which does not fit."""
    weights = without_prefix(weights, model)
    wanted = model.state_dict()
    missing = [k for k in wanted.keys() - weights.keys() if not k.endswith("num_batches_tracked")]
    problems = {
        "missing": missing,
        "unknown": [k for k in weights.keys() - wanted.keys() if k.endswith((".weight", ".bias"))],
        "misshapen": [k for k in wanted.keys() & weights if wanted[k].shape != weights[k].shape],
    }
    problems["unknown"] = [k for k in problems["unknown"] if "loss" not in k and "crit" not in k]
    found = [f"{len(v)} {kind}, such as {min(v)}" for kind, v in problems.items() if v]
    if found:
        raise OodlensError(
            f"The weights in {source} do not fit the model (tensors: {'; '.join(found)}). "
            "Name the architecture that they were trained in."
        )
    model.load_state_dict(weights, strict=False)


def _unpickle(path: Path) -> object:
    """Checkpoints hold settings as objects of any class. Those are read as inert blanks."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        try:
            names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        except ValueError as error:
            raise pickle.UnpicklingError from error
    with torch.serialization.safe_globals([(_Blank, name) for name in names]):
        return torch.load(path, map_location="cpu", weights_only=True)


class _Blank:
    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass
