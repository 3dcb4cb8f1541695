"""`extraction`: all the photos, by a plain DataLoader loop and by both of our paths."""

import time

import torch

from benchmarks import plain
from benchmarks.reference import Reference
from oodlens.data.sources import open_images
from oodlens.features.extraction import Extractor


def measure(photos):
    reference, model = Reference(photos), plain.backbone()
    images = open_images([photos / name for name in ("animals", "coco", "sun", "textures")])

    def ours(precision):
        extractor = Extractor(reference.classifier, torch.device("cpu"), precision)
        return torch.cat([batch.maps for batch in extractor.run(images)])

    def timed(function, *arguments):
        start = time.perf_counter()
        maps = function(*arguments)
        elapsed = time.perf_counter() - start
        return elapsed, reference.judge(maps).scores >= reference.objective.threshold

    baseline, verdicts = timed(plain.extract, model, images.paths)
    found = {"images": len(images), "baseline_seconds": baseline}
    for precision, prefix in (("float32", "float32_"), ("fast", "")):
        elapsed, own = timed(ours, precision)
        found |= {
            f"{prefix}seconds": elapsed,
            f"{prefix}ratio": baseline / elapsed,
            f"{prefix}verdicts_changed": float((own != verdicts).float().mean()),
        }
    return {"extraction": found}
