"""Lightning's Trainer: built, run, and resumed from the last finished epoch."""

import io
import signal
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger
from pytorch_lightning.plugins.io import TorchCheckpointIO
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from oodlens.errors import OodlensError
from oodlens.files import write_bytes
from oodlens.training import ranks
from oodlens.training.callbacks import ValidationMonitor
from oodlens.training.datamodule import FeatureDataModule
from oodlens.training.module import ConceptLearner

DEFAULTS = {"max_epochs": 20, "accelerator": "auto", "devices": 1, "num_sanity_val_steps": 0}


def build_trainer(options: Mapping[str, Any], folder: Path, in_sweep: bool = False) -> Trainer:
    """`options` are Lightning's own. The CSV logger and the monitor are added by `fit`."""
    settings: dict[str, Any] = {
        "enable_checkpointing": False,
        "enable_model_summary": False,
        "enable_progress_bar": False,
        "use_distributed_sampler": False,  # The batches are shared out by their own data sets.
        "inference_mode": False,
        "logger": False,
        "default_root_dir": folder,
        **DEFAULTS,
        **options,
    }
    if settings["accelerator"] == "auto":  # Apple's MPS lacks the float64 that scores need.
        settings["accelerator"] = "cuda" if torch.cuda.is_available() else "cpu"
    if str(settings.get("precision", "32")) not in ("32", "32-true"):
        raise OodlensError(
            "trainer.precision must stay 32: half precision ties detector scores. "
            "For a faster backbone, set backbone.precision=fast."
        )
    settings["plugins"] = [*(settings.get("plugins") or []), _WholeCheckpoints()]
    try:
        with _quiet():
            trainer = Trainer(**settings)
            if in_sweep and ranks.repeats_command(trainer):  # Each rank would run the whole sweep.
                settings["strategy"] = "ddp_spawn"
                trainer = Trainer(**settings)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise OodlensError(f"The trainer's settings are wrong: {error}") from error
    trainer.callbacks.append(ranks.SpawnedLogging())  # type: ignore[attr-defined]
    return trainer


def extract(trainer: Trainer, data: FeatureDataModule) -> None:
    """Fill the cache, on all of the trainer's devices at once."""
    sets = data.sets
    # Ranks that stay alive must all take the same path, whatever each finds in the cache.
    idle = ranks.spawns(trainer) and all(
        data.cache.holds(each) for each in (sets.id, sets.aux, *sets.ood) if each
    )
    if trainer.world_size > 1 and not idle:
        with _quiet(), ranks.supervised(trainer):
            trainer.predict(_Extraction(data), [0], return_predictions=False)
    data.extract()


def fit(
    trainer: Trainer,
    module: ConceptLearner,
    data: FeatureDataModule,
    monitor: ValidationMonitor,
    checkpoint: Path,
) -> None:
    """Train, from the checkpoint if there is one. The monitor then holds every epoch's row."""
    folder = checkpoint.parent
    trainer.loggers = [*trainer.loggers, CSVLogger(folder, name="", version="")]
    trainer.callbacks += [monitor, _SaveEachEpoch(checkpoint)]  # type: ignore[attr-defined]
    try:
        with _quiet(), ranks.supervised(trainer):
            resume = checkpoint if checkpoint.exists() else None
            trainer.fit(module, datamodule=data, ckpt_path=resume, weights_only=True)
    except MisconfigurationException as error:
        raise OodlensError(f"The trainer's settings are wrong: {error}") from error
    except SIGTERMException:  # Lightning would exit with status 0, as if the run had finished.
        raise SystemExit(128 + signal.SIGTERM) from None
    if trainer.received_sigterm:  # Too late for Lightning to act on it.
        raise SystemExit(128 + signal.SIGTERM)
    ranks.disband(trainer)
    if not trainer.is_global_zero or not checkpoint.exists():
        return
    (folder / "hparams.yaml").unlink(missing_ok=True)
    # Spawned processes hand back their weights, but not their callbacks.
    saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    monitor.load_state_dict(saved["callbacks"][monitor.state_key])


class _Extraction(LightningModule):
    def __init__(self, data: FeatureDataModule) -> None:
        super().__init__()
        self.data = data

    def predict_step(self, batch: object) -> None:
        self.data.cache = self.data.cache.on(self.device)
        self.data.extract()


class _SaveEachEpoch(Callback):
    """Only at an epoch's end: Lightning repeats batches when it resumes within one."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


class _WholeCheckpoints(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_bytes(Path(path), buffer.getvalue())


@contextmanager
def _quiet() -> Iterator[None]:
    """Lightning's notices and advice concern choices that were made here on purpose."""
    with warnings.catch_warnings():
        ranks.silence_lightning()
        yield
