"""Landscapes, which are the same for every class."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from oodlens.data.demo.canvas import (
    DARK,
    SIDE,
    WHITE,
    Canvas,
    Colour,
    blend,
    box,
    oval,
    ribbon,
    star,
)


class _Theme(NamedTuple):
    zenith: Colour
    horizon: Colour
    ground: Colour
    plants: Colour
    night: bool = False


_THEMES = (
    _Theme((105, 180, 245), (218, 242, 255), (135, 202, 105), (62, 150, 90)),  # Meadow
    _Theme((135, 125, 215), (255, 200, 150), (150, 165, 100), (84, 112, 92)),  # Sunset
    _Theme((110, 200, 225), (255, 240, 205), (240, 205, 140), (100, 165, 110)),  # Dunes
    _Theme((150, 180, 225), (232, 238, 252), (240, 246, 255), (74, 135, 130)),  # Snow
    _Theme((34, 42, 98), (108, 112, 178), (70, 116, 118), (40, 82, 92), night=True),
    _Theme((160, 205, 220), (255, 235, 210), (212, 175, 98), (220, 112, 62)),  # Autumn
    _Theme((245, 175, 200), (255, 240, 225), (160, 215, 165), (235, 135, 175)),  # Blossom
)
_BANDS = 32


def draw_scenery(canvas: Canvas, rng: Generator) -> None:
    theme, level = _THEMES[rng.integers(len(_THEMES))], rng.uniform(120, 165)
    _sky(canvas, rng, theme, level)
    canvas.part("ground")
    haze = blend(theme.ground, theme.zenith, 0.45)
    if rng.random() < 0.4:
        for x in rng.uniform(0, SIDE, 3):
            peak = complex(x, level - rng.uniform(35, 70))
            canvas.fill(peak + np.array([0, 95 + 110j, -95 + 110j]), haze)
    canvas.fill(_hills(rng, level - 10, 12), blend(haze, theme.ground, 0.5))
    canvas.fill(_hills(rng, level + 6, 5), theme.ground)
    canvas.part("plants")
    for x in rng.uniform(0, SIDE, rng.integers(4)):
        _tree(canvas, rng, complex(x, level + 14), theme.plants)
    canvas.place(0)
    canvas.part("ground")
    canvas.fill(_hills(rng, 192, 6), blend(theme.ground, theme.plants, 0.16))
    canvas.part("plants")
    for _ in range(rng.integers(2, 8)):
        at = complex(rng.uniform(0, SIDE), rng.uniform(level + 25, SIDE))
        if rng.random() < 0.6:
            canvas.fill(
                at + np.array([-3, -6 - 7j, -1 - 3j, -10j, 1 - 3j, 6 - 7j, 3]), theme.plants
            )
        else:
            canvas.fill(star(at, 4.5, 6, 0.6), WHITE)
            canvas.fill(oval(at, 1.8), (255, 200, 70))


def _sky(canvas: Canvas, rng: Generator, theme: _Theme, level: float) -> None:
    canvas.part("sky")
    step = (level + 14) / _BANDS
    for band in range(_BANDS):
        colour = blend(theme.zenith, theme.horizon, band / _BANDS)
        canvas.fill(box(1j * band * step, SIDE, step + 1), colour)
    if theme.night:
        for x, y in rng.uniform(0, (SIDE, level), (14, 2)):
            canvas.fill(star(complex(x, y), rng.uniform(1.5, 3.5), 4), (255, 245, 200))
    if rng.random() < 0.6:
        sun = complex(rng.uniform(15, 209), rng.uniform(18, 55))
        canvas.fill(oval(sun, rng.uniform(12.5, 17)), (255, 242, 185))
    canvas.part("clouds")
    for _ in range(0 if theme.night else rng.integers(4)):
        canvas.place(complex(rng.uniform(0, SIDE), rng.uniform(18, 80)), rng.uniform(0.6, 1.2))
        for puff in (ribbon([-20, 20], 14, 14), oval(-8 - 7j, 12.5), oval(9 - 5j, 9)):
            canvas.fill(puff, blend(theme.horizon, WHITE, 0.75))
    canvas.place(0)


def _hills(rng: Generator, level: float, height: float) -> list[complex]:
    x = np.linspace(0, SIDE, 28)
    y = level + height * np.sin(x / rng.uniform(25, 60) + rng.uniform(0, 7))
    return [*(x + 1j * y), SIDE + SIDE * 1j, SIDE * 1j]


def _tree(canvas: Canvas, rng: Generator, foot: complex, leaves: Colour) -> None:
    canvas.place(foot, rng.uniform(0.7, 1.25))
    canvas.fill(box(-2.5 - 22j, 5, 22), blend((150, 105, 75), DARK, 0.15))
    if rng.random() < 0.5:
        for crown in (oval(-38j, 14), oval(-9 - 27j, 11), oval(9 - 27j, 11)):
            canvas.fill(crown, leaves)
    else:
        for top, half in ((-38j, 17), (-54j, 13)):
            canvas.fill([top, top + half + 28j, top - half + 28j], leaves)
