"""Send a run to Weights & Biases."""

from collections.abc import Mapping

from pytorch_lightning.loggers import Logger

from oodlens.pipeline.run import StoredRun


class Tracker:
    def start(self, labels: Mapping[str, str], lambdas: Mapping[str, float]) -> Logger:
        raise NotImplementedError

    def publish(self, run: StoredRun) -> None:
        raise NotImplementedError
