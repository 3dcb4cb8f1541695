"""Measure the concepts on validation data after each epoch."""

import logging
from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger
from torchmetrics import MeanMetric, MetricCollection

from oodlens.concepts.objective import SIGNS, Batch
from oodlens.concepts.worlds import Worlds
from oodlens.metrics.validation import ValidationFigures
from oodlens.training.module import ConceptLearner

log = logging.getLogger(__name__)

_LOSSES = ("loss", *(f"loss_{term}" for term in SIGNS))
_SHOWN = ("loss", "detection_completeness", "verdict_agreement", "separability", "coherency")
_COLUMNS = (*_SHOWN, "classification_completeness")


class ValidationMonitor(Callback):
    """Logs a row of `val/…` figures per epoch, and keeps the rows in checkpoints.

    `labels` are added to each row of the CSV file, so that it names its run.
    """

    def __init__(self, classes: int, labels: Mapping[str, str]) -> None:
        self.classes = classes
        self.labels = dict(labels)
        self.history: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history = list(state_dict["history"])

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        for row in self.history:  # A resumed run's loggers start empty.
            self._send(trainer, row)

    def on_validation_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        assert isinstance(module, ConceptLearner)
        gamma = module.objective.threshold
        self.figures = ValidationFigures(gamma, self.classes).to(module.device)
        means = MetricCollection({name: MeanMetric() for name in _LOSSES}, compute_groups=False)
        self.losses = means.to(module.device)

    def on_validation_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Batch, *rest: Any
    ) -> None:
        assert isinstance(module, ConceptLearner)
        for name, value in outputs.items():
            self.losses[name].update(value, len(batch.maps))
        inside = len(batch.labels)
        labels = torch.cat([batch.labels, batch.labels.new_full((batch.real - inside,), -1)])
        seen = Worlds(module.objective.judge, module.model).observe_maps(batch.maps, labels, False)
        seen.inside[:inside] = True
        patches = torch.nn.functional.normalize(batch.maps[:inside], dim=2)
        self.figures.update(seen, module.model.scores(patches).flatten(0, 1))

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        values = {**self.losses.compute(), **self.figures.compute()}
        if trainer.sanity_checking:
            return
        named = {f"val/{name}": value.float() for name, value in values.items()}
        module.log_dict(named, logger=False)  # For callbacks such as early stopping.
        row = {"epoch": trainer.current_epoch + 1} | {
            f"val/{name}": float(value) for name, value in values.items()
        }
        self.history.append(row)
        self._send(trainer, row)
        if trainer.is_global_zero:
            shown = (f"{name} {values[name]:.3f}" for name in _SHOWN if name in values)
            log.info("Epoch %2d/%d  %s", row["epoch"], trainer.max_epochs, "  ".join(shown))

    def _send(self, trainer: Trainer, row: Mapping[str, Any]) -> None:
        for logger in trainer.loggers:
            # The file keeps a column for a figure that is undefined, with an empty cell.
            blanks = {f"val/{name}": "" for name in _COLUMNS}
            cells = {**blanks, **row, **self.labels} if isinstance(logger, CSVLogger) else row
            logger.log_metrics(dict(cells), step=row["epoch"])
            logger.save()
