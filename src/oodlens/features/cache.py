"""The feature cache.

An entry is a folder named by the hash of all that its maps depend on. It is filled chunk by chunk,
each under its own lock, so parallel jobs and ranks share the work and a killed job loses at most
one chunk. The entry counts only once its manifest exists, which is written last.
"""

import hashlib
import json
import logging
import math
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout

from oodlens.data.imageset import ImageSet
from oodlens.errors import OodlensError
from oodlens.features.extraction import Extractor
from oodlens.features.inventory import MANIFEST, MAPS, cache_root
from oodlens.features.store import FeatureSet, FeatureStore
from oodlens.files import read_json, write_json
from oodlens.terminal import progress

log = logging.getLogger(__name__)

_VERSION = 1  # Raise it when decoding or extraction changes its results.
CHUNK = 256


@dataclass(frozen=True)
class FeatureCache:
    extractor: Extractor
    root: Path | None = None

    def features(self, images: ImageSet) -> FeatureSet:
        """The maps of the readable images, extracted now unless they are cached."""
        entry = self._entry(images)
        if not entry.complete():
            self.check_space([images])
            entry.fill()
        skipped = read_json(entry.folder / MANIFEST)["skipped"]
        rows = np.setdiff1d(np.arange(len(images)), np.array(list(skipped), dtype=np.int64))
        if not len(rows):
            reason = next(iter(skipped.values()))
            raise OodlensError(f"No image of the set '{images.name}' can be read. {reason}")
        store = FeatureStore(entry.folder / MAPS, entry.shape)
        return FeatureSet(images.subset(rows), store, rows, tuple(skipped.values()))

    def on(self, device: torch.device) -> "FeatureCache":
        return replace(self, extractor=replace(self.extractor, device=device))

    def holds(self, images: ImageSet) -> bool:
        return self._entry(images).complete()

    def check_space(self, sets: list[ImageSet]) -> None:
        needed = sum(self._entry(images).missing_bytes() for images in sets)
        root = cache_root(self.root)
        root.mkdir(parents=True, exist_ok=True)
        if needed > (free := shutil.disk_usage(root).free):
            raise OodlensError(
                f"The feature cache needs {needed / 1e9:.2f} GB, but {root} has {free / 1e9:.2f} "
                "GB free. Set cache_dir to a larger disk, or run: oodlens cache clear=all"
            )

    def _entry(self, images: ImageSet) -> "_Entry":
        identity = [_VERSION, self.extractor.identity(), images.fingerprint()]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
        return _Entry(cache_root(self.root) / key, images, self.extractor)


class _Entry:
    def __init__(self, folder: Path, images: ImageSet, extractor: Extractor) -> None:
        self.folder = folder
        self.images = images
        self.extractor = extractor
        layout = extractor.classifier.layout
        self.shape = (len(images), layout.patches, layout.channels)
        self.row_bytes = 4 * math.prod(self.shape[1:])
        self.starts = range(0, len(images), CHUNK)

    def complete(self) -> bool:
        return (self.folder / MANIFEST).exists() and self._has_full_size()

    def missing_bytes(self) -> int:
        if self.complete():
            return 0
        return self.row_bytes * sum(len(self._rows(start)) for start in self._pending())

    def fill(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "entry.lock"):
            if not self._has_full_size():  # New, or cut short by something outside oodlens.
                for receipt in self.folder.glob("*.json"):
                    receipt.unlink()
                with (self.folder / MAPS).open("ab") as file:
                    file.truncate(self.row_bytes * len(self.images))
        pending = self._pending()
        done = len(self.images) - sum(len(self._rows(start)) for start in pending)
        with progress(f"Extracting {self.images.name}", len(self.images), done) as advance:
            # First take the chunks that nobody is working on, then wait for the others.
            counts = {start: self._fill_chunk(start, 0, advance) for start in pending}
            waited = [self._fill_chunk(s, -1, advance) for s, n in counts.items() if n is None]
        extracted = sum(count or 0 for count in (*counts.values(), *waited))
        with FileLock(self.folder / "entry.lock"):
            receipts = [read_json(self._receipt(start)) for start in self.starts]
            manifest = {
                "set": self.images.name,
                "layer": self.extractor.classifier.layer,
                "shape": self.shape,
                "skipped": {row: why for receipt in receipts for row, why in receipt.items()},
            }
            write_json(self.folder / MANIFEST, manifest)
        log.info("Ran the backbone on %d images of %s.", extracted, self.images.name)

    def _fill_chunk(self, start: int, timeout: int, advance: Callable[[int], None]) -> int | None:
        """The number of images that were extracted here. None if the chunk is locked."""
        with suppress(Timeout), FileLock(self.folder / f"{start}.lock", timeout=timeout):
            if self._receipt(start).exists():
                advance(len(self._rows(start)))
                return 0
            skipped: dict[int, str] = {}
            # Plain writes, as a full disk would kill a process that writes through a memory map.
            with (self.folder / MAPS).open("r+b") as file:
                for batch in self.extractor.run(self.images, self._rows(start)):
                    for row, values in zip(batch.indices, batch.maps.numpy(), strict=True):
                        file.seek(row * self.row_bytes)
                        file.write(values.data)
                    skipped |= batch.skipped
                    advance(len(batch.indices) + len(batch.skipped))
                file.flush()
                os.fsync(file.fileno())
            write_json(self._receipt(start), skipped)
            return len(self._rows(start)) - len(skipped)
        return None

    def _has_full_size(self) -> bool:
        maps = self.folder / MAPS
        return maps.exists() and maps.stat().st_size == self.row_bytes * len(self.images)

    def _pending(self) -> list[int]:
        return [start for start in self.starts if not self._receipt(start).exists()]

    def _rows(self, start: int) -> range:
        return range(start, min(start + CHUNK, len(self.images)))

    def _receipt(self, start: int) -> Path:
        return self.folder / f"{start}.json"
