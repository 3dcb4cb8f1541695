"""Small models and feature maps whose truth is known."""

import numpy as np
import torch
from torch import nn

from oodlens.backbones.head import Head, MeanPool
from oodlens.data.imageset import ImageSet
from oodlens.detectors.base import TrainingData
from oodlens.detectors.judge import Judge
from oodlens.features.store import FeatureSet, FeatureStore


def linear_head(channels, classes, seed=0):
    torch.manual_seed(seed)
    return Head(MeanPool(), nn.Linear(channels, classes), averages=True).requires_grad_(False)


def clustered_maps(count, channels=16, classes=4, patches=6, seed=0):
    """Non-negative maps around a pattern for each class, and their labels."""
    patterns = 2 * torch.rand(classes, 1, channels, generator=torch.Generator().manual_seed(0))
    noise = torch.randn(count, patches, channels, generator=torch.Generator().manual_seed(seed))
    labels = torch.arange(count) % classes
    return (patterns[labels] + noise).relu(), labels


def fitted_judge(detector, head, maps, labels):
    data = TrainingData(head.embed(maps), head.logits(maps), labels, lambda: [maps])
    detector.fit(data, head)
    return Judge(head, detector, maps[:2])


def stored(path, maps, labels=None):
    maps.numpy().tofile(path)
    paths = tuple(f"{path.name}/{index}" for index in range(len(maps)))
    classes = () if labels is None else tuple(map(str, range(int(labels.max()) + 1)))
    images = ImageSet(path.name, paths, None if labels is None else tuple(labels.tolist()), classes)
    return FeatureSet(images, FeatureStore(path, tuple(maps.shape)), np.arange(len(maps)))


def write_photos(root, per_class=10):
    """The demo as PNG files: root/id/<class>, root/aux and root/ood."""
    from oodlens.data.demo import demo_sets

    sets = demo_sets(per_class)
    for name, images in {"id": sets.id, "aux": sets.aux, "ood": sets.ood[1]}.items():
        for index in range(len(images)):
            folder = root / name / (images.classes[images.labels[index]] if name == "id" else "")
            folder.mkdir(parents=True, exist_ok=True)
            images.image(index).resize((96, 80)).save(folder / f"{index}.png")
    return root
