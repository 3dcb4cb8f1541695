"""The `backbone` and `detector` groups, as typed choices. Importing this loads torch."""

from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from oodlens.backbones.backbone import BackboneChoice
from oodlens.cli.config import Config, path, texts
from oodlens.detectors.registry import DetectorChoice
from oodlens.errors import OodlensError
from oodlens.pipeline.run import StoredRun
from oodlens.pipeline.storage import load_run

_DETECTOR_KEYS = {"name", "threshold", "_target_"}


def backbone_choice(backbone: Config) -> BackboneChoice:
    return BackboneChoice(
        name=str(backbone["name"]),
        library=backbone["library"],
        module=_call(backbone["_target_"], backbone["args"]),
        args=backbone["args"],
        pretrained=backbone["pretrained"],
        weights=path(backbone["weights"]),
        layer=None if backbone["layer"] is None else str(backbone["layer"]),
        head=backbone["head"],
        classes=_classes(backbone["classes"]),
        preprocessing=backbone["preprocessing"],
    )


def detector_choice(detector: Config) -> DetectorChoice:
    options = {key: value for key, value in detector.items() if key not in _DETECTOR_KEYS}
    instance = _call(detector["_target_"], options)
    if instance is None:
        return DetectorChoice(detector.get("name", ""), options)
    return DetectorChoice(detector.get("name") or type(instance).__name__, options, instance)


def open_run(folder: Path, config: Config) -> StoredRun:
    """With the custom model and detector that this command's config names, never the run's."""
    module = _call(config["backbone"]["_target_"], config["backbone"]["args"])
    return load_run(folder, module, detector_choice(config["detector"]).instance)


def _call(target: str | None, arguments: Config) -> Any:
    if not target:
        return None
    try:
        return instantiate({"_target_": target, **arguments}, _convert_="all")
    except InstantiationException as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise OodlensError(
            f"Cannot call {target}: {cause}. Its module must be in the current folder or on "
            f"PYTHONPATH, and it must take the arguments {list(arguments)}."
        ) from error


def _classes(value: object) -> list[str] | None:
    """A list, or a text file with a name on each line."""
    if value is None or isinstance(value, list):
        return texts(value) or None
    try:
        lines = Path(str(value)).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise OodlensError(
            f"Cannot read backbone.classes={value} ({error}). Give a UTF-8 text file with a class "
            "on each line, or a list: 'backbone.classes=[cat,dog]'."
        ) from None
    return [line.strip() for line in lines if line.strip()]
