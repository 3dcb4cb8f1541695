"""The negative free energy (Liu et al., 2020)."""

from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector
from oodlens.detectors.options import number


class Energy(Detector):
    """S = T · logsumexp(logits / T)"""

    def __init__(self, temperature: float = 1.0) -> None:
        super().__init__()
        self.temperature = number("temperature", temperature, 1e-6)

    def score(self, features: Tensor, head: Head) -> Tensor:
        return self.temperature * (head.logits(features) / self.temperature).logsumexp(1)
