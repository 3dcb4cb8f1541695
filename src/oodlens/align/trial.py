"""What ablation and TCAV run on: a network with its head and detector, and test images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from torch import Tensor

from oodlens.align.loading import pixel_batches
from oodlens.align.network import Edits, Network
from oodlens.data.imageset import ImageSet
from oodlens.detectors.judge import Judge, Judgement
from oodlens.features.extraction import InputStep


@dataclass(frozen=True)
class Trial:
    """The labels of `inside` index `classes`. `step` is ODIN's change to the pixels."""

    network: Network
    judge: Judge
    classes: tuple[str, ...]
    inside: ImageSet
    outside: tuple[ImageSet, ...]
    step: InputStep | None = None

    def batches(
        self, images: ImageSet, layers: Sequence[str], verb: str
    ) -> Iterator[tuple[list[int], Callable[[Edits], Judgement]]]:
        """Indices, and a function that judges those images under edits to these layers."""
        editor = self.network.editor(layers)
        for indices, pixels in pixel_batches(images, self.network.preprocessing, verb):
            pixels = pixels.to(self.network.device)
            yield indices, self._judged(editor(self.step.apply(pixels) if self.step else pixels))

    def _judged(self, finish: Callable[[Edits], Tensor]) -> Callable[[Edits], Judgement]:
        return lambda edits: self.judge(finish(edits))
