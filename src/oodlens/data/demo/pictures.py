"""What each demo image shows. A path and a seed decide every pixel."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from PIL import Image

from oodlens.data.demo.canvas import Canvas
from oodlens.data.demo.coats import COATS, ODD_COATS
from oodlens.data.demo.creature import draw_creature
from oodlens.data.demo.features import FEATURES, ODD_FEATURES
from oodlens.data.demo.scenery import draw_scenery
from oodlens.data.demo.things import draw_garden, draw_machine, draw_wallpaper
from oodlens.data.splits import seeded

# Each coat and each feature belongs to two classes, so neither alone tells the class.
CLASS_PARTS: dict[str, tuple[str, ...]] = {
    "bumblewing": ("stripes", "wings"),
    "carpricorn": ("scales", "horns"),
    "chessosaur": ("checks", "spikes"),
    "dottysnail": ("spots", "shell"),
    "ladyflap": ("spots", "wings"),
    "pangospike": ("scales", "spikes"),
    "picnicsnail": ("checks", "shell"),
    "zebrelope": ("stripes", "horns"),
}
HYBRIDS = {
    "-".join(pair): pair for pair in product(COATS, FEATURES) if pair not in CLASS_PARTS.values()
}
# A stranger lacks at least one of a known coat and a known feature, so it is never a hybrid.
_STRANGERS = [
    (coat, feature)
    for coat, feature in product(
        [*COATS, *ODD_COATS, None, None], [*FEATURES, *ODD_FEATURES, None, None]
    )
    if not (coat in COATS and feature in FEATURES)
]
_THINGS = {"garden": draw_garden, "wallpaper": draw_wallpaper, "machine": draw_machine}


@dataclass(frozen=True)
class Pictures:
    """Paths are demo/<set>/<kind>/<number>."""

    seed: int

    def load(self, path: str, at_least: int | None) -> Image.Image:
        return self.draw(path, Canvas()).image()

    def identities(self, paths: Sequence[str]) -> list[str]:
        files = sorted(Path(__file__).parent.glob("*.py"))
        source = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
        return [f"{source}:{self.seed}:{path}" for path in paths]

    def draw(self, path: str, canvas: Canvas, swap: dict[str, str | None] | None = None) -> Canvas:
        """`swap` maps a coat or a feature to the one that is drawn in its place."""
        kind = path.split("/")[2]
        scenery_rng, rng = seeded(self.seed, path).spawn(2)
        draw_scenery(canvas, scenery_rng)
        if kind in _THINGS:
            _THINGS[kind](canvas, rng)
        elif kind != "landscape":
            known = (CLASS_PARTS | HYBRIDS).get(kind)
            parts = known or _STRANGERS[rng.integers(len(_STRANGERS))]
            coat, feature = (part and (swap or {}).get(part, part) for part in parts)
            draw_creature(canvas, rng, coat, feature)
        return canvas
