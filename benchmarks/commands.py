"""Whole commands, from the start of Python: Table 1's sweep, single runs, and one explanation."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import plain
from benchmarks.reference import Reference, overrides, seconds

ROOT = Path(__file__).parents[1]


def run(*arguments):
    """Wall time, and the peak resident memory, mapped cache files included."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "oodlens", *arguments], stdout=sys.stderr)
    peak = 0
    # Not `ru_maxrss`, which a child inherits from this process.
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"oodlens {' '.join(arguments)} failed")
    return {"seconds": time.perf_counter() - start, "peak_gb": peak / 1e6}


def measure_sweep(photos):
    """The sweep stays under outputs/, as it is Table 1 in the paper's recipe."""
    reference = Reference(photos, "paper")
    steps = 20 * reference.data.schedule.steps_per_epoch
    # Three of the four rows need auxiliary images. The baseline's row is spared them.
    full, bare = (seconds(plain.loop_step(reference, each), 3) for each in (True, False))
    baseline = 5 * steps * (3 * full + bare)
    with tempfile.TemporaryDirectory() as cache:
        preset = "train", "-cd", str(ROOT / "sweeps"), "-cn", "table1", *overrides(photos)
        launcher = "hydra/launcher=joblib", f"hydra.launcher.n_jobs={os.cpu_count()}"
        ours = run(*preset, *launcher, f"cache_dir='{cache}'")["seconds"]
    return {"sweep": {"baseline_seconds": baseline, "seconds": ours, "ratio": baseline / ours}}


def measure_runs(photos):
    folder = Path(time.strftime("outputs/benchmark-%Y-%m-%d-%H-%M-%S"))
    with tempfile.TemporaryDirectory() as cache:

        def train(name, *keys):
            return run("train", *keys, f"cache_dir='{cache}'", f"hydra.run.dir={folder / name}")

        found = {
            "demo_cold": train("demo"),
            "photos_cold": train("energy", *overrides(photos)),
            "photos_warm": train("mahalanobis", *overrides(photos), "detector=mahalanobis"),
        }
    image = f"images='{min((photos / 'sun').iterdir())}'"
    found["explain"] = run("explain", f"run={folder}/energy", image, f"hydra.run.dir={folder}/why")
    return {"commands": found}
