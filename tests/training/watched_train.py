"""train.py, which notes in $NOTES what each rank does. Lightning runs it again for each rank."""

import os
from pathlib import Path

import torch

from oodlens.cli.main import main
from oodlens.concepts import terms
from oodlens.features import cache
from oodlens.features.extraction import Extractor
from oodlens.training import ranks

NOTES, RANK = Path(os.environ["NOTES"]), os.environ.get("LOCAL_RANK", "0")


def watch(owner, name, action):
    original = getattr(owner, name)

    def wrapper(*arguments):
        action(*arguments)
        return original(*arguments)

    setattr(owner, name, wrapper)


def note(kind, items):
    with (NOTES / f"{kind}.{RANK}").open("a") as file:
        file.write("".join(f"{item}\n" for item in items))


def extracting(extractor, images, indices, loaded):
    if not (NOTES / f"images.{RANK}").exists():
        torch.distributed.barrier()  # So that a slow rank gets a share too.
    note("images", (images.paths[index] for index in indices))


def separating(form, pooled, *rest):
    if pooled.requires_grad:
        note("separated", [f"{len(pooled)} {pooled.sum().item()}"])


def keep_model(trainer):
    torch.save(trainer.lightning_module.model.state_dict(), NOTES / f"model.{RANK}")


if __name__ == "__main__":
    cache.CHUNK = 32
    watch(Extractor, "_extract", extracting)
    watch(terms, "separability", separating)
    watch(os, "replace", lambda source, target: note("written", [target]))
    watch(ranks, "disband", keep_model)
    main("train")
