"""`shapley`: importance, against running the concept world once for each subset."""

import time

import torch

from benchmarks.reference import Reference
from oodlens.concepts.worlds import Worlds
from oodlens.explain.explainer import fit_standin, validation_game
from oodlens.explain.shapley import sampled

PERMUTATIONS = 4


def measure(photos):
    reference = Reference(photos)
    batches, splits = reference.data.training_batches(), reference.splits
    for step in range(50):
        reference.step(batches[step])
    model = reference.model.frozen(range(100))
    worlds = Worlds(reference.judge, model)
    standin = fit_standin(worlds, splits)
    game = validation_game(worlds, standin, splits, len(splits.train.images.classes))
    maps = torch.cat([*splits.val.batches(), *splits.aux_val.batches()])
    mean, covariance = standin.mean.float(), standin.covariance
    deviations = model.scores(maps) - mean

    def once_per_subset(order):
        judged = []
        for size in range(1, len(order) + 1):
            present = order[:size]
            fill = torch.linalg.solve(covariance[present][:, present], covariance[present]).float()
            judged.append(worlds.concept_world(mean + deviations[..., present] @ fill))
        predicted = torch.stack([each.logits.argmax(1) for each in judged])
        return game.worths(torch.stack([each.scores for each in judged]), predicted)

    times, values = [], []
    for play in (once_per_subset, game):
        play(torch.arange(3))
        start = time.perf_counter()
        values.append(sampled(play, model.count, PERMUTATIONS).values[:, 0, -1])
        times.append(time.perf_counter() - start)
    return {
        "shapley": {
            "baseline_seconds": times[0],
            "seconds": times[1],
            "ratio": times[0] / times[1],
            "correlation_of_values": float(torch.stack(values).corrcoef()[0, 1]),
        }
    }
