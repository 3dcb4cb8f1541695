"""Head and detector together: what both worlds run on their feature maps."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from oodlens.backbones.head import Head, MeanPool
from oodlens.detectors.base import Detector, TrainingData
from oodlens.errors import OodlensError
from oodlens.features.store import FeatureSet


class Judgement(NamedTuple):
    """Summaries [B, D] (see `Judge.summarise`), logits [B, L] and float64 scores [B]."""

    summaries: Tensor
    logits: Tensor
    scores: Tensor


class Judge:
    """`example` holds a few real feature maps, on which the detector's traits are found out."""

    def __init__(self, head: Head, detector: Detector, example: Tensor) -> None:
        self.head = head.eval()
        self.detector = detector.eval().requires_grad_(False)
        self.example = example
        self._after_trunk = Head(MeanPool(), head.output, averages=True)
        with torch.no_grad():
            scores = detector.score(example, head)
            if not isinstance(scores, Tensor) or scores.shape != (len(example),):
                raise OodlensError("A detector's `score` must return a tensor, a value per image.")
            self.reads_patches = not self._embedding_suffices(scores)
        self.differentiable = self._has_gradients()

    @property
    def averages(self) -> bool:
        """Whether the mean patch [B, 1, d] can stand for a map."""
        return self.head.averages and not self.reads_patches

    @property
    def device(self) -> torch.device:
        return self.example.device

    def to(self, device: torch.device | str) -> "Judge":
        self.head.to(device)
        self.detector.to(device)
        self.example = self.example.to(device)
        return self

    def __call__(self, maps: Tensor) -> Judgement:
        return self.conclude(self.summarise(maps))

    def summarise(self, maps: Tensor) -> Tensor:
        """All that logits and score depend on: the embedding, or else the flattened map."""
        return maps.flatten(1) if self.reads_patches else self.head.embed(maps)

    def conclude(self, summaries: Tensor) -> Judgement:
        if self.reads_patches:
            maps, head = summaries.unflatten(1, self.example.shape[1:]), self.head
        else:
            maps, head = summaries[:, None], self._after_trunk
        scored = maps if self.differentiable else maps.detach()
        return Judgement(summaries, head.logits(maps), self.detector.score(scored, head).double())

    @torch.no_grad()
    def scores(self, batches: Iterable[Tensor]) -> Tensor:
        return torch.cat([self(maps.to(self.device)).scores for maps in batches]).cpu()

    def _embedding_suffices(self, scores: Tensor) -> bool:
        try:
            again = self.detector.score(self.head.embed(self.example)[:, None], self._after_trunk)
        except (RuntimeError, ValueError, IndexError):
            return False
        return again.shape == scores.shape and torch.allclose(again, scores, rtol=1e-5, atol=1e-7)

    @torch.enable_grad()
    def _has_gradients(self) -> bool:
        maps = self.example.clone().requires_grad_()
        try:
            (gradient,) = torch.autograd.grad(self.detector.score(maps, self.head).sum(), maps)
        except RuntimeError:  # Detached, or passed through NumPy.
            return False
        return bool(gradient.isfinite().all() and gradient.any())


def fit_judge(head: Head, detector: Detector, train: FeatureSet, device: torch.device) -> Judge:
    """Fit the detector on the ID training images."""
    with torch.no_grad():
        embeddings = torch.cat([head.embed(maps) for maps in train.batches(device)])
        logits = head.classify(embeddings)
    labels = logits.argmax(1) if train.images.labels is None else train.labels.to(device)
    data = TrainingData(embeddings, logits, labels, lambda: train.batches(device))
    detector.to(device).fit(data, head)
    # Blends, so that a stored run holds no single image's features.
    samples = (train.sample(4, seed) for seed in range(2))
    example = torch.stack([each.take(range(len(each))).mean(0) for each in samples])
    return Judge(head, detector.to(device), example.to(device))


def restored_judge(
    head: Head, detector: Detector, state: Mapping[str, Tensor], maps: Tensor, scores: Tensor
) -> Judge | None:
    """An unfitted detector with a stored state. None unless it gives the example maps' scores."""
    try:
        detector.to(maps.device).restore(state, head)
        judge = Judge(head, detector, maps)
    except (AttributeError, RuntimeError, TypeError, ValueError):
        return None
    return judge if torch.allclose(judge.scores([maps]), scores.cpu(), 1e-2, 1e-4) else None
