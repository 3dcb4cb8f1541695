"""Dissect ResNet-18's 512 last units, and time the counting against loops over pairs of masks.

python benchmarks/dissection.py PHOTOS
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from oodlens.align.counting import Counts, unpack
from oodlens.align.directions import Directions
from oodlens.align.dissection import grids, margins, thresholds_of
from oodlens.align.network import Network
from oodlens.align.ontology import Ontology
from oodlens.align.survey import surveyed
from oodlens.backbones.backbone import BackboneChoice, open_backbone
from oodlens.data.probes.coco import read_coco

LAYER = "layer4"
SAMPLE = 48
SHAPE = (224, 224)


def measure(photos: Path) -> dict:
    root = photos / "segmented" / "coco"
    return time_command(root) | time_counting(root)


def time_command(root: Path) -> dict:
    """The whole command with an empty cache, from the start of Python to the written page."""
    with tempfile.TemporaryDirectory() as scratch:
        keys = ["backbone=resnet18", f"layers={LAYER}", "probe=coco", f"probe.root='{root}'"]
        keys += [f"cache_dir='{scratch}/cache'", f"hydra.run.dir='{scratch}/out'"]
        start = time.perf_counter()
        command = [sys.executable, "-m", "oodlens", "align", *keys]
        subprocess.run(command, check=True, stdout=sys.stderr)
        seconds = time.perf_counter() - start
        overview = json.loads(Path(scratch, "out", "alignment.json").read_text())
    images, units = overview["probe"]["images"], overview["directions"][0]["count"]
    return {"seconds": seconds, "images": images, "units": units}


def time_counting(root: Path) -> dict:
    """`ratio` is against a loop that skips empty masks, `ratio_plain` against one that does not.

    Each method goes from activations to counts, so each resizes.
    """
    probe = read_coco(root).sample(SAMPLE, seed=0)
    network = Network(open_backbone(BackboneChoice()).classifier, torch.device("cpu"))
    units = Directions.units(LAYER, network.layouts[LAYER].channels)
    with (
        tempfile.TemporaryDirectory() as scratch,
        surveyed(network, [LAYER], probe, Ontology(probe.kinds), Path(scratch)) as survey,
    ):
        rows = range(len(survey))
        thresholds = thresholds_of(survey, units, rows, 0.005)
        maps = [margins(g, thresholds) for _, batch in grids(survey, units, rows) for g in batch]
        labelled = [survey.labelled(row) for row in rows]
    masks = [unpack(each.masks, SHAPE[1]) if len(each.labels) else [] for each in labelled]
    size = len(units), len(probe.kinds)

    def packed():
        counts = Counts(*size, SHAPE)
        for margin, each in zip(maps, labelled, strict=True):
            counts.add(margin, *each)
        return counts.both

    def loop(skip_empty):
        both = np.zeros(size, np.int64)
        for margin, each, own in zip(maps, labelled, masks, strict=True):
            for unit, grid in enumerate(margin):
                if skip_empty and grid.max() <= 0:
                    continue
                resized = F.interpolate(torch.from_numpy(grid)[None, None], SHAPE, mode="bilinear")
                fired = resized[0, 0].numpy() > 0
                for label, mask in zip(each.labels, own, strict=True):
                    both[unit, label] += np.count_nonzero(fired & mask)
        return both

    ours, counted = timed(packed, 5)
    skipping, expected = timed(lambda: loop(True), 3)
    plain, again = timed(lambda: loop(False), 1)
    if not (np.array_equal(counted, expected) and np.array_equal(counted, again)):
        raise AssertionError("The counts differ from the loops'.")
    return {
        "sample": len(maps),
        "counting_ms_per_image": 1000 * ours / len(maps),
        "ratio": skipping / ours,
        "ratio_plain": plain / ours,
    }


def timed(function, repeats):
    """The shortest time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(json.dumps(measure(Path(sys.argv[1]).absolute()), indent=1))
