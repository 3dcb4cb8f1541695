"""Any source of images, as a LightningDataModule over its cached features."""

from collections.abc import Sequence

from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from oodlens.concepts.objective import Batch
from oodlens.data.imageset import ImageSet
from oodlens.data.sources import ImageSets
from oodlens.data.splits import hold_out, split_images
from oodlens.data.synthetic import synthetic_set
from oodlens.features.cache import FeatureCache
from oodlens.features.splits import FeatureSplits
from oodlens.features.store import FeatureSet
from oodlens.training.batches import EpochSteps, Schedule, TrainingBatches, ValidationBatches

_HELD_OUT = 0.2
_MOST_SYNTHETIC = 30_000


class FeatureDataModule(LightningDataModule):
    """`extract` fills the cache; every rank may call it, and they then share the work."""

    splits: FeatureSplits

    def __init__(
        self,
        sets: ImageSets,
        cache: FeatureCache,
        fractions: Sequence[float],
        seed: int,
        mixed_share: float = 0.0,
        batch_size: int | None = None,
        steps_per_epoch: int | None = None,
    ) -> None:
        super().__init__()
        self.sets = sets
        self.cache = cache
        self.fractions = fractions
        self.seed = seed
        self.mixed_share = mixed_share
        self.batch_size = batch_size
        self.steps_per_epoch = steps_per_epoch

    def extract(self) -> None:
        """Splits are drawn among the readable images, so a broken file changes no other's role."""
        sets = self.sets
        self.cache.check_space([each for each in (sets.id, sets.aux, *sets.ood) if each])
        inside = self.cache.features(sets.id)
        train, val, test = map(
            inside.subset, split_images(inside.images, self.fractions, self.seed)
        )
        aux = self.cache.features(sets.aux or self._synthetic(train))
        aux_train, aux_val = map(aux.subset, hold_out(len(aux), _HELD_OUT, self.seed))
        ood = tuple(map(self.cache.features, sets.ood))
        self.splits = FeatureSplits(train, val, test, aux_train, aux_val, ood)

    @property
    def schedule(self) -> Schedule:
        return Schedule.plan(len(self.splits.train), self.batch_size, self.steps_per_epoch)

    def training_batches(self, rank: int = 0, ranks: int = 1) -> TrainingBatches:
        inside, outside, size = self.splits.train, self.splits.aux_train, self.schedule.batch_size
        return TrainingBatches(inside, outside, size, self.mixed_share, self.seed, rank, ranks)

    def train_dataloader(self) -> DataLoader[Batch]:
        steps = EpochSteps(self.schedule.steps_per_epoch)
        return DataLoader(self.training_batches(*self._place()), batch_size=None, sampler=steps)

    def val_dataloader(self) -> DataLoader[Batch]:
        inside, outside, size = self.splits.val, self.splits.aux_val, self.schedule.batch_size
        return DataLoader(ValidationBatches(inside, outside, size, *self._place()), batch_size=None)

    def _place(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _synthetic(self, train: FeatureSet) -> ImageSet:
        """From the training images alone, so that nothing of the test images reaches training."""
        return synthetic_set(train.images, min(len(train) * 5 // 4, _MOST_SYNTHETIC), self.seed)
