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

_BACKBONE_KEYS = {
    *("name", "library", "pretrained", "weights", "layer", "head"),
    *("classes", "preprocessing", "precision"),
}
_DETECTOR_KEYS = {"name", "threshold"}


def backbone_choice(backbone: Config) -> BackboneChoice:
    return BackboneChoice(
        name=str(backbone["name"]),
        library=backbone["library"],
        module=_custom(backbone, _BACKBONE_KEYS),
        pretrained=backbone["pretrained"],
        weights=path(backbone["weights"]),
        layer=None if backbone["layer"] is None else str(backbone["layer"]),
        head=backbone["head"],
        classes=_classes(backbone["classes"]),
        preprocessing=backbone["preprocessing"],
    )


def detector_choice(detector: Config) -> DetectorChoice:
    instance = _custom(detector, _DETECTOR_KEYS)
    options = {k: v for k, v in detector.items() if k not in {*_DETECTOR_KEYS, "_target_"}}
    if instance is None:
        return DetectorChoice(detector["name"], options)
    return DetectorChoice(detector["name"] or type(instance).__name__, options, instance)


def open_run(folder: Path, config: Config) -> StoredRun:
    """With the custom model and detector that this command's config names, never the run's."""
    module = _custom(config["backbone"], _BACKBONE_KEYS)
    return load_run(folder, module, _custom(config["detector"], _DETECTOR_KEYS))


def _custom(group: Config, own_keys: set[str]) -> Any:
    """Call the group's `_target_` with the keys that are not oodlens's own."""
    if not group.get("_target_"):
        return None
    try:
        return instantiate({k: v for k, v in group.items() if k not in own_keys}, _convert_="all")
    except InstantiationException as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise OodlensError(
            f"Cannot call {group['_target_']}: {cause}. Its module must be in the current folder "
            "or on PYTHONPATH, and take the config's other keys."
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
