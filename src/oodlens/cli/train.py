"""`oodlens train`"""

from contextlib import AbstractContextManager, nullcontext

from oodlens.cli.config import Config, path, texts
from oodlens.cli.data import image_sets
from oodlens.cli.multirun import varied_overrides
from oodlens.concepts.recipe import Lambdas
from oodlens.data.splits import split_images
from oodlens.files import read_json
from oodlens.pipeline.folder import METRICS, REPORT
from oodlens.pipeline.settings import Settings
from oodlens.pipeline.tracking import Destination, Tracker, tracking
from oodlens.pipeline.workspace import Workspace
from oodlens.report.table import print_figures


def main(config: Config, place: Workspace) -> None:
    settings = read_settings(config)
    with open_tracker(config["logger"], place) as tracker:
        sets = image_sets(config["data"])
        split_images(sets.id, settings.split, settings.seed)

        # Only now, so that bad input is reported without waiting for torch.
        from oodlens.cli.models import backbone_choice, detector_choice
        from oodlens.pipeline.train import train

        backbone = backbone_choice(config["backbone"])
        train(sets, backbone, detector_choice(config["detector"]), settings, place, tracker)
    if place.leader and place.finished:
        print_figures(read_json(place.folder / METRICS))
        print(f"Run: {place.folder}")
        if (place.folder / REPORT).exists():
            print(f"Report: {place.folder / REPORT}")


def open_tracker(logger: Config, place: Workspace) -> AbstractContextManager[Tracker | None]:
    if logger["name"] != "wandb" or not place.leader:
        return nullcontext()
    keys = "project", "entity", "group", "run_name", "mode"
    named = {key: None if logger[key] is None else str(logger[key]) for key in keys}
    where = Destination(
        tags=texts(logger["tags"]), media=logger["media"], artifact=logger["artifact"], **named
    )
    return tracking(where, place, varied_overrides())


def read_settings(config: Config) -> Settings:
    recipe = config["recipe"]
    return Settings(
        recipe=recipe["name"],
        lambdas=Lambdas(**config["lambda"]),
        separability=recipe["separability"],
        batch_size=recipe["batch_size"],
        steps_per_epoch=recipe["steps_per_epoch"],
        concepts=config["concepts"]["count"],
        source=config["concepts"]["source"],
        threshold=config["detector"]["threshold"],
        split=config["data"]["split"],
        seed=config["seed"],
        cache_dir=path(config["cache_dir"]),
        precision=config["backbone"]["precision"],
        report=config["report"],
        trainer={key: value for key, value in config["trainer"].items() if value is not None},
    )
