"""What a job can know of its sweep, and the summary with which a preset ends."""

from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

_TELLING = ("detector", "lambda", "concepts", "seed")


def sweep_folder() -> Path | None:
    settings = HydraConfig.get()
    return Path(settings.sweep.dir).absolute() if settings.mode == RunMode.MULTIRUN else None


def varied_overrides() -> list[str]:
    """This job's values of the swept keys. Outside a sweep, its overrides of the method."""
    parse, settings = OverridesParser.create().parse_overrides, HydraConfig.get()
    own = {each.key_or_group: each for each in parse(list(settings.overrides.task))}
    keys = [key for key in own if key.split(".")[0] in _TELLING]
    if (sweep := sweep_folder()) and (sweep / "multirun.yaml").exists():
        # A job's own config no longer says which of its overrides were lists.
        whole = OmegaConf.load(sweep / "multirun.yaml").hydra
        preset = OmegaConf.select(whole, "sweeper.params") or {}
        given = parse([*(f"{k}={v}" for k, v in preset.items()), *whole.overrides.task])
        swept = {each.key_or_group: each.is_sweep_override() for each in given}
        keys = [key for key in own if swept.get(key)] or keys
    return [f"{key}={own[key].get_value_element_as_str()}" for key in keys]


class Summarize(Callback):
    """Hydra calls this only if every job has finished."""

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        from oodlens.cli.summarize import summarize_into

        sweep = Path(config.hydra.sweep.dir).absolute()
        summarize_into([sweep], sweep / "summary")
