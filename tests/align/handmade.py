"""A model and a probe set so simple that every result is known beforehand."""

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import nn

from oodlens.align.network import Network
from oodlens.backbones.cutting import cut
from oodlens.backbones.preprocessing import Preprocessing
from oodlens.data.imageset import ImageSet
from oodlens.data.probes.probe import Annotation, Probe

SIDE = 16
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Arrays:
    """Paths are positions in `pixels`."""

    pixels: list

    def load(self, path, at_least):
        return Image.fromarray(self.pixels[int(path)])

    def identities(self, paths):
        return list(paths)


def image_set(name, pixels, labels=None, classes=()):
    paths = tuple(map(str, range(len(pixels))))
    return ImageSet(name, paths, labels, classes, origin=Arrays(pixels))


def squares(count, seed=0):
    """A probe set of black images, each with one square that is red, green or blue in turn."""
    rng, pixels = np.random.default_rng(seed), np.zeros((count, SIDE, SIDE, 3), np.uint8)
    for index, (top, left) in enumerate(rng.integers(0, SIDE - 4, (count, 2))):
        pixels[index, top : top + 4, left : left + 4, index % 3] = 255

    def annotate(path, size):
        masks = {name: pixels[int(path), ..., at] > 0 for at, name in enumerate(COLOURS)}
        return Annotation(masks, frozenset({"object"}))

    images = image_set("squares", list(pixels), tuple(i % 3 for i in range(count)), COLOURS)
    return Probe(images, dict.fromkeys(COLOURS, "object"), annotate)


def colour_model():
    """`first` has units for red, green and blue, and `second` the same in the order b, r, g."""
    first, second = nn.Conv2d(3, 3, 1, bias=False), nn.Conv2d(3, 3, 1, bias=False)
    output = nn.Linear(3, 3)
    with torch.no_grad():
        first.weight.copy_(torch.eye(3)[..., None, None])
        second.weight.copy_(torch.eye(3)[[2, 0, 1]][..., None, None])
        output.weight.copy_(100 * torch.eye(3)[[1, 2, 0]])
        output.bias.copy_(torch.tensor([0, 0, 0.1]))
    model = nn.Sequential()
    pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    for name, module in {"first": first, "second": second, "pool": pool, "fc": output}.items():
        model.add_module(name, module)
    return model


def network_of(model, layer=None, size=SIDE):
    classifier = cut(model, layer, Preprocessing(size, mean=(0,), std=(1,)))
    return Network(classifier, torch.device("cpu"))
