"""MS COCO 2017 (Lin et al. 2014) without animals: <part>/ and annotations/instances_<part>.json."""

import json
import os
from pathlib import Path
from typing import Any

from oodlens.data.imageset import ImageSet
from oodlens.data.splits import seeded

SAMPLE = 30_000


def read_coco(folder: Path, sample: int = SAMPLE) -> ImageSet:
    """A fixed sample of the animal-free images in train2017 and val2017, or in the one present."""
    parts = [part for part in ("train2017", "val2017") if (folder / part).is_dir()]
    if not parts:
        raise ValueError("neither train2017 nor val2017 is there")
    paths: list[str] = []
    for part in parts:
        names = without_animals(folder / "annotations" / f"instances_{part}.json")
        if missing := set(names) - set(os.listdir(folder / part)):
            raise ValueError(f"{part} lacks {len(missing)} image(s), such as {min(missing)}")
        paths += [str(folder / part / name) for name in names]
    # The run's seed plays no part, so that all runs share one cache entry.
    chosen = sorted(seeded(0, "coco").permutation(len(paths))[:sample])
    return ImageSet("coco", tuple(paths)).subset(chosen)


def without_animals(annotations: Path) -> list[str]:
    """The sorted file names of the images with no annotation of supercategory "animal"."""
    try:
        with annotations.open(encoding="utf-8") as file:
            index = json.load(file, object_hook=_drop_outline)
        animals = {kind["id"] for kind in index["categories"] if kind["supercategory"] == "animal"}
        dropped = {a["image_id"] for a in index["annotations"] if a["category_id"] in animals}
        return sorted(image["file_name"] for image in index["images"] if image["id"] not in dropped)
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{annotations.name} is not a whole COCO annotation file") from None


def _drop_outline(entry: dict[str, Any]) -> dict[str, Any]:
    # Outlines are most of train2017's annotations, and would take gigabytes as Python floats.
    entry.pop("segmentation", None)
    return entry
