"""A frozen classifier, cut at one layer: f = h ∘ φ."""

from functools import cached_property

import torch
from torch import Tensor, nn

from oodlens.backbones.head import Head
from oodlens.backbones.layout import Layout
from oodlens.backbones.modules import behaviour_hash, tensors_hash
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
        return tensors_hash(self.model.state_dict().items())

    @cached_property
    def code_hash(self) -> str:
        return behaviour_hash(self.model)
