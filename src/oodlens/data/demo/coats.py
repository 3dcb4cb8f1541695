"""Textures. Each covers the rectangle within `reach` of the origin, and the caller clips it."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from oodlens.data.demo.canvas import Canvas, Colour, arc, box, oval, ribbon, star

Coat = Callable[[Canvas, Generator, Colour, complex], None]


def _grid(rng: Generator, reach: complex, across: float, down: float) -> Iterator[complex]:
    """Points in staggered rows."""
    left, top = -reach.real - rng.uniform(0, across), -reach.imag - rng.uniform(0, down / 2)
    for row, y in enumerate(np.arange(top, reach.imag + down / 2, down)):
        for x in np.arange(left + row % 2 * across / 2, reach.real + across / 2, across):
            yield complex(x, y)


def _stripes(canvas: Canvas, rng: Generator, ink: Colour, reach: complex) -> None:
    step, lean, bow = rng.uniform(14, 19), rng.uniform(-0.2, 0.2), rng.uniform(4, 10)
    t = np.linspace(-1, 1, 10)
    stripe = ribbon(bow * t**2 + t * reach.imag * (lean + 1j), step * 0.6, step * 0.3)
    for x in np.arange(-reach.real - rng.uniform(0, step), reach.real + step, step):
        canvas.fill(stripe + x, ink)


def _spots(canvas: Canvas, rng: Generator, ink: Colour, reach: complex) -> None:
    step = rng.uniform(20, 25)
    for at in _grid(rng, reach, step, step * 0.85):
        canvas.fill(oval(at + complex(*rng.normal(0, 1.3, 2)), step * rng.uniform(0.22, 0.33)), ink)


def _checks(canvas: Canvas, rng: Generator, ink: Colour, reach: complex) -> None:
    step = rng.uniform(11, 15)
    square = box(-step * (0.5 + 0.5j), step, step)
    for at in _grid(rng, reach, 2 * step, step):
        canvas.fill(square + at, ink)


def _scales(canvas: Canvas, rng: Generator, ink: Colour, reach: complex) -> None:
    step = rng.uniform(15, 19)
    scale = ribbon(arc(0, 0.5, 9) * step / 2, 2.6, 2.6)
    for at in _grid(rng, reach, step, step * 0.58):
        canvas.fill(scale + at, ink)


def _stars(canvas: Canvas, rng: Generator, ink: Colour, reach: complex) -> None:
    step = rng.uniform(24, 34)
    shape = star(0, step * 0.36, int(rng.integers(4, 7)))
    for at in _grid(rng, reach, step, step * 0.85):
        canvas.fill(shape + at, ink)


def _zigzags(canvas: Canvas, rng: Generator, ink: Colour, reach: complex) -> None:
    step = rng.uniform(16, 26)
    x = np.arange(-reach.real - step, reach.real + step, step / 2)
    edge = x + 0.4j * step * (np.arange(len(x)) % 2)
    for y in np.arange(-reach.imag - step, reach.imag, step):
        canvas.fill(np.concatenate([edge, edge[::-1] + 0.35j * step]) + 1j * y, ink)


COATS: dict[str, Coat] = {
    "stripes": _stripes,
    "spots": _spots,
    "checks": _checks,
    "scales": _scales,
}
# No class has these.
ODD_COATS: dict[str, Coat] = {"stars": _stars, "zigzags": _zigzags}
