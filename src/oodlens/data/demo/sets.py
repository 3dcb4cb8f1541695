"""The demo's image sets."""

from collections.abc import Sequence
from dataclasses import replace

from oodlens.data.demo.pictures import CLASS_PARTS, HYBRIDS, Pictures
from oodlens.data.imageset import ImageSet
from oodlens.data.sources import ImageSets
from oodlens.errors import OodlensError

_AUX_KINDS = (
    "stranger",
    "garden",
    "stranger",
    "wallpaper",
    "stranger",
    "landscape",
    "stranger",
    "garden",
    "stranger",
)


def demo_sets(images_per_class: int = 150, seed: int = 0) -> ImageSets:
    """Eight classes of creatures, with hybrids of them as "near" and machines as "far"."""
    if not isinstance(images_per_class, int) or images_per_class < 3:
        raise OodlensError(
            f"The demo needs a whole number of at least 3 images per class, not {images_per_class}."
        )
    count = images_per_class * len(CLASS_PARTS)
    return ImageSets(
        name="demo",
        id=_creatures("id", count, seed),
        aux=_cycle("aux", _AUX_KINDS, count * 2 // 3, seed),
        ood=(
            _cycle("near", list(HYBRIDS), count // 4, seed),
            _cycle("far", ["machine"], count // 4, seed),
        ),
    )


def demo_probe(count: int, seed: int) -> ImageSet:
    """Labelled creatures of the ID classes that are in no set of `demo_sets`."""
    if count < 1:
        raise OodlensError(f"The demo probe needs at least 1 image, not {count}.")
    return _creatures("probe", count, seed)


def _creatures(name: str, count: int, seed: int) -> ImageSet:
    classes = tuple(CLASS_PARTS)
    labels = tuple(index % len(classes) for index in range(count))
    return replace(_cycle(name, classes, count, seed), labels=labels, classes=classes)


def _cycle(name: str, kinds: Sequence[str], count: int, seed: int) -> ImageSet:
    paths = tuple(f"demo/{name}/{kinds[index % len(kinds)]}/{index:04d}" for index in range(count))
    return ImageSet(name, paths, origin=Pictures(seed))
