"""The concepts' patch crops, beside the model: a strip of pictures per concept, and an index."""

from pathlib import Path

from PIL import Image

from oodlens.errors import OodlensError
from oodlens.explain.patches import Patch
from oodlens.files import read_json, write_json
from oodlens.pipeline.folder import PATCHES

_INDEX = "index.json"


def save_patches(folder: Path, patches: list[list[Patch]]) -> None:
    (folder / PATCHES).mkdir(exist_ok=True)
    for concept, own in enumerate(patches):
        if not own:
            continue
        side = own[0].picture.height
        strip = Image.new("RGB", (side * len(own), side))
        for position, patch in enumerate(own):
            strip.paste(patch.picture, (position * side, 0))
        strip.save(folder / PATCHES / f"{concept}.jpg", quality=85)
    index = [
        [{"path": p.path, "inside": p.inside, "score": p.score} for p in own] for own in patches
    ]
    write_json(folder / PATCHES / _INDEX, index)


def load_patches(folder: Path) -> list[list[Patch]]:
    patches: list[list[Patch]] = []
    try:
        for concept, entries in enumerate(read_json(folder / PATCHES / _INDEX)):
            patches.append([])
            for position, entry in enumerate(entries):
                with Image.open(folder / PATCHES / f"{concept}.jpg") as strip:
                    side = strip.height
                    picture = strip.crop((position * side, 0, (position + 1) * side, side))
                patches[-1].append(Patch(**entry, picture=picture))
    except (OSError, ValueError):
        raise OodlensError(
            f"{folder / PATCHES} is missing or damaged. Copy the whole run folder again."
        ) from None
    return patches
