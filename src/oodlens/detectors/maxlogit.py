"""The largest logit (Hendrycks et al., 2022)."""

from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector


class MaxLogit(Detector):
    """S = maxᵢ logitsᵢ"""

    def score(self, features: Tensor, head: Head) -> Tensor:
        return head.logits(features).amax(1)
