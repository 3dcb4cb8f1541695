"""A frozen classifier, cut at one layer: f = h ∘ φ."""

import hashlib
import inspect
from contextlib import suppress
from functools import cached_property

import torch
from torch import Tensor, nn

from oodlens.backbones.head import Head
from oodlens.backbones.layout import Layout
from oodlens.backbones.preprocessing import Preprocessing
from oodlens.backbones.tracing import output_of


class SplitClassifier(nn.Module):
    """`features` is φ and `head` is h. Made by `oodlens.backbones.cutting.cut`."""

    def __init__(
        self,
        model: nn.Module,
        layer: str,
        layout: Layout,
        head: Head,
        preprocessing: Preprocessing,
        channels_last: bool,
    ) -> None:
        super().__init__()
        self.model = model
        self.layer = layer
        self.layout = layout
        self.head = head
        self.preprocessing = preprocessing
        self.channels_last = channels_last

    def inputs(self, pixels: Tensor) -> Tensor:
        """What the model takes for pixels [B, 3, H, W] in [0, 1]."""
        order = torch.channels_last if self.channels_last else torch.contiguous_format
        return self.preprocessing.normalise(pixels).contiguous(memory_format=order)

    def features(self, pixels: Tensor) -> Tensor:
        """Feature maps [B, P, d] of pixels [B, 3, H, W] in [0, 1]."""
        return self.layout.to_patches(output_of(self.model, self.layer, self.inputs(pixels)))

    @cached_property
    def weights_hash(self) -> str:
        digest = hashlib.sha256()
        for name, tensor in sorted(self.model.state_dict().items()):
            digest.update(f"{name}{tuple(tensor.shape)}".encode())
            digest.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    @cached_property
    def code_hash(self) -> str:
        """Covers what weights do not: the structure, plain settings and each `forward`."""
        parts = set()
        for name, module in self.model.named_modules():
            plain = {k: v for k, v in vars(module).items() if isinstance(v, int | float | str)}
            parts.add(f"{name}:{type(module).__name__}:{module.extra_repr()}:{plain}")
        for kind in {type(module) for module in self.model.modules()}:
            with suppress(OSError, TypeError):  # Code typed at a prompt has no source.
                parts.add(inspect.getsource(kind.forward))
        return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()
