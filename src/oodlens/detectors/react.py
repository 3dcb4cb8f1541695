"""ReAct: energy after clipping the embedding (Sun et al., 2021)."""

import numpy as np
from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector, TrainingData
from oodlens.detectors.options import number


class ReAct(Detector):
    """S = logsumexp(classify(min(z, c))), c being a quantile of all ID activations."""

    def __init__(self, quantile: float = 0.9) -> None:
        super().__init__()
        self.quantile = number("quantile", quantile, 0, 1)

    def fit(self, data: TrainingData, head: Head) -> None:
        ceiling = np.quantile(data.embeddings.cpu().numpy(), self.quantile)
        self.ceiling = data.embeddings.new_tensor(ceiling)

    def score(self, features: Tensor, head: Head) -> Tensor:
        return head.classify(head.embed(features).minimum(self.ceiling)).logsumexp(1)
