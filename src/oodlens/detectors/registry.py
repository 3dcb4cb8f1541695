"""The detectors that oodlens can make from a name, and so can open from a run."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from oodlens.detectors.adapter import PytorchOod
from oodlens.detectors.base import Detector
from oodlens.detectors.energy import Energy
from oodlens.detectors.godin import GeneralizedOdin
from oodlens.detectors.knn import NearestNeighbours
from oodlens.detectors.mahalanobis import Mahalanobis
from oodlens.detectors.maxlogit import MaxLogit
from oodlens.detectors.msp import MaxSoftmax
from oodlens.detectors.odin import Odin
from oodlens.detectors.react import ReAct
from oodlens.errors import OodlensError

BUILT_IN: dict[str, Callable[..., Detector]] = {
    "energy": Energy,
    "godin": GeneralizedOdin,
    "knn": NearestNeighbours,
    "mahalanobis": Mahalanobis,
    "mahalanobis_norm": partial(Mahalanobis, normalize=True),
    "maxlogit": MaxLogit,
    "msp": MaxSoftmax,
    "odin": Odin,
    "pytorch_ood": PytorchOod,
    "react": ReAct,
}


@dataclass(frozen=True)
class DetectorChoice:
    """A built-in detector by `name` and `options`, or the user's own `instance`."""

    name: str
    options: Mapping[str, Any]
    instance: Detector | None = None

    def create(self) -> Detector:
        if self.instance is not None:
            if not isinstance(self.instance, Detector):
                raise OodlensError(
                    f"The detector {self.name} must be a subclass of oodlens.Detector."
                )
            return self.instance
        if self.name not in BUILT_IN:
            raise OodlensError(f"Unknown detector '{self.name}'. Use {', '.join(BUILT_IN)}.")
        try:
            inspect.signature(BUILT_IN[self.name]).bind(**self.options)
        except TypeError as error:
            raise OodlensError(
                f"The options of the detector {self.name} are wrong: {error}."
            ) from None
        return BUILT_IN[self.name](**self.options)

    def describe(self) -> dict[str, Any]:
        """What a run records in order to open the same detector again."""
        return {
            "name": self.name,
            "options": dict(self.options),
            "custom": self.instance is not None,
        }
