"""`scale`: whole runs with a report on generated features, each in a process of its own."""

import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

import oodlens
from oodlens.allocator import keep_freed_memory
from oodlens.data.imageset import ImageSet

EPOCHS = 2
CELL = 4
# ID, auxiliary and test OOD images; classes; the side of the map; channels.
SIZES = {
    "photos": (1_197, 743, 1_030, 10, 7, 512),
    "photos_times_10": (11_970, 7_430, 10_300, 10, 7, 512),
    "paper_tenth": (3_732, 3_000, 1_000, 50, 5, 2048),
    "paper": (37_322, 30_000, 10_000, 50, 5, 2048),
}


class Tiles:
    """A class's tile, repeated, under noise. Other sets take tiles that no class has."""

    def __init__(self, side):
        self.side = side

    def load(self, path, at_least):
        tile, index = map(int, path.split("/"))
        pattern = np.random.default_rng(tile).random((CELL, CELL, 3))
        noise = np.random.default_rng([tile, index]).random((self.side * CELL,) * 2 + (3,))
        pixels = 100 * np.tile(pattern, (self.side, self.side, 1)) + 155 * noise
        return Image.fromarray(pixels.astype(np.uint8))

    def identities(self, paths):
        return list(paths)


def measure():
    found = {}
    for name, size in SIZES.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            found[name] = pool.submit(run, *size).result()
    for small, large in (("photos", "photos_times_10"), ("paper_tenth", "paper")):
        found[large]["ratio"] = found[large]["seconds"] / found[small]["seconds"]
    return {"scale": found}


def run(inside, auxiliary, outside, classes, side, channels):
    keep_freed_memory()
    torch.manual_seed(0)
    conv = nn.Conv2d(3, channels, CELL, CELL)
    nn.init.constant_(conv.bias, -0.5)  # Sparse, as real features are.
    model = nn.Sequential(
        nn.Sequential(conv, nn.ReLU()),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(channels, 2),
    )

    def images(name, count, first, tiles, **labels):
        paths = tuple(f"{first + index % tiles}/{index}" for index in range(count))
        return ImageSet(name, paths, origin=Tiles(side), **labels)

    labels = {
        "labels": tuple(np.arange(inside) % classes),
        "classes": tuple(map(str, range(classes))),
    }
    train, peak = oodlens.train, [0.0]
    threading.Thread(target=watch_memory, args=(peak,), daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        train(
            model,
            "0",
            id=images("generated", inside, 0, classes, **labels),
            aux=images("aux", auxiliary, 1000, 1000),
            ood=[images("ood", outside, 2000, 1000)],
            output=Path(scratch, "run"),
            preprocessing=oodlens.Preprocessing(side * CELL),
            head="fit",
            split=(0.8, 0.1, 0.1) if classes == 50 else (0.6, 0.2, 0.2),
            cache_dir=scratch,
            trainer={"max_epochs": EPOCHS},
        )
        elapsed = time.perf_counter() - start
    return {"images": inside + auxiliary + outside, "seconds": elapsed, "peak_gb": peak[0]}


def watch_memory(peak):
    """Linux's RssAnon leaves out the page cache behind the memory-mapped features."""
    while True:
        kilobytes = re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        peak[0] = max(peak[0], int(kilobytes) / 1e6)
        time.sleep(0.02)
