"""An auxiliary set made from the ID training images, for users who have no outliers at hand.

Each image first loses its object (by zooming, shuffling, tiling, warping or replacing it), then may
be mixed with another and corrupted. Corruption alone would leave an image of the same class.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from oodlens.data.imageset import ImageSet
from oodlens.data.reading import UnreadableImage
from oodlens.data.splits import seeded
from oodlens.errors import OodlensError

SIDE = 224
_SIZE = (SIDE, SIDE)
_SMOOTH = Image.Resampling.BILINEAR


def synthetic_set(train: ImageSet, count: int, seed: int) -> ImageSet:
    """`count` images, made on demand. Pass training images only, or test images would leak in."""
    if count < 1 or not len(train):
        raise OodlensError("A synthetic set needs ID training images and a positive image count.")
    paths = tuple(f"synthetic/{index:05d}" for index in range(count))
    return ImageSet("synthetic", paths, origin=_Synthetic(train, seed))


@dataclass(frozen=True)
class _Synthetic:
    train: ImageSet
    seed: int

    def load(self, path: str, at_least: int | None) -> Image.Image:
        rng = seeded(self.seed, path)
        image = self._scrambled(rng)
        if rng.random() < 0.35:
            image = _mix(image, self._scrambled(rng), rng)
        if rng.random() < 0.6:
            image = _recolour(image, rng)
        return _corrupt(image, rng) if rng.random() < 0.4 else image

    def identities(self, paths: Sequence[str]) -> list[str]:
        source = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
        prefix = f"{source}:{self.train.fingerprint()}:{self.seed}"
        return [f"{prefix}:{path}" for path in paths]

    def _scrambled(self, rng: Generator) -> Image.Image:
        start = int(rng.integers(len(self.train)))
        for offset in range(len(self.train)):
            try:
                image = self.train.image((start + offset) % len(self.train), SIDE)
            except UnreadableImage:
                continue  # It is named where the ID set is read.
            return _SCRAMBLES[rng.integers(len(_SCRAMBLES))](image, rng)
        raise OodlensError(f"No image of {self.train.name} can be read. Check the files.")


def _crop(
    image: Image.Image, rng: Generator, low: float, high: float, size: tuple[int, int] = _SIZE
) -> Image.Image:
    """A window of `low` to `high` of each side, mostly near an edge, where the background is."""
    width, height = np.array(image.size) * rng.uniform(low, high, 2)
    left, top = (np.array(image.size) - (width, height)) * rng.beta(0.5, 0.5, 2) * 0.999
    return image.resize(size, _SMOOTH, (left, top, left + width, top + height))


def _turn(image: Image.Image, rng: Generator) -> Image.Image:
    return image.transpose(Image.Transpose(int(rng.integers(7))))


def _zoom(image: Image.Image, rng: Generator) -> Image.Image:
    return _crop(image, rng, 0.1, 0.3)


def _shuffle(image: Image.Image, rng: Generator) -> Image.Image:
    grid = int(rng.choice([7, 8, 14, 28]))
    side = SIDE // grid
    pixels = np.asarray(_crop(image, rng, 0.6, 1))
    patches = pixels.reshape(grid, side, grid, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
    shuffled = rng.permutation(patches).reshape(grid, grid, side, side, 3)
    return Image.fromarray(shuffled.swapaxes(1, 2).reshape(SIDE, SIDE, 3))


def _tile(image: Image.Image, rng: Generator) -> Image.Image:
    """A regular pattern, like fabric or a facade."""
    width, height = (int(side) for side in rng.integers(10, 70, 2))
    patch = np.asarray(_crop(image, rng, 0.08, 0.3, (width, height)))
    padding = ((0, 320 - height), (0, 320 - width), (0, 0))
    tiled = (
        np.pad(patch, padding, "wrap")
        if rng.random() < 0.5
        else np.pad(patch, padding, "symmetric")
    )
    angle = rng.uniform(0, 180) if rng.random() < 0.6 else 0
    return Image.fromarray(tiled).rotate(angle, _SMOOTH).crop((48, 48, 48 + SIDE, 48 + SIDE))


def _streak(image: Image.Image, rng: Generator) -> Image.Image:
    """Bands and grain: one direction is averaged away."""
    thin = _crop(image, rng, 0.3, 1, (int(rng.integers(1, 6)), SIDE))
    return _turn(thin.resize(_SIZE, _SMOOTH), rng)


def _warp(image: Image.Image, rng: Generator) -> Image.Image:
    """Swirls, like marble."""
    pixels = np.asarray(_crop(image, rng, 0.3, 0.8))
    knots = int(rng.integers(4, 12))
    fields = (Image.fromarray(rng.random((knots, knots), np.float32)) for _ in range(2))
    rows, columns = (
        (np.asarray(field.resize(_SIZE, Image.Resampling.BICUBIC)).clip(0, 1) * (SIDE - 1))
        for field in fields
    )
    return Image.fromarray(pixels[rows.astype(int), columns.astype(int)])


def _collage(image: Image.Image, rng: Generator) -> Image.Image:
    """Straight-edged surfaces, like rooms and buildings."""
    canvas = _streak(image, rng)
    for _ in range(rng.integers(6, 24)):
        width, height = (int(side) for side in rng.integers(6, 110, 2))
        left, top = (int(at) for at in rng.integers(-20, SIDE - 10, 2))
        piece = _crop(image, rng, 0.02, 0.2, (width, height))
        piece = ImageEnhance.Brightness(piece).enhance(rng.uniform(0.4, 1.7))
        for repeat in range(rng.choice([1, 1, 4])):
            canvas.paste(piece, (left + repeat * (width + 6), top))
    return canvas


def _scatter(image: Image.Image, rng: Generator) -> Image.Image:
    """Dots, cells or fibres in the image's colours."""
    canvas = _zoom(image, rng)
    colours = np.asarray(image.resize((8, 8), Image.Resampling.NEAREST)).reshape(-1, 3)
    draw, radius, kind = ImageDraw.Draw(canvas), rng.uniform(3, 22), rng.integers(3)
    for x, y in rng.uniform(0, SIDE, (int(1200 / radius), 2)):
        colour = tuple(int(value) for value in colours[rng.integers(len(colours))])
        if kind == 2:
            dx, dy = rng.normal(0, 40, 2)
            draw.line((x, y, x + dx, y + dy), colour, int(radius / 5) + 1)
        else:
            box = (x - radius, y - radius, x + radius, y + radius)
            draw.ellipse(box, colour if kind else None, colour, 2)
    return canvas.filter(ImageFilter.SMOOTH)


_SCRAMBLES: tuple[Callable[[Image.Image, Generator], Image.Image], ...] = (
    *(_zoom, _zoom, _shuffle, _tile, _tile, _streak, _warp, _collage, _collage, _scatter),
)


def _mix(one: Image.Image, other: Image.Image, rng: Generator) -> Image.Image:
    kind = rng.integers(3)
    if kind == 0:
        return Image.blend(one, other, rng.uniform(0.3, 0.7))
    if kind == 1:
        return ImageChops.overlay(one, other)
    one.paste(other.crop((0, 0, SIDE, int(rng.integers(60, 164)))))  # A horizon.
    return one


def _recolour(image: Image.Image, rng: Generator) -> Image.Image:
    kind = rng.integers(4)
    if kind == 0:
        return ImageOps.autocontrast(image, cutoff=2)
    if kind == 1:
        dark, light = (tuple(int(v) for v in rng.integers(low, low + 128, 3)) for low in (0, 128))
        return ImageOps.colorize(ImageOps.autocontrast(image.convert("L")), dark, light)
    if kind == 2:
        image = Image.merge("RGB", [image.getchannel(int(band)) for band in rng.permutation(3)])
    return ImageEnhance.Color(image).enhance(rng.uniform(1, 3))


def _corrupt(image: Image.Image, rng: Generator) -> Image.Image:
    kind = rng.integers(4)
    if kind == 0:
        return image.filter(ImageFilter.BoxBlur(rng.uniform(1, 4)))
    if kind == 1:
        return image.filter(ImageFilter.EDGE_ENHANCE_MORE)
    if kind == 2:
        return ImageOps.posterize(image, int(rng.integers(2, 4)))
    grain = int(rng.choice([28, 56, 112, SIDE]))
    noise = Image.fromarray(rng.integers(0, 256, (grain, grain), np.uint8)).resize(_SIZE, _SMOOTH)
    return Image.blend(image, noise.convert("RGB"), rng.uniform(0.1, 0.4))
