"""`epoch` and `step`, and the step as a share of the machine's peak.

`ratio` is that of the paper's recipe, and `balanced_ratio` that of the default one.
"""

from statistics import median
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import plain
from benchmarks.reference import Reference, seconds
from oodlens.detectors.judge import Judge
from oodlens.matmul import linear


def measure(photos):
    paper, balanced = Reference(photos, "paper"), Reference(photos)
    steps, batch = paper.data.schedule.steps_per_epoch, paper.data.training_batches()[0]
    learner = plain.Learner(paper)
    ours = paper.objective.total(paper.objective.terms(paper.model, batch))
    torch.testing.assert_close(
        ours, learner.loss(batch.maps, batch.labels).float(), rtol=1e-3, atol=0
    )
    step = pair(lambda: learner.step(batch.maps, batch.labels), lambda: paper.step(batch))
    mixed = balanced.data.training_batches()[0]
    default = pair(lambda: unpooled_step(balanced, mixed), lambda: balanced.step(mixed))
    step |= {f"balanced_{name}": value for name, value in default.items()}
    with FlopCounterMode(display=False) as counter:
        paper.step(batch)
    peak = peak_flops()
    step |= {
        "peak_gflops": peak / 1e9,
        "share_of_peak": counter.get_total_flops() / step["seconds"] / peak,
    }
    loop = steps * seconds(plain.loop_step(paper), 4)
    times = [seconds(lambda each=each: epoch(each), 2) for each in (paper, balanced)]
    return {
        "step": step,
        "epoch": {
            "baseline_seconds": loop,
            "seconds": times[0],
            "ratio": loop / times[0],
            "balanced_seconds": times[1],
        },
    }


def pair(baseline, ours):
    """Medians of alternating rounds, so that a busy moment falls on both."""
    rounds = [(seconds(baseline, 6), seconds(ours, 6)) for _ in range(9)]
    slow, fast = map(median, zip(*rounds, strict=True))
    return {"baseline_seconds": slow, "seconds": fast, "ratio": slow / fast}


def unpooled_step(reference, batch):
    """Our own loss, with every patch decoded and PyTorch's own matrix product."""
    with patch.object(Judge, "averages", False), torch.backends.mkldnn.flags(enabled=False):
        reference.step(batch)


def epoch(reference):
    batches = reference.data.training_batches()
    for step in range(reference.data.schedule.steps_per_epoch):
        reference.step(batches[step])


def peak_flops():
    """The best float32 rate of either library, over a few shapes."""
    rates = []
    for rows, inner in [(2048, 2048), (4096, 512), (8192, 256)]:
        x, weight = torch.randn(rows, inner), torch.randn(inner, inner)
        for product in (torch.nn.functional.linear, linear):
            best = min(seconds(lambda: product(x, weight), 3) for _ in range(3))  # noqa: B023
            rates.append(2 * rows * inner**2 / best)
    return max(rates)
