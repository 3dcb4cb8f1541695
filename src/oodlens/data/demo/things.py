"""Pictures without creatures: plants, balloons and wallpaper to train on, machines to test on."""

import numpy as np
from numpy.random import Generator

from oodlens.data.demo.canvas import (
    DARK,
    SIDE,
    WHITE,
    Canvas,
    Colour,
    arc,
    blend,
    box,
    curve,
    hsv,
    oval,
    ribbon,
    star,
)
from oodlens.data.demo.coats import COATS, ODD_COATS
from oodlens.data.demo.features import LINE

_GLASS: Colour = (205, 238, 255)
_STEM: Colour = (80, 165, 95)


def draw_wallpaper(canvas: Canvas, rng: Generator) -> None:
    coats = list((COATS | ODD_COATS).values())
    scale, hue = rng.uniform(1.5, 2.6), rng.random()
    canvas.part("object")
    canvas.fill(box(0, SIDE, SIDE), hsv(hue, rng.uniform(0.05, 0.5), 0.97))
    canvas.place(SIDE * (0.5 + 0.5j), scale, rng.uniform(0, np.pi))
    ink = hsv(hue + rng.uniform(0, 0.5), 0.6, rng.uniform(0.4, 0.9))
    coats[rng.integers(len(coats))](canvas, rng, ink, (160 + 160j) / scale)


def draw_garden(canvas: Canvas, rng: Generator) -> None:
    canvas.part("object")
    count = int(rng.integers(1, 4))
    for slot in range(count):
        x = SIDE * (slot + rng.uniform(0.3, 0.7)) / count
        scale = rng.uniform(0.9, 1.3) / count**0.4
        canvas.place(complex(x, rng.uniform(190, 212)), scale, rng.uniform(-0.15, 0.15))
        (_flower, _toadstool, _balloon)[rng.integers(3)](canvas, rng, _paint(rng))


def draw_machine(canvas: Canvas, rng: Generator) -> None:
    canvas.part("object")
    at = complex(rng.uniform(95, 129), rng.uniform(188, 208))
    canvas.place(at, rng.uniform(0.85, 1.1), rng.uniform(-0.06, 0.06), bool(rng.integers(2)))
    (_lorry, _rocket, _house, _engine)[rng.integers(4)](canvas, _paint(rng), _paint(rng))


def _paint(rng: Generator) -> Colour:
    return hsv(rng.random(), rng.uniform(0.4, 0.75), rng.uniform(0.85, 1))


def _flower(canvas: Canvas, rng: Generator, colour: Colour) -> None:
    canvas.fill(ribbon(curve(0, 12 - 45j, -95j), 6, 5), _STEM, LINE)
    canvas.fill(oval(22 - 38j, 19, 8, -0.6), _STEM, LINE)
    for way in arc(count=int(rng.integers(5, 10))):
        canvas.fill(oval(-95j + 26 * way, 19, 11, float(np.angle(way))), colour, LINE)
    canvas.fill(oval(-95j, 14), (255, 210, 80), LINE)


def _toadstool(canvas: Canvas, rng: Generator, colour: Colour) -> None:
    canvas.fill(ribbon([-12j, -60j], 32, 22), (255, 243, 220), LINE)
    canvas.fill(-52j + arc(0.5, 1, 24) * 52, colour, LINE)
    for at in (-30 - 66j, -8 - 88j, 4 - 66j, 27 - 76j):
        canvas.fill(oval(at, rng.uniform(4, 9)), WHITE)


def _balloon(canvas: Canvas, rng: Generator, colour: Colour) -> None:
    canvas.stroke(curve(0, rng.uniform(-25, 25) - 35j, -70j), DARK, 1.6)
    canvas.fill([-76j, 7 - 64j, -7 - 64j], colour, LINE)
    canvas.fill(oval(-112j, 34, 41), colour, LINE)
    canvas.fill(oval(-15 - 128j, 6, 11, 0.5), blend(colour, WHITE, 0.65))


def _wheels(canvas: Canvas, *positions: float) -> None:
    for x in positions:
        canvas.fill(oval(x - 16j, 17), DARK)
        canvas.fill(star(x - 16j, 9, 8, 0.8), (215, 218, 228))


def _lorry(canvas: Canvas, main: Colour, trim: Colour) -> None:
    canvas.fill(box(-82 - 105j, 104, 82), trim, LINE)
    canvas.fill(box(-82 - 72j, 104, 14), blend(trim, WHITE, 0.6))
    canvas.fill([26 - 84j, 62 - 84j, 82 - 54j, 82 - 23j, 26 - 23j], main, LINE)
    canvas.fill([36 - 76j, 58 - 76j, 71 - 55j, 36 - 55j], _GLASS, LINE)
    _wheels(canvas, -54, 52)


def _engine(canvas: Canvas, main: Colour, trim: Colour) -> None:
    for step in range(3):
        canvas.fill(oval(48 - step * 22 - (124 + step * 12) * 1j, 8 + step * 3), WHITE)
    canvas.fill([36 - 108j, 66 - 108j, 59 - 70j, 43 - 70j], trim, LINE)
    canvas.fill(box(-20 - 74j, 96, 50), main, LINE)
    canvas.fill(box(-74 - 106j, 56, 82), trim, LINE)
    canvas.fill(box(-81 - 115j, 70, 9), main, LINE)
    canvas.fill(box(-62 - 95j, 32, 28), _GLASS, LINE)
    _wheels(canvas, -48, 8, 52)


def _rocket(canvas: Canvas, main: Colour, trim: Colour) -> None:
    canvas.fill([-15 - 28j, 15 - 28j, 6j], (255, 185, 60), LINE)
    for side in (-1, 1):
        canvas.fill([side * 20 - 80j, side * 52 - 40j, side * 52 - 6j, side * 16 - 36j], trim, LINE)
    flank = curve(-168j, 50 - 115j, 20 - 28j)
    canvas.fill(np.concatenate([flank, -flank[:0:-1].conj()]), blend(main, WHITE, 0.55), LINE)
    canvas.fill(oval(-104j, 17), trim, LINE)
    canvas.fill(oval(-104j, 11), _GLASS, LINE)


def _house(canvas: Canvas, main: Colour, trim: Colour) -> None:
    canvas.fill(box(28 - 146j, 16, 44), (190, 115, 95), LINE)
    canvas.fill(box(-60 - 90j, 120, 90), blend(main, WHITE, 0.45), LINE)
    canvas.fill([-76 - 90j, -152j, 76 - 90j], trim, LINE)
    canvas.fill(box(-44 - 56j, 30, 56), main, LINE)
    for corner in (8 - 68j, 27 - 68j, 8 - 49j, 27 - 49j):
        canvas.fill(box(corner, 16, 16), _GLASS, LINE)
