"""Large parts on a creature's back or head, drawn behind it. The body's centre is the origin."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from oodlens.data.demo.canvas import DARK, WHITE, Canvas, arc, blend, curve, hsv, oval, ribbon

HEAD = 52 - 20j
LINE = 1.8

Feature = Callable[[Canvas, Generator], None]


def _horns(canvas: Canvas, rng: Generator) -> None:
    colour = hsv(rng.uniform(0.08, 0.14), rng.uniform(0.15, 0.5), 1)
    spread, height = rng.uniform(42, 52), rng.uniform(68, 80)
    for side in (-1, 1):
        path = HEAD + curve(side * 12 - 16j, side * spread - 34j, side * spread * 0.5 - height * 1j)
        canvas.fill(ribbon(path, 23, 2), colour, LINE)
        for step in (3, 5, 7):
            ahead = path[step + 1] - path[step - 1]
            across = 1j * ahead / abs(ahead) * (11 - step)
            canvas.stroke([path[step] - across, path[step] + across], blend(colour, DARK, 0.45), 2)


def _wings(canvas: Canvas, rng: Generator) -> None:
    colour = hsv(rng.uniform(0.45, 0.95), rng.uniform(0.05, 0.3), 1)
    length, lift = rng.uniform(62, 72), rng.uniform(-0.15, 0.15)
    for root, angle, tint in ((10 - 24j, -1.4, 0.15), (-2 - 22j, -2.0, 0.0)):
        for feather in (3, 2, 1, 0):
            tilt = angle + lift - 0.27 * feather
            half = length * (1 - 0.07 * feather) / 2
            shape = oval(root + half * np.exp(1j * tilt), half, 8.5, tilt)
            canvas.fill(shape, blend(colour, DARK, tint), 1.4)


def _shell(canvas: Canvas, rng: Generator) -> None:
    colour = hsv(rng.uniform(-0.04, 0.13), rng.uniform(0.4, 0.65), rng.uniform(0.85, 1))
    radius = rng.uniform(36, 41)
    centre = complex(rng.uniform(-22, -12), -52)
    canvas.fill(oval(centre, radius), colour, LINE)
    spiral = centre - 3j + arc(-2.4, 0.3, 64) * np.linspace(1, radius - 3, 64)
    canvas.fill(ribbon(spiral + 2 - 2j, 2, 5), blend(colour, WHITE, 0.45))
    canvas.fill(ribbon(spiral, 2, 3.5), blend(colour, DARK, 0.65))


def _spikes(canvas: Canvas, rng: Generator) -> None:
    colour = hsv(rng.random(), rng.uniform(0.55, 0.8), rng.uniform(0.8, 1))
    length = rng.uniform(36, 46)
    for way in arc(0.53, 0.8, int(rng.integers(6, 8))):
        root = way.real * 44 + way.imag * 30j
        tip = root + way * length * rng.uniform(1, 1.2)
        canvas.fill([root - 11j * way, tip, root + 11j * way], colour, LINE)
        canvas.fill([root - 11j * way, tip, root], blend(colour, WHITE, 0.35))


def _ears(canvas: Canvas, rng: Generator) -> None:
    colour, length = hsv(rng.random(), 0.2, 0.97), rng.uniform(18, 30)
    for side in (-1, 1):
        tilt = -np.pi / 2 + side * rng.uniform(0.25, 0.7)
        centre = HEAD + (18 + length) * np.exp(1j * tilt)
        canvas.fill(oval(centre, length, 13, tilt), colour, LINE)
        canvas.fill(oval(centre, length * 0.7, 6.5, tilt), (255, 165, 180))


def _antennae(canvas: Canvas, rng: Generator) -> None:
    colour = hsv(rng.random(), 0.7, 1)
    for side in (-1, 1):
        tip = HEAD + side * rng.uniform(16, 28) - 1j * rng.uniform(52, 68)
        canvas.stroke(curve(HEAD + side * 8, HEAD + side * 6 - 50j, tip), DARK, 3)
        canvas.fill(oval(tip, 9), colour, LINE)


FEATURES: dict[str, Feature] = {
    "horns": _horns,
    "wings": _wings,
    "shell": _shell,
    "spikes": _spikes,
}
# No class has these.
ODD_FEATURES: dict[str, Feature] = {"ears": _ears, "antennae": _antennae}
