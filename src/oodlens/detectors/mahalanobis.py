"""Mahalanobis distance to the nearest class mean (Lee et al., 2018)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector, TrainingData
from oodlens.detectors.options import number
from oodlens.matmul import linear, matmul


class Mahalanobis(Detector):
    """S = −min_c (z − μ_c)ᵀ Σ⁻¹ (z − μ_c), with one covariance for all classes.

    Σ is shrunk toward a multiple of the identity, by Ledoit and Wolf's rule unless `shrinkage`
    is given. `normalize` scales embeddings to unit length first (Müller and Hein, 2025).
    """

    def __init__(self, shrinkage: float | None = None, normalize: bool = False) -> None:
        super().__init__()
        self.shrinkage = None if shrinkage is None else number("shrinkage", shrinkage, 0, 1)
        self.normalize = normalize

    def fit(self, data: TrainingData, head: Head) -> None:
        z = F.normalize(data.embeddings) if self.normalize else data.embeddings
        classes, labels = data.labels.unique(return_inverse=True)
        means = torch.stack([z[labels == label].mean(0) for label in range(len(classes))])
        scatter = z.new_zeros(z.shape[1], z.shape[1], dtype=torch.float64)
        fourth_moment = 0.0
        for part, part_labels in zip(z.split(4096), labels.split(4096), strict=True):
            centred = (part - means[part_labels]).double()
            scatter += centred.T @ centred
            fourth_moment += float(centred.square().sum(1).square().sum()) / len(z)
        covariance = scatter / len(z)
        target = covariance.diag().mean() * torch.eye(len(covariance)).to(covariance)
        shrinkage = self.shrinkage
        if shrinkage is None:
            noise = (fourth_moment - float(covariance.square().sum())) / len(z)
            shrinkage = min(1.0, noise / max(float((covariance - target).square().sum()), 1e-300))
        values, vectors = torch.linalg.eigh(covariance.lerp(target, shrinkage))
        floor = (values.max() * 1e-9).clamp_min(1e-24)
        self.centre = z.mean(0)
        self.whitening = (vectors / values.clamp_min(floor).sqrt()).T.float().contiguous()
        self.means = linear(means - self.centre, self.whitening)

    def score(self, features: Tensor, head: Head) -> Tensor:
        z = head.embed(features)
        white = linear((F.normalize(z) if self.normalize else z) - self.centre, self.whitening)
        closeness = 2 * matmul(white.detach(), self.means.T) - self.means.square().sum(1)
        return -(white - self.means[closeness.argmax(1)]).square().sum(1)
