"""Maximum softmax probability (Hendrycks and Gimpel, 2017)."""

from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector


class MaxSoftmax(Detector):
    """S = maxᵢ softmax(logits)ᵢ"""

    def score(self, features: Tensor, head: Head) -> Tensor:
        return head.logits(features).double().softmax(1).amax(1)
