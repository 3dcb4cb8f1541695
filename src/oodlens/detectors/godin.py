"""Generalized ODIN (Hsu et al., 2020), as a small head on the frozen embeddings."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector, TrainingData
from oodlens.errors import OodlensError

SIMILARITIES = ("cosine", "inner", "euclidean")


class GeneralizedOdin(Detector):
    """Logits are fitted as hᵢ(z) / g(z) on ID images alone, and S = maxᵢ hᵢ(z).

    g = sigmoid(batch norm(linear)) only shapes h during the fit, so it is not kept.
    """

    def __init__(self, similarity: str = "cosine") -> None:
        super().__init__()
        if similarity not in SIMILARITIES:
            raise OodlensError(
                f"Unknown detector.similarity '{similarity}'. Use {', '.join(SIMILARITIES)}."
            )
        self.similarity = similarity

    def fit(self, data: TrainingData, head: Head) -> None:
        self.scale = data.embeddings.norm(dim=1).mean().clamp_min(1e-12)
        z = data.embeddings / self.scale
        classes, labels = data.labels.unique(return_inverse=True)
        weight = torch.stack([z[labels == label].mean(0) for label in range(len(classes))])
        bias = z.new_zeros(len(classes))
        divisor = nn.Sequential(nn.Linear(z.shape[1], 1), nn.BatchNorm1d(1), nn.Sigmoid()).to(z)
        groups = [
            {"params": [weight.requires_grad_(), bias.requires_grad_()], "lr": 0.002},
            {"params": divisor.parameters(), "lr": 0.02},
        ]
        optimizer = torch.optim.Adam(groups)
        for _ in range(max(300, 5 * len(z) // 128)):
            chosen = torch.randint(len(z), (128,))
            logits = self._dividend(z[chosen], weight, bias) / divisor(z[chosen]).clamp_min(1e-4)
            optimizer.zero_grad()
            F.cross_entropy(logits, labels[chosen]).backward()
            optimizer.step()
        self.weight, self.bias = weight, bias

    def score(self, features: Tensor, head: Head) -> Tensor:
        return self._dividend(head.embed(features) / self.scale, self.weight, self.bias).amax(1)

    def _dividend(self, z: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if self.similarity == "cosine":
            return F.linear(F.normalize(z), F.normalize(weight))
        if self.similarity == "inner":
            return F.linear(z, weight, bias)
        return 2 * F.linear(z, weight) - z.square().sum(1, keepdim=True) - weight.square().sum(1)
