"""ODIN (Liang et al., 2018)."""

import torch
from torch import Tensor

from oodlens.backbones.head import Head
from oodlens.backbones.split import SplitClassifier
from oodlens.detectors.base import Detector
from oodlens.detectors.options import number


class Odin(Detector):
    """S = maxᵢ softmax(logits / T)ᵢ, after the input step x + ε·sign(∇ₓ log S).

    ε is in units of pixels scaled to [0, 1], before normalisation.
    """

    def __init__(self, temperature: float = 1000.0, epsilon: float = 0.0) -> None:
        super().__init__()
        self.temperature = number("temperature", temperature, 1e-6)
        self.epsilon = number("epsilon", epsilon, 0, 1)

    def score(self, features: Tensor, head: Head) -> Tensor:
        # Scores differ from 1/L only in late digits, hence float64.
        return (head.logits(features).double() / self.temperature).softmax(1).amax(1)

    @torch.enable_grad()
    def step(self, classifier: SplitClassifier, pixels: Tensor) -> Tensor:
        """The stepped pixels, whose features both worlds read."""
        pixels = pixels.detach().requires_grad_()
        scores = self.score(classifier.features(pixels), classifier.head)
        (gradient,) = torch.autograd.grad(scores.log().sum(), pixels)
        return pixels.detach() + self.epsilon * gradient.sign()
