"""Lightning's logger for a Weights & Biases run that is already open."""

from typing import Any

from pytorch_lightning import Trainer
from pytorch_lightning.loggers import WandbLogger


def log_epochs_to(run: Any, trainer: Trainer) -> None:
    """Spawned ranks attach to the same run, so its curves grow while it trains."""
    run.define_metric("epoch")
    run.define_metric("val/*", step_metric="epoch")
    trainer.loggers = [*trainer.loggers, WandbLogger(experiment=run)]
