"""Where each published set comes from, and where it lies under the data root."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from oodlens.data.imageset import ImageSet
from oodlens.data.published.awa2 import read_awa2
from oodlens.data.published.coco import read_coco
from oodlens.data.published.plain import read_plain
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    url: str
    md5: str | None = None

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Published:
    """`read` takes root/`folder`, and raises ValueError or OSError where that is incomplete."""

    folder: str
    read: Callable[[Path], ImageSet]
    archives: tuple[Archive, ...]
    count: int | None = None


_COCO = "http://images.cocodataset.org"
_HUANG = "http://pages.cs.wisc.edu/~huangrui/imagenet_ood_dataset"
_DTD = "https://www.robots.ox.ac.uk/~vgg/data/dtd/download/dtd-r1.0.1.tar.gz"

PUBLISHED = {
    "awa2": Published(
        "Animals_with_Attributes2",
        read_awa2,
        (Archive("https://cvml.ista.ac.at/AwA2/AwA2-data.zip"),),
        37_322,
    ),
    "coco": Published(
        "coco",
        read_coco,
        (
            Archive(f"{_COCO}/annotations/annotations_trainval2017.zip"),
            Archive(f"{_COCO}/zips/val2017.zip"),
            Archive(f"{_COCO}/zips/train2017.zip"),
        ),
    ),
    "places": Published("Places", read_plain, (Archive(f"{_HUANG}/Places.tar.gz"),), 10_000),
    "sun": Published("SUN", read_plain, (Archive(f"{_HUANG}/SUN.tar.gz"),), 10_000),
    "textures": Published(
        "dtd", read_plain, (Archive(_DTD, "fff73e5086ae6bdbea199a49dfb8a4c1"),), 5_640
    ),
}


def folder_of(name: str, root: Path) -> Path:
    """The set's folder under `root`, or `root` itself where the user named the set's folder."""
    folder = root / PUBLISHED[name].folder
    holds_a_set = any((root / entry).exists() for entry in ("classes.txt", "annotations", "images"))
    return root if root.name == folder.name and holds_a_set and not folder.exists() else folder


def read_published(name: str, root: Path) -> ImageSet:
    """The set as it lies on disk, whether `oodlens download` or the user put it there."""
    published, folder = PUBLISHED[name], folder_of(name, root)
    command = f"`oodlens download data={name} data.root={root}`"
    if not folder.is_dir():
        raise OodlensError(f"The {name} data set is not at {folder}. Fetch it with {command}.")
    try:
        images = published.read(folder)
    except (OSError, ValueError) as error:
        raise OodlensError(
            f"The {name} data set at {folder} is incomplete: {error}.\n"
            f"Complete it by hand, or move it away and run {command}."
        ) from None
    if published.count not in (None, len(images)):
        log.warning(
            "%s has %d images, where the published set has %d.",
            folder,
            len(images),
            published.count,
        )
    return replace(images, name=name)
