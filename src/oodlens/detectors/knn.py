"""Distance to the k-th nearest training image (Sun et al., 2022)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.detectors.base import Detector, TrainingData
from oodlens.detectors.options import number
from oodlens.errors import OodlensError
from oodlens.matmul import linear

_SIMILARITIES = 2**24  # Held in memory at a time.


class NearestNeighbours(Detector):
    """S = −‖ẑ − ẑ₍ₖ₎‖, on embeddings of unit length."""

    def __init__(self, k: int = 10) -> None:
        super().__init__()
        self.k = int(number("k", k, 1))

    def fit(self, data: TrainingData, head: Head) -> None:
        if self.k > len(data.embeddings):
            raise OodlensError(
                f"detector.k is {self.k}, but there are {len(data.embeddings)} training images. "
                "Lower it."
            )
        self.bank = F.normalize(data.embeddings)

    def score(self, features: Tensor, head: Head) -> Tensor:
        queries = F.normalize(head.embed(features))
        parts = queries.detach().split(max(1, _SIMILARITIES // len(self.bank)))
        kth = torch.cat([linear(part, self.bank).topk(self.k).indices[:, -1] for part in parts])
        return -(queries - self.bank[kth]).norm(dim=1)
