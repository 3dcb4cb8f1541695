"""Read and change any layers of a classifier, several in one pass."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from oodlens.backbones.layout import Layout
from oodlens.backbones.split import SplitClassifier
from oodlens.backbones.tracing import (
    Placeholder,
    injected,
    main_tensor,
    output_of,
    record,
    skippable,
)
from oodlens.data.imageset import shortlist
from oodlens.errors import OodlensError

Edits = Mapping[str, Callable[[Tensor], Tensor]]  # By layer, from maps [B, P, d] to maps.


class Network:
    """`layouts` holds every layer that runs once and gives features, in the order of running.

    Unlike a cut, such a layer may lie inside a residual block.
    """

    def __init__(self, classifier: SplitClassifier, device: torch.device) -> None:
        self.classifier = classifier.to(device)
        self.device = device
        self.preprocessing = classifier.preprocessing
        shape = self.preprocessing.shape
        generator = torch.Generator().manual_seed(0)
        self._pixels = torch.rand(2, 3, *shape, generator=generator).to(device)
        self._calls, _ = record(classifier.model, classifier.inputs(self._pixels))
        self._counts = Counter(call.name for call in self._calls)
        self.layouts = {
            call.name: Layout.infer(output.shape[1:], shape)
            for call in self._calls
            if isinstance(output := main_tensor(call.output), Placeholder)
            and self._counts[call.name] == 1
            and 2 <= len(output.shape) <= 4
            and output.shape[0] == len(self._pixels)
        }

    def ordered(self, layers: Sequence[str]) -> list[str]:
        """Each layer once, from the first to run to the last."""
        for layer in layers:
            if layer not in self.layouts:
                close = difflib.get_close_matches(layer, self.layouts, 4, 0.4)
                repeated = self._counts[layer] > 1
                problem = "runs more than once per image" if repeated else "gives no feature map"
                raise OodlensError(
                    f"The layer '{layer}' {problem if self._counts[layer] else 'does not exist'}. "
                    f"Use one such as {shortlist(close or list(self.layouts)[::-1])}."
                )
        return [layer for layer in self.layouts if layer in layers]

    def precedes_cut(self, layer: str) -> bool:
        """Whether an edit to the layer reaches the maps that head and detector read."""
        return self.ordered([layer, self.classifier.layer])[-1] == self.classifier.layer

    @torch.no_grad()
    def maps(self, pixels: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
        """Maps [B, P, d] on the CPU, from one pass that ends at the last of the layers."""
        found: dict[str, Tensor] = {}

        def keep(layer: str, module: nn.Module, arguments: Any, output: Any) -> None:
            patches = self.layouts[layer].to_patches(main_tensor(output))
            # A copy, as a later step may work in place.
            found[layer] = patches.to("cpu", copy=True).contiguous()

        with self._hooked(keep, layers):
            output_of(self.classifier.model, self.ordered(layers)[-1], self._inputs(pixels))
        return found

    def editor(self, layers: Sequence[str]) -> Callable[[Tensor], Callable[[Edits], Tensor]]:
        """`editor(layers)(pixels)(edits)` gives the maps that head and detector read.

        All that comes before the first of the layers runs once for any number of edits.
        """
        ordered = self.ordered(layers)
        if not self.precedes_cut(ordered[-1]):
            raise OodlensError(
                f"The layer '{ordered[-1]}' comes after '{self.classifier.layer}', whose features "
                "head and detector read. For ablation and TCAV, choose layers up to that one."
            )
        names = list(self.layouts)
        expected = self._resumed(None, self._pixels)({})
        for start in names[names.index(ordered[0]) :: -1]:
            with suppress(RuntimeError, AssertionError, ValueError, IndexError):
                again = self._resumed(start, self._pixels)({})
                if (again - expected).abs().max() <= 1e-4 * expected.abs().max():
                    return partial(self._resumed, start)
        return partial(self._resumed, None)

    def _resumed(self, start: str | None, pixels: Tensor) -> Callable[[Edits], Tensor]:
        classifier, inputs = self.classifier, self._inputs(pixels)
        if start is not None:
            with torch.no_grad():
                value = output_of(classifier.model, start, inputs)
            skipped = skippable(self._calls, start)
            inputs = inputs.new_zeros(()).expand(inputs.shape)  # So that nothing passes around.

        def finish(edits: Edits) -> Tensor:
            with ExitStack() as stack:
                if start is not None:
                    stack.enter_context(injected(classifier.model, skipped, start, value))
                stack.enter_context(self._hooked(partial(self._edit, edits), list(edits)))
                output = output_of(classifier.model, classifier.layer, inputs)
            return classifier.layout.to_patches(output)

        return finish

    def _edit(self, edits: Edits, layer: str, module: Any, arguments: Any, output: Any) -> Any:
        layout, old = self.layouts[layer], main_tensor(output)
        new = layout.from_patches(edits[layer](layout.to_patches(old)))
        new = new.contiguous() if old.is_contiguous() else new
        return tree_map_only(Tensor, lambda tensor: new if tensor is old else tensor, output)

    def _inputs(self, pixels: Tensor) -> Tensor:
        return self.classifier.inputs(pixels.to(self.device))

    @contextmanager
    def _hooked(self, hook: Callable[..., Any], layers: Sequence[str]) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer in layers:
                module = self.classifier.model.get_submodule(layer)
                hooks.enter_context(module.register_forward_hook(partial(hook, layer)))
            yield
