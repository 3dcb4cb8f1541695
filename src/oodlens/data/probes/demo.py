"""The demo's creatures, with the masks that the generator drew."""

from dataclasses import replace

from oodlens.data.demo import CLASS_PARTS, PARTS, demo_probe, part_masks
from oodlens.data.probes.probe import OBJECT, Annotation, Probe, Size

_COATS = {coat for coat, _ in CLASS_PARTS.values()}
_SCENERY = ("clouds", "plants", "ground", "sky")


def read_demo(count: int, seed: int) -> Probe:
    images = replace(demo_probe(count, seed), name="demo")
    kinds = {part: _kind(part) for part in PARTS}
    positions = {path: index for index, path in enumerate(images.paths)}

    def annotate(path: str, size: Size) -> Annotation:
        return Annotation(part_masks(images, positions[path]), frozenset(kinds.values()))

    return Probe(images, kinds, annotate)


def _kind(part: str) -> str:
    if part in _COATS:
        return "texture"
    return "stuff" if part in _SCENERY else OBJECT if part == "object" else "part"
