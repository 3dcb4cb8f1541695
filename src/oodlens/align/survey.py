"""One pass of the backbone over a probe set, kept on disk for all later passes."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from oodlens.align.counting import Bits, pack
from oodlens.align.loading import loaded
from oodlens.align.network import Network
from oodlens.align.ontology import Ontology
from oodlens.data.probes.probe import Probe
from oodlens.errors import OodlensError

_BATCH_VALUES = 2**21


class Labelled(NamedTuple):
    """One image: the positions [n] and masks [n, H, words] of the labels in it.

    `counted` [L] says which labels were looked for in this image.
    """

    labels: NDArray[np.int64]
    masks: Bits
    counted: NDArray[np.bool_]


class Survey:
    """Feature maps and cropped masks by row. `indices` holds each row's image in the probe set."""

    def __init__(
        self, network: Network, probe: Probe, ontology: Ontology, files: dict[str, IO[bytes]]
    ) -> None:
        self.network, self.probe, self.ontology = network, probe, ontology
        self.indices: list[int] = []
        self._files = files  # By layer, and the masks under "".
        self._offsets: list[int] = []
        self._positions = {label: at for at, label in enumerate(ontology.labels)}
        # A union is whole only where each kind of label in it was looked for.
        self._kinds = sorted(set(probe.kinds.values()))
        needs = [{probe.kinds[each] for each in ontology.below[top]} for top in ontology.labels]
        self._needs = np.array([[kind in own for kind in self._kinds] for own in needs])

    def __len__(self) -> int:
        return len(self.indices)

    def maps(self, layer: str, rows: Sequence[int]) -> Iterator[tuple[Sequence[int], Tensor]]:
        """Batches of rows with their maps [B, P, d]."""
        layout, file = self.network.layouts[layer], self._files[layer]
        values = layout.patches * layout.channels
        size = max(1, _BATCH_VALUES // values)
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            batch = np.empty((len(part), layout.patches, layout.channels), np.float32)
            for row, target in zip(part, batch, strict=True):
                file.seek(4 * values * row)
                file.readinto(target.data)  # type: ignore[attr-defined]
            yield part, torch.from_numpy(batch)

    def labelled(self, row: int) -> Labelled:
        self._files[""].seek(self._offsets[row])
        return Labelled(*(np.lib.format.read_array(self._files[""]) for _ in Labelled._fields))

    def crop(self, row: int) -> Image.Image:
        return self.network.preprocessing.crop(self.probe.images.image(self.indices[row]))

    def fill(self, layers: Sequence[str]) -> None:
        for batch in loaded(self.probe.images, self._load, "Probing with"):
            crops, masks = zip(*batch.values(), strict=True)
            pixels = self.network.preprocessing.pixels(list(crops))
            for layer, maps in self.network.maps(pixels, layers).items():
                if not maps.sum().isfinite():
                    raise OodlensError(
                        f"The features at {layer} are not finite. Check the weights."
                    )
                self._files[layer].write(maps.numpy().data)
            for labelled in masks:
                self._offsets.append(self._files[""].tell())
                for array in labelled:
                    np.save(self._files[""], array)
            self.indices += batch

    def _load(self, index: int) -> tuple[Image.Image, Labelled]:
        image, preprocessing = self.probe.images.image(index), self.network.preprocessing
        drawn, kinds = self.probe.annotate(self.probe.images.paths[index], image.size)
        counted = self._needs @ np.array([kind not in kinds for kind in self._kinds]) == 0
        unions: dict[int, Any] = {}
        for label, mask in drawn.items():
            picture = Image.fromarray(np.ascontiguousarray(mask).view(np.uint8))
            bits = pack(np.asarray(preprocessing.crop(picture, "nearest")) > 0)
            for at in map(self._positions.__getitem__, self.ontology.above[label]):
                if counted[at] and bits.any():
                    unions[at] = unions.get(at, 0) | bits
        labels = np.array(sorted(unions), np.int64)
        masks = np.stack([unions[at] for at in labels]) if unions else np.empty(0, np.uint64)
        return preprocessing.crop(image), Labelled(labels, masks, counted)


@contextmanager
def surveyed(
    network: Network, layers: Sequence[str], probe: Probe, ontology: Ontology, scratch: Path
) -> Iterator[Survey]:
    """The files in `scratch` have no name, so even a killed process leaves none behind."""
    scratch.mkdir(parents=True, exist_ok=True)
    layouts = [network.layouts[layer] for layer in layers]
    needed = 4 * len(probe.images) * sum(each.patches * each.channels for each in layouts)
    if needed > (free := shutil.disk_usage(scratch).free):
        raise OodlensError(
            f"The probe set's features need {needed / 1e9:.1f} GB, but {scratch} has "
            f"{free / 1e9:.1f} GB free. Set cache_dir to a larger disk, or lower probe.count."
        )
    with ExitStack() as stack:
        names = ["", *layers]
        files = {name: stack.enter_context(tempfile.TemporaryFile(dir=scratch)) for name in names}
        survey = Survey(network, probe, ontology, dict(files))
        survey.fill(layers)
        yield survey
