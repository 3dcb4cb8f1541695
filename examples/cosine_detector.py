"""A detector of your own. From this folder: oodlens train -cd conf detector=nearest_mean"""

import torch
import torch.nn.functional as F

import oodlens


class NearestMean(oodlens.Detector):
    """The cosine between an image's embedding and the nearest class mean."""

    def __init__(self, centred: bool = True) -> None:
        super().__init__()
        self.centred = centred

    def fit(self, data: oodlens.TrainingData, head: oodlens.Head) -> None:
        self.origin = data.embeddings.mean(0) * self.centred
        means = [data.embeddings[data.labels == label].mean(0) for label in data.labels.unique()]
        self.means = F.normalize(torch.stack(means) - self.origin)

    def score(self, features: torch.Tensor, head: oodlens.Head) -> torch.Tensor:
        return (F.normalize(head.embed(features) - self.origin) @ self.means.T).amax(1)
