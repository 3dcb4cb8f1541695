"""Generated creatures whose classes are defined by known parts."""

from oodlens.data.demo.pictures import CLASS_PARTS
from oodlens.data.demo.sets import demo_probe, demo_sets
from oodlens.data.demo.truth import PARTS, part_masks, redraw

__all__ = ["CLASS_PARTS", "PARTS", "demo_probe", "demo_sets", "part_masks", "redraw"]
