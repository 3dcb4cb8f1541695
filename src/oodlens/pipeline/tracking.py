"""Send a run to Weights & Biases."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oodlens.errors import OodlensError
from oodlens.pipeline.folder import JOB
from oodlens.pipeline.workspace import Workspace, flatten

if TYPE_CHECKING:  # Nothing slow is imported before the login has been checked.
    from oodlens.pipeline.run import StoredRun
    from oodlens.training.trainer import Trainer

_NOT_OF_THE_RUN = (JOB, "wandb")


@dataclass(frozen=True)
class Destination:
    """None leaves the choice to W&B's own settings, or to `Tracker`."""

    project: str | None = None
    entity: str | None = None
    group: str | None = None
    run_name: str | None = None
    tags: Sequence[str] = ()
    mode: str | None = None
    media: bool = True
    artifact: bool = True


class Tracker:
    """`varied` holds the overrides that set this job apart from the others of its sweep."""

    def __init__(self, where: Destination, place: Workspace, varied: Sequence[str] = ()) -> None:
        self.where = where
        self.place = place
        self.varied = varied
        self.run: Any = None

    def start(
        self, trainer: "Trainer", labels: Mapping[str, str], lambdas: Mapping[str, float]
    ) -> None:
        import wandb

        from oodlens.training.wandb_logger import log_epochs_to

        where, sweep = self.where, self.place.sweep
        held = (value for key, value in labels.items() if f"{key}={value}" not in self.varied)
        name = ": ".join(filter(None, [" ".join(held), " ".join(self.varied)]))
        try:
            self.run = wandb.init(
                project=where.project or os.environ.get("WANDB_PROJECT", "oodlens"),
                entity=where.entity,
                group=where.group or (sweep.name if sweep else os.environ.get("WANDB_SWEEP_ID")),
                name=where.run_name or name,
                tags=[*where.tags, *(label[:64] for label in labels.values())],
                job_type="train",
                config=flat_config(self.place.config, labels, lambdas),
                dir=self.place.folder,
                mode=where.mode,  # type: ignore[arg-type]
                settings=wandb.Settings(login_timeout=1, quiet=True),
            )
        except wandb.Error as error:
            raise OodlensError(
                f"Weights & Biases did not start: {str(error).splitlines()[0]}\n"
                "Check `wandb login` and logger.entity, or add logger.mode=offline."
            ) from error
        log_epochs_to(self.run, trainer)

    def publish(self, run: "StoredRun") -> None:
        import wandb

        media = _media(run.folder) if self.where.media else {}
        # Logged, and so in the summary too: a W&B sweep may look for its metric in either.
        self.run.log(final_figures(run.metrics) | media)
        if self.where.artifact:
            artifact = wandb.Artifact(f"concepts-{run.record['id']}", "model")
            for path in run.folder.iterdir():
                if path.name in _NOT_OF_THE_RUN or path.name.startswith("."):
                    continue
                add = artifact.add_dir if path.is_dir() else artifact.add_file
                add(str(path), path.name)
            self.run.log_artifact(artifact)


@contextmanager
def tracking(where: Destination, place: Workspace, varied: Sequence[str]) -> Iterator[Tracker]:
    """Ends the W&B run with the job: left open, it would take in the sweep's next one."""
    from oodlens.pipeline.login import require_login

    require_login(where.mode, ", or add logger.mode=offline and upload later with `wandb sync`")
    tracker, status = Tracker(where, place, varied), 1
    try:
        yield tracker
        status = 0
    finally:
        if tracker.run is not None:
            tracker.run.finish(exit_code=status)


def _media(run: Path) -> dict[str, Any]:
    import wandb
    from PIL import Image

    from oodlens.report.media import run_media

    def table(rows: Sequence[Mapping[str, Any]]) -> wandb.Table:
        cells = [
            [wandb.Image(cell) if isinstance(cell, Image.Image) else cell for cell in row.values()]
            for row in rows
        ]
        return wandb.Table(columns=list(rows[0]), data=cells)

    if (media := run_media(run)) is None:
        return {}
    tables = {"gallery": media.gallery, "explanations": media.explanations}
    histograms = [wandb.Image(each, caption=name) for name, each in media.histograms.items()]
    return {name: table(rows) for name, rows in tables.items() if rows} | {"histograms": histograms}


def flat_config(
    config: Mapping[str, Any], labels: Mapping[str, str], lambdas: Mapping[str, float]
) -> dict[str, Any]:
    """The command line's keys, with the λ in force.

    W&B's panels read a dot as nesting, so the keys that are plotted also come without one.
    """
    flat = flatten({**config, "lambda": lambdas})
    plotted = (key for key in flat if key.startswith(("lambda.", "concepts.")))
    return flat | {key.replace(".", "_"): flat[key] for key in plotted} | dict(labels)


def final_figures(metrics: Mapping[str, Any]) -> dict[str, float]:
    """The saved model's figures that are defined."""
    parts = {"validation": metrics["validation"], "test": metrics}
    parts |= {f"test/{name}": figures for name, figures in metrics["ood"].items()}
    return {
        f"{prefix}/{name}": value
        for prefix, figures in parts.items()
        for name, value in figures.items()
        if isinstance(value, int | float)
    }
