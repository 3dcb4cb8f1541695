"""Match a classifier to the ID images: its classes, its cut, and its head."""

import logging
from dataclasses import replace

import torch

from oodlens.backbones.backbone import Backbone
from oodlens.backbones.cutting import verify
from oodlens.backbones.fitting import blank_head, fit_head
from oodlens.backbones.split import SplitClassifier
from oodlens.data.imageset import ImageSet
from oodlens.data.reading import UnreadableImage
from oodlens.errors import OodlensError
from oodlens.features.store import FeatureSet

log = logging.getLogger(__name__)


def in_model_order(images: ImageSet, backbone: Backbone, named_by_user: bool) -> ImageSet:
    """The ID images, with the classes of the head that will be used."""
    if backbone.head != "keep":
        if images.labels is None:
            raise OodlensError(
                f"The ID set {images.name} has no class folders, so no head can be fitted. Sort "
                "the images into a folder per class, or set backbone.head=keep."
            )
        return (
            images.with_classes(backbone.classes) if named_by_user and backbone.classes else images
        )
    if backbone.classes is None and len(images.classes) == backbone.outputs:
        return images  # In sorted order, as torchvision's ImageFolder numbers them.
    names = backbone.classes or tuple(f"class {index}" for index in range(backbone.outputs))
    if images.labels is not None and not named_by_user and not set(images.classes) <= set(names):
        log.warning(
            "The model has %d outputs, which the %d classes of %s do not match, so the images "
            "count as unlabelled. Give backbone.classes to match them.",
            *(backbone.outputs, len(images.classes), images.name),
        )
        images = replace(images, labels=None)
    return images.with_classes(names)


def verify_cut(classifier: SplitClassifier, images: ImageSet) -> None:
    """On the first four readable images."""
    crops = []
    for index in range(min(len(images), 100)):
        try:
            crops.append(classifier.preprocessing.crop(images.image(index)))
        except UnreadableImage:
            continue  # Extraction names it.
        if len(crops) == 4:
            break
    if crops:
        verify(classifier, classifier.preprocessing.pixels(crops))


def attach_head(backbone: Backbone, train: FeatureSet, device: torch.device) -> None:
    """Replace the classifier's head by one fitted on the ID training images, unless it is kept."""
    classifier = backbone.classifier.to(device)
    if backbone.head != "keep":
        example, classes = train.take([0]).to(device), len(train.images.classes)
        classifier.head = blank_head(classifier.head, backbone.head, example, classes)
        fit_head(classifier.head, train.batches(device), train.labels)
