"""Folders of example images for concept activation vectors."""

from dataclasses import dataclass, replace
from pathlib import Path

from oodlens.data.folders import read_folder
from oodlens.data.imageset import ImageSet, normal_form
from oodlens.data.splits import seeded
from oodlens.errors import OodlensError

FEWEST, MOST = 5, 500
_RANDOM = "random"


@dataclass(frozen=True)
class Examples:
    """A set per label, named as the label, and the images that each is told apart from."""

    labels: tuple[ImageSet, ...]
    random: ImageSet


def read_examples(root: Path, seed: int) -> Examples:
    """`root` has a folder per label, and random images in random/ or random_0/, random_1/, …"""
    images = read_folder(root.absolute())
    folders: dict[str, list[int]] = {}
    for index, path in enumerate(images.paths):
        top, *rest = Path(path).relative_to(root.absolute()).parts
        if rest:
            is_random = top.lower().rstrip("0123456789_- ") == _RANDOM
            folders.setdefault(_RANDOM if is_random else normal_form(top), []).append(index)
    if _RANDOM not in folders or len(folders) < 2:
        lacks = "no folder of examples" if _RANDOM in folders else "no images in a folder 'random'"
        raise OodlensError(
            f"{root} has {lacks}. Give a folder for each label, and one named 'random' with "
            "images of anything else."
        )
    sets = {}
    for name, indices in folders.items():
        if len(indices) < FEWEST:
            raise OodlensError(
                f"{root / name} has {len(indices)} image(s). Give at least {FEWEST}; 30 are usual."
            )
        sets[name] = sample(replace(images.subset(indices), name=name), MOST, seed)
    random = sets.pop(_RANDOM)
    return Examples(tuple(sets.values()), random)


def sample(images: ImageSet, most: int, seed: int) -> ImageSet:
    return images.subset(sorted(seeded(seed, "sample").permutation(len(images))[:most]))
