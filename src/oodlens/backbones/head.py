"""The head h: from a feature map to an embedding, and on to logits."""

from typing import Any

from torch import Tensor, nn

from oodlens.backbones.layout import Layout
from oodlens.backbones.tracing import injected, input_of


class Head(nn.Module):
    """Feature maps are [B, P, d], embeddings [B, D] and logits [B, L].

    `output` is the classifier's last linear layer. Where `averages` holds, only the mean patch
    matters, and a map may be given as that one patch.
    """

    def __init__(self, trunk: nn.Module, output: nn.Module, averages: bool) -> None:
        super().__init__()
        self.trunk = trunk
        self.output = output
        self.averages = averages

    def embed(self, features: Tensor) -> Tensor:
        """The input of the last linear layer."""
        return self.trunk(features)

    def classify(self, embeddings: Tensor) -> Tensor:
        return self.output(embeddings)

    def logits(self, features: Tensor) -> Tensor:
        """Always before any softmax."""
        return self.classify(self.embed(features))


class MeanPool(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features[:, 0] if features.shape[1] == 1 else features.mean(1)


class MaxPool(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.amax(1)


class Tail(nn.Module):
    """The model's own computation, from `layer`'s output to the input of `end`."""

    def __init__(
        self,
        model: nn.Module,
        layer: str,
        end: str | None,
        skipped: dict[str, Any],
        layout: Layout,
        image: tuple[int, int],
        channels_last: bool,
    ) -> None:
        super().__init__()
        self.model = model
        self.layer = layer
        self.end = end
        self.skipped = skipped
        self.layout = layout
        self.image = image
        self.channels_last = channels_last

    def forward(self, features: Tensor) -> Tensor:
        value = self.layout.from_patches(features.expand(-1, self.layout.patches, -1).contiguous())
        value = value if self.channels_last else value.contiguous()
        blank = value.new_zeros(()).expand(len(value), 3, *self.image)
        with injected(self.model, self.skipped, self.layer, value):
            return input_of(self.model, self.end, blank).reshape(len(value), -1)
