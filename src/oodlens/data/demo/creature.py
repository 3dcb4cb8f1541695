"""One creature. Its colour, build, pose and face are random, and say nothing about its class."""

from numpy.random import Generator

from oodlens.data.demo.canvas import (
    DARK,
    WHITE,
    Canvas,
    Colour,
    arc,
    blend,
    curve,
    hsv,
    oval,
    ribbon,
)
from oodlens.data.demo.coats import COATS, ODD_COATS
from oodlens.data.demo.features import FEATURES, HEAD, LINE, ODD_FEATURES


def draw_creature(canvas: Canvas, rng: Generator, coat: str | None, feature: str | None) -> None:
    # Streams of their own, so that changing the coat or the feature moves nothing else.
    coat_rng, feature_rng = rng.spawn(2)
    hue, scale, flip = rng.random(), rng.triangular(0.66, 1.02, 1.1), bool(rng.integers(2))
    skin = hsv(hue, rng.uniform(0.25, 0.6), rng.uniform(0.92, 1))
    ink = hsv(hue + rng.uniform(-0.1, 0.1), rng.uniform(0.55, 0.85), rng.uniform(0.3, 0.6))
    # Faded coats, small creatures and bushes give the classifier some hard cases.
    ink = blend(ink, skin, 0.72 * rng.random() ** 5)
    width, height = rng.uniform(52, 60), rng.uniform(35, 41)
    leeway = 6 + (1.1 - scale) * 70
    x = 112 + (6 if flip else -6) + rng.uniform(-leeway, leeway)
    at = complex(x, rng.uniform(196, 208) - 58 * scale)

    canvas.place(at, scale, rng.uniform(-0.09, 0.09), flip)
    canvas.part("tail")
    tip = complex(-width - rng.uniform(12, 20), rng.uniform(-4, 20))
    canvas.fill(ribbon(curve(-width + 10 + 12j, -width - 10 + 26j, tip), 15, 5), skin, LINE)
    _legs(canvas, rng, skin)
    if feature:
        canvas.part(feature)
        (FEATURES | ODD_FEATURES)[feature](canvas, feature_rng)
    canvas.part("body", *([coat] if coat else []))
    body = oval(0, width, height)
    canvas.fill(body, blend(skin, ink, 0.18), LINE)
    with canvas.inside(body):
        canvas.fill(body + 3 - 7j, skin)
        if coat:
            (COATS | ODD_COATS)[coat](canvas, coat_rng, ink, complex(width, height))
    _head(canvas, rng, skin)
    if rng.random() < 0.15:
        _bush(canvas, rng)


def _legs(canvas: Canvas, rng: Generator, skin: Colour) -> None:
    canvas.part("legs")
    stride = rng.uniform(-6, 6)
    for x, far in ((-17, True), (34, True), (-32, False), (18, False)):
        foot = complex(x + (stride if far else -stride), 48 if far else 52)
        colour = blend(skin, DARK, 0.22 if far else 0.05)
        canvas.fill(ribbon([x + 15j, foot], 18, 15), colour, LINE)
        canvas.fill(oval(foot + 1 + 3j, 8.5, 5), blend(colour, WHITE, 0.55), 1.4)


def _head(canvas: Canvas, rng: Generator, skin: Colour) -> None:
    canvas.part("head")
    canvas.fill(oval(HEAD, rng.uniform(29, 32), rng.uniform(25, 28)), skin, LINE)
    face = HEAD + rng.uniform(1, 4)
    canvas.fill(oval(face + 12j, 14, 10), blend(skin, WHITE, 0.6))
    for side in (-1, 1):
        canvas.fill(oval(face + side * 19 + 9j, 5.5, 4), blend(skin, (255, 105, 135), 0.65))
    if rng.random() < 0.5:
        canvas.stroke(face + 8j + arc(0.08, 0.42, 8) * 7, DARK, 2)
    else:
        canvas.fill(face + 10j + arc(0, 0.5, 10) * 7, DARK)
        canvas.fill(oval(face + 14.5j, 3.6, 2.2), (255, 125, 140))
    canvas.part("head", "eyes")
    size, mood, gaze = rng.uniform(7, 8.8), rng.random(), complex(*rng.uniform(-1.4, 1.4, 2))
    for side in (-1, 1):
        eye = face + side * 12 - 5j
        if mood < 0.08 or (mood < 0.16 and side == 1):  # Laughing, or winking.
            canvas.stroke(eye + 3j + arc(0.55, 0.95, 8) * 6, DARK, 2.4)
        else:
            canvas.fill(oval(eye, size, size * 1.1), WHITE, 1)
            canvas.fill(oval(eye + gaze, size * 0.66, size * 0.74), DARK)
            canvas.fill(oval(eye + gaze - 1.8 - 2.2j, 2), WHITE)


def _bush(canvas: Canvas, rng: Generator) -> None:
    canvas.part("plants")
    leaves = hsv(rng.uniform(0.25, 0.42), 0.55, rng.uniform(0.55, 0.75))
    foot, radius = complex(rng.uniform(-45, -5), 62), rng.uniform(34, 46)
    puffs = foot - 14j + arc(0.5, 1, 6) * radius * 0.8
    for puff in puffs:
        canvas.fill(oval(puff, 15), leaves, LINE)
    canvas.fill([puffs[0] + 16j, *puffs, puffs[-1] + 16j], leaves)
    for puff in puffs:
        canvas.fill(oval(puff + complex(*rng.uniform(-6, 6, 2)), 3), (255, 170, 185))
