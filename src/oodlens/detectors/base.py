"""What a detector is. This is also the interface for plugins."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from oodlens.backbones.head import Head


@dataclass(frozen=True)
class TrainingData:
    """The ID training images: embeddings [N, D], logits [N, L] and labels [N].

    Unlabelled images carry their predicted class. `maps()` streams their feature maps [B, P, d].
    """

    embeddings: Tensor
    logits: Tensor
    labels: Tensor
    maps: Callable[[], Iterable[Tensor]]


class Detector(nn.Module):
    """Subclass this and write `score`, and `fit` if there is something to learn.

    Every tensor that is assigned to an attribute is saved with the run and follows the device.
    """

    def fit(self, data: TrainingData, head: Head) -> None:
        """Learn from the ID training images."""

    def score(self, features: Tensor, head: Head) -> Tensor:
        """Scores [B] of feature maps [B, P, d]; higher means more in-distribution."""
        raise NotImplementedError

    def restore(self, state: Mapping[str, Tensor], head: Head) -> None:
        """Take up the `state_dict` of a fitted detector, in place of `fit`."""
        for name, tensor in state.items():
            if "." not in name and name not in self._parameters:
                setattr(self, name, tensor)
        self.load_state_dict(state)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Tensor) and not isinstance(value, nn.Parameter):
            self.__dict__.pop(name, None)
            self.register_buffer(name, value.detach())
        else:
            super().__setattr__(name, value)
