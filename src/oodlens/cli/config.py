"""Hydra's config as plain values, and the checks that every verb needs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from oodlens.errors import OodlensError

Config = Mapping[str, Any]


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
