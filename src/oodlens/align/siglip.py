"""Names without masks: SigLIP (Zhai et al., 2023) scores each concept's patches against words."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from filelock import FileLock
from PIL import Image
from safetensors.torch import load_file, save
from torch import Tensor

from oodlens.align.dissection import Match
from oodlens.errors import OodlensError
from oodlens.files import write_bytes
from oodlens.terminal import progress

_PROMPT = "a photo of {}."
_BATCH = 8


class Siglip:
    """Unit embeddings of pictures and words. Those of a vocabulary are kept in `cache`."""

    def __init__(self, name: str, device: torch.device, cache: Path) -> None:
        try:
            from transformers import AutoProcessor, SiglipModel
        except ImportError:
            raise OodlensError(
                "probe=siglip needs transformers. Run: pip install 'oodlens[siglip]'"
            ) from None
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self.dtype = torch.bfloat16 if native else torch.float32
        try:
            self.processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
            model: Any = SiglipModel.from_pretrained(name, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise OodlensError(
                f"Cannot get the model '{name}' ({str(error).splitlines()[0][:120]}). "
                "Check the network, or set probe.model to a folder that holds it."
            ) from error
        head = model.text_model.head.weight.detach().numpy().tobytes()
        self.identity = [hashlib.sha256(head).hexdigest(), str(self.dtype), _PROMPT]
        self.model, self.device, self.cache = model.to(device, self.dtype).eval(), device, cache

    def pictures(self, pictures: Sequence[Image.Image]) -> Tensor:
        def embed(part: list[Image.Image]) -> Tensor:
            pixels = self.processor(images=part, return_tensors="pt")["pixel_values"]
            return self.model.vision_model(pixels.to(self.device, self.dtype)).pooler_output

        return _embedded(embed, pictures, "Reading patches")

    def words(self, words: Sequence[str]) -> Tensor:
        def embed(part: list[str]) -> Tensor:
            # SigLIP was trained on padded text, and reads its last position.
            options = {"padding": "max_length", "truncation": True, "return_tensors": "pt"}
            tokens = self.processor(text=[_PROMPT.format(word) for word in part], **options)
            return self.model.text_model(tokens["input_ids"].to(self.device)).pooler_output

        key = hashlib.sha256(json.dumps([self.identity, list(words)]).encode()).hexdigest()[:24]
        file = self.cache / f"{key}.safetensors"
        self.cache.mkdir(parents=True, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                write_bytes(file, save({"words": _embedded(embed, words, "Reading words")}))
        return load_file(file)["words"]


def suggest(
    model: Siglip, patches: Sequence[Sequence[Image.Image]], words: Sequence[str], count: int = 3
) -> list[list[Match]]:
    """The best words for each concept, scored by their lead over their mean for all patches.

    Without that, generic words would win everywhere. A concept takes the lead that most of its
    patches reach, so one striking patch does not name it.
    """
    if not any(patches):
        return [[] for _ in patches]
    cosines = model.pictures([each for own in patches for each in own]) @ model.words(words).T
    found: list[list[Match]] = [[] for _ in patches]
    for concept, leads in enumerate((cosines - cosines.mean(0)).split(list(map(len, patches)))):
        if len(leads):
            scores, best = leads.median(0).values.topk(min(count, len(words)))
            pairs = zip(best.tolist(), scores.tolist(), strict=True)
            found[concept] = [Match(concept, words[at], score) for at, score in pairs]
    return found


@torch.no_grad()
def _embedded(embed: Callable[[list[Any]], Tensor], items: Sequence[Any], title: str) -> Tensor:
    parts = []
    with progress(title, len(items)) as advance:
        for start in range(0, len(items), _BATCH):
            parts.append(embed(list(items[start : start + _BATCH])).float().cpu())
            advance(len(parts[-1]))
    return F.normalize(torch.cat(parts), dim=1)
