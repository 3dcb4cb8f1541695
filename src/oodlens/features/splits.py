"""The feature maps of a run, by role."""

from dataclasses import dataclass

from oodlens.features.store import FeatureSet


@dataclass(frozen=True)
class FeatureSplits:
    """`train`, `val` and `test` are ID images. `ood` is seen by the final evaluation alone."""

    train: FeatureSet
    val: FeatureSet
    test: FeatureSet
    aux_train: FeatureSet
    aux_val: FeatureSet
    ood: tuple[FeatureSet, ...]

    @property
    def skipped(self) -> list[str]:
        """A reason for each file that could not be read."""
        return [why for each in (self.train, self.aux_train, *self.ood) for why in each.skipped]
