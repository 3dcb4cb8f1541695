"""Animals with Attributes 2 (Xian et al. 2018): classes.txt and JPEGImages/<class>/."""

from pathlib import Path

from oodlens.data.imageset import ImageSet
from oodlens.data.published.plain import read_images


def read_awa2(folder: Path) -> ImageSet:
    """Labels follow the order of classes.txt, whose lines are a number and a name."""
    lines = (folder / "classes.txt").read_text(encoding="utf-8-sig").splitlines()
    classes = tuple(line.split()[-1] for line in lines if line.strip())
    if not classes:
        raise ValueError("classes.txt is empty")
    paths: list[str] = []
    labels: list[int] = []
    for label, name in enumerate(classes):
        found = read_images(folder / "JPEGImages" / name).paths
        paths += found
        labels += [label] * len(found)
    return ImageSet("awa2", tuple(paths), tuple(labels), classes)
