"""List and clear the feature cache."""

import re
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from platformdirs import user_cache_path

from oodlens.errors import OodlensError
from oodlens.files import read_json

MANIFEST = "manifest.json"
MAPS = "maps.f32"


@dataclass(frozen=True)
class CacheEntry:
    """`content` is None while an entry is unfinished."""

    folder: Path
    content: str | None
    size: int
    written: datetime


def cache_root(cache_dir: Path | None) -> Path:
    return (cache_dir or user_cache_path("oodlens")).expanduser().absolute() / "features"


def list_entries(cache_dir: Path | None) -> list[CacheEntry]:
    """Oldest first. Anything in the folder that oodlens did not make is left out."""
    entries = []
    for maps in cache_root(cache_dir).glob(f"*/{MAPS}"):
        if not re.fullmatch(r"[0-9a-f]{24}", maps.parent.name):
            continue
        content = None
        if (maps.parent / MANIFEST).exists():
            manifest = read_json(maps.parent / MANIFEST)
            content = f"{manifest['shape'][0]} images of {manifest['set']} at {manifest['layer']}"
        stat = maps.stat()
        written = datetime.fromtimestamp(stat.st_mtime)
        entries.append(CacheEntry(maps.parent, content, stat.st_size, written))
    return sorted(entries, key=lambda entry: entry.written)


def clear(cache_dir: Path | None, key: str) -> list[CacheEntry]:
    """Remove the entry with this key, or "all", and return what was removed."""
    chosen = [entry for entry in list_entries(cache_dir) if key in ("all", entry.folder.name)]
    if not chosen and key != "all":
        raise OodlensError(f"The cache has no entry '{key}'. List the keys with: oodlens cache")
    for entry in chosen:
        (entry.folder / MAPS).unlink()  # First, so that what remains never passes for whole.
        shutil.rmtree(entry.folder)
    return chosen
