"""Copy a user's module, and tell when it has changed."""

import copy
import hashlib
import inspect
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from oodlens.errors import OodlensError

M = TypeVar("M", bound=nn.Module)


def copied(module: M) -> M:
    """A deep copy. Results kept from a forward pass, as `weight_norm` does, lose their graph."""
    kept = (leaf for each in module.modules() for leaf in tree_leaves(list(vars(each).values())))
    memo = {id(t): t.detach().clone() for t in kept if isinstance(t, Tensor) and not t.is_leaf}
    try:
        return copy.deepcopy(module, memo)
    except (RuntimeError, TypeError) as error:
        raise OodlensError(
            f"The {type(module).__name__} cannot be copied ({str(error).splitlines()[0][:120]}). "
            "Give one that is newly made, without open files or locks."
        ) from error


def tensors_hash(tensors: Iterable[tuple[str, Tensor]]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors, key=lambda pair: pair[0]):
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def behaviour_hash(module: nn.Module) -> str:
    """Covers what a state dict does not: structure, settings, unsaved tensors and source code."""
    saved = module.state_dict().keys()
    tensors = [(name, buffer) for name, buffer in module.named_buffers() if name not in saved]
    parts = set()
    for name, each in module.named_modules():
        parts.add(f"{name}:{type(each).__name__}:{each.extra_repr()}")
        for key, value in vars(each).items():
            if isinstance(value, Tensor):
                tensors.append((f"{name}.{key}", value))
            elif isinstance(value, int | float | str | list | tuple):
                plain = [v for v in tree_leaves(value) if isinstance(v, int | float | str)]
                parts.add(f"{name}.{key}={plain}")
    for kind in {kind for each in module.modules() for kind in type(each).__mro__}:
        if not kind.__module__.startswith(("torch.", "builtins")):
            for function in filter(inspect.isfunction, vars(kind).values()):
                with suppress(OSError):  # Code typed at a prompt has no source.
                    parts.add(inspect.getsource(function))
    return hashlib.sha256("\n".join([*sorted(parts), tensors_hash(tensors)]).encode()).hexdigest()
