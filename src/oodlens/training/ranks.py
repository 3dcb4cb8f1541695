"""The processes of a distributed run: how they start, what they print, and how they end."""

import logging
import multiprocessing
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.strategies import DDPStrategy
from torch.multiprocessing import ProcessRaisedException

from oodlens.errors import OodlensError

_FIXABLE = re.compile(
    r"^(?:oodlens\.errors\.OodlensError|\w+Error: \[Errno (\d+)\]):? (.+)\s*\Z", re.MULTILINE
)


def spawns(trainer: Trainer) -> bool:
    """Whether the ranks live only for one call of the trainer."""
    return isinstance(trainer.strategy, DDPStrategy) and trainer.strategy._start_method != "popen"


def repeats_command(trainer: Trainer) -> bool:
    """Whether Lightning would start the other ranks by running this command line again."""
    strategy = trainer.strategy
    if not isinstance(strategy, DDPStrategy) or spawns(trainer):
        return False
    cluster = strategy.cluster_environment
    return cluster is not None and not cluster.creates_processes_externally


@contextmanager
def supervised(trainer: Trainer) -> Iterator[None]:
    """A failure is reported once, in its own words, and leaves no rank waiting."""
    if spawns(trainer) and multiprocessing.get_start_method(allow_none=True) == "loky":
        # Children would inherit the name of joblib's method, which they do not know.
        multiprocessing.set_start_method("spawn", force=True)
    try:
        yield
    except ProcessRaisedException as error:  # It holds the rank's traceback, as text.
        if not (found := _FIXABLE.search(str(error))):
            raise
        number, message = found.groups()
        raise (OSError(int(number), message) if number else OodlensError(message)) from None
    except BaseException:
        if not spawns(trainer):
            _stop_children(trainer)
        raise


def disband(trainer: Trainer) -> None:
    """After training, the first rank goes on alone."""
    if trainer.world_size > 1 and torch.distributed.is_initialized():
        trainer.strategy.barrier()
        torch.distributed.destroy_process_group()


class SpawnedLogging(Callback):
    """A spawned process starts without the parent's logging set-up."""

    def __init__(self) -> None:
        self.level = logging.getLogger("oodlens").getEffectiveLevel()

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        if spawns(trainer):
            logging.basicConfig(format="%(message)s")
            logging.getLogger("oodlens").setLevel(self.level)
            silence_lightning()


def silence_lightning() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", module=rf"{name}\.")


def _stop_children(trainer: Trainer) -> None:
    # Taken off the list first: Lightning kills this process when it sees that a child has died.
    children = getattr(trainer.strategy.launcher, "procs", [])
    while children:
        child = children.pop()
        child.kill()
        child.wait()
