"""Run the backbone over images."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from oodlens.backbones.folding import folded
from oodlens.backbones.split import SplitClassifier
from oodlens.data.imageset import ImageSet
from oodlens.data.reading import UnreadableImage
from oodlens.errors import OodlensError

PRECISIONS = ("auto", "float32", "fast")
_SPAN = 64  # Images decoded at a time.


class Extracted(NamedTuple):
    """The readable images of one batch, and the reason for each other one."""

    indices: list[int]
    crops: list[Image.Image]
    maps: Tensor
    skipped: dict[int, str]


@dataclass(frozen=True)
class InputStep:
    """A change to the pixels before extraction. `key` must cover all that it depends on."""

    key: str
    apply: Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Extractor:
    """`precision` is "float32", "fast", or "auto": float32 on the CPU and mixed on CUDA."""

    classifier: SplitClassifier
    device: torch.device
    precision: str = "auto"
    step: InputStep | None = None

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise OodlensError(
                f"Unknown backbone.precision '{self.precision}'. Use {', '.join(PRECISIONS)}."
            )

    @property
    def dtype(self) -> torch.dtype:
        if self.device.type == "cuda":
            return torch.float32 if self.precision == "float32" else torch.float16
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
        return torch.bfloat16 if self.precision == "fast" and native else torch.float32

    def identity(self) -> dict[str, Any]:
        """Everything, besides the images, that the feature maps depend on."""
        return {
            "weights": self.classifier.weights_hash,
            "code": self.classifier.code_hash,
            "layer": self.classifier.layer,
            "preprocessing": asdict(self.classifier.preprocessing),
            "precision": [str(self.dtype), self.precision == "fast"],
            "step": self.step and self.step.key,
        }

    def run(self, images: ImageSet, indices: Sequence[int] | None = None) -> Iterator[Extracted]:
        """Batches in order, with float32 maps [B, P, d] on the CPU."""
        indices = range(len(images)) if indices is None else indices
        on_cpu = self.device.type == "cpu"
        size = 8 if on_cpu else _SPAN  # Small batches keep a CPU's activations in its cache.
        self.classifier.to(self.device)
        workers = torch.get_num_threads() if on_cpu else min(16, os.cpu_count() or 1)
        with ThreadPoolExecutor(workers) as pool:
            load = partial(self._load, images)
            loading = pool.map(load, indices[:_SPAN])
            for start in range(0, len(indices), _SPAN):
                part, loaded = indices[start : start + _SPAN], list(loading)
                following = indices[start + _SPAN : start + 2 * _SPAN]
                # Decoding runs ahead of an accelerator. On a CPU it would take the model's cores.
                if not on_cpu:
                    loading = pool.map(load, following)
                for at in range(0, len(part), size):
                    yield self._extract(images, part[at : at + size], loaded[at : at + size])
                if on_cpu:
                    loading = pool.map(load, following)

    def _load(self, images: ImageSet, index: int) -> Image.Image | str:
        preprocessing = self.classifier.preprocessing
        at_least = int(np.max(preprocessing.resize or 0)) if self.precision == "fast" else None
        try:
            return preprocessing.crop(images.image(index, at_least))
        except UnreadableImage as error:
            return str(error)

    def _extract(
        self, images: ImageSet, indices: Sequence[int], loaded: list[Image.Image | str]
    ) -> Extracted:
        results = dict(zip(indices, loaded, strict=True))
        skipped = {index: each for index, each in results.items() if isinstance(each, str)}
        crops = [each for each in loaded if not isinstance(each, str)]
        kept = [index for index in indices if index not in skipped]
        if not kept:
            return Extracted([], [], torch.empty(0), skipped)
        pixels = self.classifier.preprocessing.pixels(crops, self.device)
        if self.step is not None:
            pixels = self.step.apply(pixels)
        network, mixed = self._network, self.dtype != torch.float32
        with (
            torch.no_grad(),
            torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=mixed),
        ):
            maps = network.features(pixels).float().cpu().contiguous()
        if not (finite := maps.sum((1, 2)).isfinite()).all():
            path = images.paths[kept[int(finite.int().argmin())]]
            raise OodlensError(
                f"The model's features are not finite for {path}. "
                "Check its weights, or set backbone.precision=float32."
            )
        return Extracted(kept, crops, maps, skipped)

    @cached_property
    def _network(self) -> SplitClassifier:
        if self.precision != "fast":
            return self.classifier
        return folded(self.classifier, self.classifier.preprocessing.blank().to(self.device))
