"""A drawing surface that remembers which part each pixel shows.

Pixels hold ink numbers, and an ink is a colour with part names. The picture and the masks are two
readings of the same pixels, so they cannot disagree.
"""

import colorsys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

SIDE = 224
_FINE = 3  # Drawn this many times larger and averaged down, for smooth edges.

Colour = tuple[int, int, int]
Points = NDArray[np.complex128]  # x + iy, with y pointing down.

WHITE: Colour = (255, 255, 255)
DARK: Colour = (48, 38, 58)


class Canvas:
    """`omit` names a part that is not drawn, and `recolour` one that gets other colours."""

    def __init__(self, omit: str | None = None, recolour: str | None = None) -> None:
        self._omit, self._recolour = omit, recolour
        self._pixels = Image.new("L", (SIDE * _FINE, SIDE * _FINE))
        self._draw = ImageDraw.Draw(self._pixels)
        self._inks: dict[tuple[Colour, tuple[str, ...]], int] = {(WHITE, ()): 0}
        self._parts: tuple[str, ...] = ()
        self.place(0)

    def place(self, at: complex, scale: float = 1, tilt: float = 0, flip: bool = False) -> None:
        """Set where later shapes have their origin, and their size, rotation and direction."""
        self._at, self._turn, self._flip = at, scale * np.exp(1j * tilt), flip

    def part(self, *names: str) -> None:
        """Set the parts that later shapes belong to."""
        self._parts = names

    def fill(self, shape: ArrayLike, colour: Colour, outline: float = 0) -> None:
        if self._omit in self._parts:
            return
        points = np.asarray(shape, dtype=np.complex128)
        if outline:
            self.fill(grown(points, outline), blend(colour, DARK, 0.72))
        self._draw.polygon(self._project(points), self._ink(colour))

    def stroke(self, path: ArrayLike, colour: Colour, width: float) -> None:
        self.fill(ribbon(path, width, width), colour)

    @contextmanager
    def inside(self, shape: Points) -> Iterator[None]:
        """Clip what is drawn to `shape`."""
        before = self._pixels.copy()
        outside = Image.new("1", before.size, 1)
        ImageDraw.Draw(outside).polygon(self._project(shape), 0)
        yield
        self._pixels.paste(before, mask=outside)

    def image(self) -> Image.Image:
        picture = self._pixels.copy()
        picture.putpalette([value for colour, _ in self._inks for value in colour])
        return picture.convert("RGB").reduce(_FINE)

    def masks(self) -> dict[str, NDArray[np.bool_]]:
        """The visible pixels of each part that has any."""
        inks = np.asarray(self._pixels)[_FINE // 2 :: _FINE, _FINE // 2 :: _FINE]
        names = sorted({name for _, parts in self._inks for name in parts})
        masks = {name: np.array([name in parts for _, parts in self._inks])[inks] for name in names}
        return {name: mask for name, mask in masks.items() if mask.any()}

    def _ink(self, colour: Colour) -> int:
        if self._recolour in self._parts:
            colour = (colour[2], colour[0], colour[1] * 4 // 5)
        return self._inks.setdefault((colour, self._parts), len(self._inks))

    def _project(self, points: Points) -> list[float]:
        placed = ((-points.conj() if self._flip else points) * self._turn + self._at) * _FINE
        flat: list[float] = placed.view(np.float64).tolist()
        return flat


def hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def blend(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(one, other, strict=True))
    return red, green, blue


@cache
def arc(start: float = 0, stop: float = 1, count: int = 32) -> Points:
    """Points on the unit circle, between two fractions of a clockwise turn from the right."""
    turns = np.linspace(start, stop, count, endpoint=stop - start != 1)
    return np.asarray(np.exp(2j * np.pi * turns))


def oval(at: complex, width: float, height: float | None = None, tilt: float = 0) -> Points:
    """An ellipse with the given half-axes."""
    circle = arc(count=40 if width > 12 else 16)
    points: Points = np.asarray(circle.real * width + 1j * circle.imag * (height or width), complex)
    return at + (points * np.exp(1j * tilt) if tilt else points)


def box(corner: complex, width: float, height: float) -> Points:
    return corner + np.array([0, width, width + 1j * height, 1j * height], dtype=np.complex128)


def star(at: complex, radius: float, tips: int = 5, waist: float = 0.45) -> Points:
    return np.asarray(at - 1j * arc(count=2 * tips) * np.tile([radius, radius * waist], tips))


def curve(start: complex, pull: complex, end: complex) -> Points:
    """A quadratic Bézier curve."""
    t = np.arange(12, dtype=np.complex128) / 11
    return np.asarray((1 - t) ** 2 * start + 2 * t * (1 - t) * pull + t**2 * end)


def ribbon(path: ArrayLike, first: float, last: float) -> Points:
    """The outline of a band along `path`, with round ends, tapering from one width to another."""
    points = np.asarray(path, dtype=np.complex128)
    ahead = np.concatenate([points[1:], points[-1:]]) - np.concatenate([points[:1], points[:-1]])
    widths = first + (last - first) * np.arange(len(points)) / (len(points) - 1)
    side = -0.5j * ahead / abs(ahead) * widths
    cap = arc(0.1, 0.4, 4)
    ends = points[-1] + side[-1] * cap, points[0] - side[0] * cap
    return np.concatenate([points + side, ends[0], (points - side)[::-1], ends[1]])


def grown(shape: Points, distance: float) -> Points:
    """The shape with its edge moved outwards."""
    ring = np.concatenate([shape[-1:], shape, shape[:1]])
    edges = ring[1:] - ring[:-1]
    edges /= abs(edges) + 1e-9
    along = edges[1:] + edges[:-1]
    clockwise = np.sign(np.vdot(shape, ring[2:]).imag)
    moved: Points = shape - 2j * clockwise * distance * along / np.maximum(abs(along) ** 2, 1)
    return moved
