"""Run a part of any `nn.Module`, whatever its `forward` looks like.

One recorded pass tells which modules finish before a layer. To run only what follows the layer,
those modules are told to return placeholders. This needs no symbolic tracing, so control flow and
third-party code work; whether a cut loses information is then checked numerically.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only


@dataclass(frozen=True)
class Placeholder:
    """Stands for a tensor that was seen in a pass over `batch` images."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    batch: int
    written_to: bool

    def make(self, batch: int, device: torch.device) -> Tensor:
        shape = self.shape
        if shape and shape[0] % self.batch == 0:
            shape = (shape[0] // self.batch * batch, *shape[1:])
        zeros = torch.zeros((), dtype=self.dtype, device=device).expand(shape)
        return zeros.clone() if self.written_to else zeros


@dataclass(frozen=True)
class Call:
    """One call of a submodule. `source` names the leaf module whose output it was given."""

    name: str
    output: Any
    source: str | None


class _Reached(BaseException):  # Passes through a model's own `except Exception`.
    def __init__(self, value: Tensor) -> None:
        self.value = value


def record(model: nn.Module, inputs: Tensor) -> tuple[list[Call], Any]:
    """The submodules' calls, in the order in which they finish, and the model's output."""
    seen: list[tuple[str, Any, dict[int, int], str | None]] = []
    makers: dict[int, str] = {}

    def note(name: str, module: nn.Module, arguments: tuple[Any, ...], output: Any) -> None:
        versions = {id(t): t._version for t in tree_leaves(output) if isinstance(t, Tensor)}
        seen.append((name, output, versions, makers.get(id(arguments[0])) if arguments else None))
        makers.setdefault(id(output), name)

    def placeholder(versions: dict[int, int], tensor: Tensor) -> Placeholder:
        changed = tensor._version != versions[id(tensor)]
        return Placeholder(tuple(tensor.shape), tensor.dtype, len(inputs), changed)

    with ExitStack() as hooks, torch.no_grad():
        for name, module in list(model.named_modules())[1:]:
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        result = model(inputs)
    calls = [
        Call(name, tree_map_only(Tensor, partial(placeholder, versions), output), source)
        for name, output, versions, source in seen
    ]
    return calls, result


def main_tensor(output: Any) -> Any:
    """The tensor that matters in an output: itself, its `logits`, or its first item."""
    if isinstance(output, Mapping):
        return output.get("logits", next(iter(output.values()), None))
    return output[0] if isinstance(output, tuple | list) and output else output


def output_of(model: nn.Module, layer: str, inputs: Tensor) -> Tensor:
    """Run the model up to and including a layer."""

    def stop(module: nn.Module, arguments: Any, output: Any) -> None:
        raise _Reached(main_tensor(output))

    with model.get_submodule(layer).register_forward_hook(stop):
        return _run(model, inputs)


def input_of(model: nn.Module, layer: str | None, inputs: Tensor) -> Tensor:
    """Run the model up to a layer, or to its end."""

    def stop(value: Tensor) -> None:
        raise _Reached(value)

    with _replaced(model, {layer: stop} if layer else {}):
        return _run(model, inputs)


def skippable(calls: list[Call], layer: str) -> dict[str, Any]:
    """The placeholder outputs of the outermost modules that have all their calls before `layer`."""
    position = next(index for index, call in enumerate(calls) if call.name == layer)
    later = {call.name for call in calls[position + 1 :]}
    outputs = {call.name: call.output for call in calls[: position + 1]}
    # A module that gave differing shapes cannot be stood in for; it runs on placeholders.
    varying = {call.name for call in calls[:position] if call.output != outputs[call.name]}
    done = outputs.keys() - later - varying
    return {
        name: outputs[name]
        for name in outputs
        if name in done and not any(name.startswith(f"{other}.") for other in done)
    }


@contextmanager
def injected(
    model: nn.Module, skipped: dict[str, Any], layer: str, value: Tensor
) -> Iterator[None]:
    """Within the block, `layer` returns `value` and the modules before it do no work."""

    def stand_in(name: str, *arguments: Any, **keywords: Any) -> Any:
        def make(placeholder: Placeholder) -> Tensor:
            if name == layer and placeholder is main_tensor(skipped[name]):
                return value.clone() if placeholder.written_to else value
            return placeholder.make(len(value), value.device)

        return tree_map_only(Placeholder, make, skipped[name])

    with _replaced(model, {name: partial(stand_in, name) for name in skipped}):
        yield


@contextmanager
def _replaced(model: nn.Module, forwards: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
    namespaces = [vars(model.get_submodule(name)) for name in forwards]
    own = [namespace.get("forward") for namespace in namespaces]
    for namespace, forward in zip(namespaces, forwards.values(), strict=True):
        namespace["forward"] = forward
    try:
        yield
    finally:
        for namespace, original in zip(namespaces, own, strict=True):
            del namespace["forward"]
            if original is not None:
                namespace["forward"] = original


def _run(model: nn.Module, inputs: Tensor) -> Tensor:
    try:
        return main_tensor(model(inputs))
    except _Reached as reached:
        return reached.value
