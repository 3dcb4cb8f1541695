"""Concept-based explanations for out-of-distribution detectors.

The names in `__all__` are the public interface. Everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oodlens.errors import OodlensError

if TYPE_CHECKING:
    from oodlens.api import Run, load, train
    from oodlens.backbones.head import Head
    from oodlens.backbones.preprocessing import Preprocessing
    from oodlens.detectors.base import Detector, TrainingData
    from oodlens.explain.explanation import Explanation

__version__ = "0.1.0"
__all__ = [
    "Detector",
    "Explanation",
    "Head",
    "OodlensError",
    "Preprocessing",
    "Run",
    "TrainingData",
    "load",
    "train",
]

_HOMES = {
    "Detector": "detectors.base",
    "Explanation": "explain.explanation",
    "Head": "backbones.head",
    "Preprocessing": "backbones.preprocessing",
    "Run": "api",
    "TrainingData": "detectors.base",
    "load": "api",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use: torch takes seconds to load, and `--help` should not wait for it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'oodlens' has no attribute '{name}'")
    return getattr(import_module(f"oodlens.{_HOMES[name]}"), name)
