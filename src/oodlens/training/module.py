"""The LightningModule around the concept model."""

from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from oodlens.concepts.model import ConceptModel
from oodlens.concepts.objective import Batch, Objective


class ConceptLearner(LightningModule):
    """Holds C and g. The frozen head and detector stay out of its state and its checkpoints."""

    def __init__(self, model: ConceptModel, objective: Objective, total_steps: int) -> None:
        super().__init__()
        self.model = model
        self.objective = objective
        self.total_steps = total_steps

    def setup(self, stage: str) -> None:
        self.objective.judge.to(self.trainer.strategy.root_device)

    def training_step(self, batch: Batch) -> Tensor:
        return self.objective.total(self.objective.terms(self.model, batch, gather=self._gather))

    def validation_step(self, batch: Batch) -> dict[str, Tensor]:
        terms = self.objective.terms(self.model, batch, every=True)
        named = {f"loss_{name}": value for name, value in terms.items()}
        return {"loss": self.objective.total(terms), **named}

    def configure_optimizers(self) -> Any:
        recipe = self.objective.recipe
        groups = [
            {"params": [self.model.directions], "lr": recipe.concept_rate},
            {"params": self.model.network_parameters(), "lr": recipe.network_rate},
        ]
        optimizer = torch.optim.Adam(groups, fused=True)
        if not recipe.cosine_decay:
            return optimizer
        decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.total_steps)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": decay, "interval": "step"}}

    def _gather(self, values: Tensor) -> Tensor:
        """All ranks' rows: separability is no mean over images, so it cannot be split up."""
        if self.trainer.world_size == 1:
            return values
        gathered = self.all_gather(values, sync_grads=values.requires_grad)
        assert isinstance(gathered, Tensor)
        return gathered.flatten(0, 1)
