"""COCO's layout: instance and stuff annotations, as polygons or run lengths."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from oodlens.data.imageset import ImageSet
from oodlens.data.probes.probe import OBJECT, Annotation, Mask, Probe, Size, check_size, need_folder
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)

STUFF = "stuff"
_UNLABELLED = "other"  # COCO-Stuff's category for all pixels that are not stuff.

# pycocotools predates NumPy 2's `copy` keyword. Set once, as threads decode.
warnings.filterwarnings("ignore", "__array__ implementation", DeprecationWarning, "pycocotools")


@dataclass
class _Listing:
    """What one annotation file says of one image. `shapes` are labels with their segmentation."""

    file: Path
    kind: str
    size: Size
    shapes: list[tuple[str, Any]] = field(default_factory=list)


@dataclass
class _Index:
    listings: dict[str, list[_Listing]] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)

    def add(self, file: Path, content: Any, folders: list[Path]) -> None:
        kind = STUFF if file.name.startswith(STUFF) else OBJECT
        names = {}
        for category in content["categories"]:
            name = names[category["id"]] = str(category["name"])
            if (kind, name) != (STUFF, _UNLABELLED):
                self.kinds.setdefault(name, kind)
                if category.get("supercategory") not in (None, "", "none", name):
                    self.parents[name] = str(category["supercategory"])
        folder = _image_folder(file, folders, [each["file_name"] for each in content["images"]])
        listings = {}
        for image in content["images"]:
            listing = _Listing(file, kind, (int(image["width"]), int(image["height"])))
            self.listings.setdefault(str(folder / image["file_name"]), []).append(listing)
            listings[image["id"]] = listing
        for each in content["annotations"]:
            for key, known in (("category_id", names), ("image_id", listings)):
                if each[key] not in known:
                    raise OodlensError(
                        f"{file}: annotation {each.get('id')} has the unknown {key} {each[key]}. "
                        "List it in the file, or remove the annotation."
                    )
            if each.get("segmentation") and (name := names[each["category_id"]]) in self.kinds:
                listings[each["image_id"]].shapes.append((name, each["segmentation"]))
        if not any(listing.shapes for listing in listings.values()):
            raise OodlensError(f"{file} has no segmentation. Boxes do not suffice: export masks.")

    def annotate(self, path: str, size: Size) -> Annotation:
        masks: dict[str, Mask] = {}
        for listing in self.listings[path]:
            check_size(listing.file, listing.size, path, size)
            for label, shape in listing.shapes:
                if (mask := _decode(shape, listing.file, path, size)) is not None:
                    masks[label] = masks[label] | mask if label in masks else mask
        return Annotation(masks, frozenset(listing.kind for listing in self.listings[path]))


def read_coco(root: Path | None, annotations: Sequence[Path] = ()) -> Probe:
    """By default, the instances_* and stuff_* files of each split whose images are there."""
    root = need_folder(root, "annotations/ and the images")
    if find_spec("pycocotools") is None:
        raise OodlensError("probe=coco needs pycocotools. Run: pip install 'oodlens[coco]'")
    index = _Index()
    for file in [root / each for each in annotations] or _usual_files(root):
        try:
            index.add(file, json.loads(file.read_bytes()), _folders(root, file))
        except OSError as error:
            raise OodlensError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise OodlensError(
                f"{file} is not in COCO's format ({cause}). Export it again."
            ) from None
    return Probe(
        ImageSet("coco", tuple(index.listings)), index.kinds, index.annotate, index.parents
    )


def _usual_files(root: Path) -> list[Path]:
    files = sorted([*root.glob("annotations/instances_*.json"), *root.glob("*/stuff_*.json")])
    if not files:
        raise OodlensError(
            f"{root} has no annotations/instances_*.json or stuff_*.json. Check probe.root, or "
            "name the files: 'probe.annotations=[FILE]'."
        )
    # The published archive annotates all splits, though people often fetch the images of one.
    present = [file for file in files if any(map(Path.is_dir, _folders(root, file)[:2]))] or files
    for file in sorted(set(files) - set(present)):
        log.warning("Leaving out %s: the folder of its images is not in %s.", file.name, root)
    return present


def _folders(root: Path, file: Path) -> list[Path]:
    split = file.stem.partition("_")[2] or file.stem
    return [root / split, root / "images" / split, root / "images", file.parent, root]


def _image_folder(file: Path, folders: list[Path], names: list[str]) -> Path:
    for folder in folders:
        if folder.is_dir() and any((folder / name).is_file() for name in names):
            return folder
    raise OodlensError(f"No image that {file} lists is found. Put them in {folders[0]}.")


def _decode(shape: Any, file: Path, path: str, size: Size) -> Mask | None:
    from pycocotools import mask as codec

    width, height = size
    try:
        if isinstance(shape, dict):
            check_size(file, shape["size"][::-1], path, size)
            if isinstance(shape["counts"], list):
                shape = codec.frPyObjects(shape, height, width)
        elif polygons := [points for points in shape if len(points) >= 6]:
            shape = codec.merge(codec.frPyObjects(polygons, height, width))
        else:
            return None  # A line or a point covers no pixel.
        return codec.decode(shape).astype(bool)
    except (ValueError, KeyError, TypeError, IndexError, OverflowError) as error:
        raise OodlensError(
            f"{file}: a segmentation of {path} is damaged ({error}). Export it again."
        ) from None
