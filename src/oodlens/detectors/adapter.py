"""Any pytorch-ood detector that scores logits or features."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector, TrainingData
from oodlens.errors import OodlensError


class PytorchOod(Detector):
    """`method` names a class of `pytorch_ood.detector`, and `options` go to its constructor.

    The model's parts (`head`, `w`, `b`) are filled in, and the sign is flipped. Methods that
    reshape feature maps get the embedding as a 1×1 map. Their fitted state is not made of
    tensors, so a run stores the training embeddings and fits them again when it is opened.
    """

    def __init__(self, method: str, **options: Any) -> None:
        super().__init__()
        self.method = method
        self.options = options
        self._kind()

    def fit(self, data: TrainingData, head: Head) -> None:
        self.embeddings, self.labels = data.embeddings, data.labels
        self._build(head)

    def restore(self, state: Mapping[str, Tensor], head: Head) -> None:
        super().restore(state, head)
        self._build(head)

    def score(self, features: Tensor, head: Head) -> Tensor:
        z = head.embed(features)
        if self.inner.device not in (None, z.device):
            self.inner.to(z.device)
        predict = getattr(self.inner, f"predict_{self._kind()[1]}")
        return -torch.as_tensor(predict(self._input(z, head))).reshape(len(z)).to(z.device)

    def _build(self, head: Head) -> None:
        kind, reads = self._kind()
        output = head.output
        supplied: dict[str, Any] = {"model": None, "encoder": None, "backbone": None}
        supplied["head"] = nn.Sequential(nn.Flatten(), output) if "map" in reads else output
        if isinstance(output, nn.Linear):
            bias = (
                output.weight.new_zeros(len(output.weight)) if output.bias is None else output.bias
            )
            supplied |= {"w": output.weight.detach(), "b": bias.detach()}
        signature = inspect.signature(kind)
        arguments = {k: v for k, v in supplied.items() if k in signature.parameters} | self.options
        try:
            signature.bind(**arguments)
        except TypeError as error:
            raise OodlensError(
                f"pytorch-ood's {self.method}: {error}. Give options as +detector.NAME=VALUE."
            ) from None
        self.inner = kind(**arguments)
        if self.inner.requires_fit:
            with torch.random.fork_rng(devices=[]), torch.enable_grad():
                torch.manual_seed(0)
                inputs = self._input(self.embeddings, head).detach().clone()
                getattr(self.inner, f"fit_{reads}")(inputs, self.labels.clone())

    def _input(self, z: Tensor, head: Head) -> Tensor:
        reads = self._kind()[1]
        if reads == "logits":
            return head.classify(z)
        return z.clone() if reads == "features" else z[:, :, None, None].clone()

    def _kind(self) -> tuple[type, str]:
        """The class, and what it scores."""
        try:
            from pytorch_ood import detector
        except ImportError:
            raise OodlensError(
                "detector=pytorch_ood needs an extra. In the checkout: pip install '.[pytorch-ood]'"
            ) from None
        kinds = {name.lower(): kind for name, kind in inspect.getmembers(detector, inspect.isclass)}
        kind = kinds.get(str(self.method).lower())
        for reads in ("logits", "features", "feature_maps"):
            if kind is not None and hasattr(kind, f"predict_{reads}"):
                return kind, reads
        raise OodlensError(
            f"pytorch-ood has no detector '{self.method}' that scores logits or features. "
            "Set detector.method to one such as EnergyBased, GEN, ViM, RMD or SHE."
        )
