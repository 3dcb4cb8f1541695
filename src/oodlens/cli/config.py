"""Hydra's config as plain values, and the checks that every verb needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from oodlens.errors import OodlensError

Config = Mapping[str, Any]

_CLOSED_GROUPS = {
    "concepts": ("count", "source"),
    "lambda": ("sep", "expl", "mse", "norm"),
    "backbone.preprocessing": ("size", "resize", "mean", "std", "interpolation"),
}


def plain(config: DictConfig) -> dict[str, Any]:
    values = OmegaConf.to_container(config, resolve=True)
    assert isinstance(values, dict)
    return {str(key): value for key, value in values.items()}


def path(value: object) -> Path | None:
    """A folder named 2024 arrives as a number."""
    return None if value is None else Path(str(value)).expanduser()


def required_path(value: object, usage: str) -> Path:
    if (found := path(value)) is None:
        raise OodlensError(f"An argument is missing. Give {usage}.")
    return found


def texts(value: object) -> list[str]:
    """A list, or one item without its brackets."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [str(item) for item in items]


def check_groups(config: Config) -> None:
    """Catch a value in place of a group, as in `concepts=50`, and added keys that nothing reads."""
    for name, keys in _CLOSED_GROUPS.items():
        parent, _, last = name.rpartition(".")
        if last not in (holder := config.get(parent, {}) if parent else config):
            continue
        if not isinstance(group := holder[last], Mapping):
            raise OodlensError(f"{name} is a group of keys. Write, say, {name}.{keys[0]}={group}.")
        if unknown := group.keys() - set(keys):
            raise OodlensError(f"Unknown key {name}.{min(unknown)}. Use {', '.join(keys)}.")
