"""`truth`: in the demo, does the blame for a removed part fall on a concept that saw that part?

python -m benchmarks.truth [RUN RANDOM_RUN]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from benchmarks.commands import run
from oodlens.data.demo import CLASS_PARTS, demo_sets, part_masks, redraw
from oodlens.explain.reading import read
from oodlens.pipeline.results import ID, Results
from oodlens.pipeline.storage import load_run


def measure(folders=None):
    with tempfile.TemporaryDirectory() as scratch:
        if folders is None:
            folders = [Path(scratch, source) for source in ("learned", "random")]
            for each in folders:
                run(
                    "train",
                    f"concepts.source={each.name}",
                    "report=false",
                    f"hydra.run.dir='{each}'",
                )
        runs = dict(zip(("learned", "random"), map(load_run, folders), strict=True))
        cases = list(now_rejected(runs["learned"]))
    return {
        "truth": {"cases": len(cases)} | {name: hits(each, cases) for name, each in runs.items()}
    }


def now_rejected(stored):
    """For accepted test images that lose a defining part and their acceptance: the feature maps
    before and after, and the share of each grid cell that the part covered."""
    classifier, explainer = stored.classifier.cpu(), stored.explainer
    judge, gamma, steps = (
        explainer.worlds.judge,
        explainer.thresholds.canonical,
        classifier.preprocessing,
    )
    images, tested = demo_sets().id, set(Results.load(stored.folder).paths[ID])

    def maps_of(image):
        return classifier.features(steps.pixels([steps.crop(image)]))

    for index in (at for at, path in enumerate(images.paths) if path in tested):
        if judge.scores([before := maps_of(images.image(index))]) < gamma:
            continue
        for part in CLASS_PARTS[images.classes[images.labels[index]]]:
            if judge.scores([after := maps_of(redraw(images, index, part))]) < gamma:
                mask = steps.crop(Image.fromarray(part_masks(images, index)[part]), "nearest")
                pixels = torch.tensor(np.array(mask)).float()[None]
                yield before, after, F.adaptive_avg_pool2d(pixels, classifier.layout.grid).flatten()


def hits(stored, cases):
    """The share of cases in which one of the three most blamed concepts peaked on the part."""
    explainer, worlds = stored.explainer, stored.explainer.worlds
    before, after, covered = zip(*cases, strict=True)
    seen = read(worlds, torch.cat(after).split(64))
    blamed = explainer.shares(seen, seen.predicted).argsort(1)[:, :3]
    peaks = worlds.model.scores(torch.cat(before).to(worlds.judge.device)).abs().argmax(1).cpu()
    best = torch.stack(covered).gather(1, peaks.gather(1, blamed)).amax(1)
    shares = {"cell_touches_part": 0, "quarter_of_cell": 0.25, "half_of_cell": 0.5}
    return {name: float((best > least).float().mean()) for name, least in shares.items()}


if __name__ == "__main__":
    print(json.dumps(measure([Path(each) for each in sys.argv[1:]] or None), indent=1))
