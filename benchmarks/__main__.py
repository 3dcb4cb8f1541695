"""python -m benchmarks PHOTOS [PART ...]

PHOTOS holds animals/, coco/, sun/, textures/ and segmented/coco/. With parts named, only those
are measured, and their keys are replaced in outputs/benchmark.json.
"""

import json
import os
import platform
import sys
from pathlib import Path

import torch

from benchmarks import commands, dissection, extraction, scale, shapley, training, truth
from oodlens.allocator import keep_freed_memory

OUTPUT = Path("outputs/benchmark.json")
PARTS = {
    "training": training.measure,
    "shapley": shapley.measure,
    "extraction": extraction.measure,
    "sweep": commands.measure_sweep,
    "commands": commands.measure_runs,
    "dissection": lambda photos: {"dissection": dissection.measure(photos)},
    "scale": lambda photos: scale.measure(),
    "truth": lambda photos: truth.measure(),
}


def main() -> None:
    photos, *chosen = sys.argv[1:] or [""]
    if not Path(photos, "animals").is_dir() or set(chosen) - PARTS.keys():
        sys.exit(f"{__doc__}\nParts: {', '.join(PARTS)}")
    keep_freed_memory()  # For both sides of each pair.
    results = json.loads(OUTPUT.read_text()) if chosen and OUTPUT.exists() else {}
    results["machine"] = {
        "system": platform.platform(),
        "cores": os.cpu_count(),
        "torch": torch.__version__,
    }
    for part in chosen or PARTS:
        found = PARTS[part](Path(photos).absolute())
        print(json.dumps(found, indent=1), flush=True)
        results |= found
        OUTPUT.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
