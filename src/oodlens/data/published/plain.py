"""Places and SUN (Huang and Li 2021) and Textures (Cimpoi et al. 2014): all below images/."""

from pathlib import Path

from oodlens.data.folders import read_folder
from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError


def read_plain(folder: Path) -> ImageSet:
    return read_images(folder / "images")


def read_images(folder: Path) -> ImageSet:
    """A folder that a published layout requires. The catalogue words the fix."""
    try:
        return read_folder(folder)
    except OodlensError:
        raise ValueError(f"no images in {folder}") from None
