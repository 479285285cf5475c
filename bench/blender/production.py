"""Lit shots, with what vectors do not carry: shadows, reflections, glass, smoke and fur.

blender -b -P production.py -- OUT [NAME...] [--light-passes --width 1920 --seed 7 ...]
"""

import sys
from math import cos, pi, sin
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent))
from props import (
    daylight,
    denoise,
    figure,
    glass,
    ground,
    grow_fur,
    lamp,
    matte,
    see_through,
    shiny,
    smoke,
    smooth,
)
from stage import backdrop, camera, key, main, material, pivot, rng, shape


def shadow() -> None:
    """A still camera looks down at a runner and a ball, whose shadows race over a still floor."""
    camera((0, -9, 6.5), (pi / 2 - 0.66, 0, 0), lens=30)
    daylight((1.05, 0, -0.9))
    ground(matte("cells", 2.5))
    figure(lambda t: (-2.5 + 0.8 * t, -1, 0.7))
    smooth(shape("ball", 0.6, matte("checker", 3), lambda t: (1.5 - 0.6 * t, -3 + 0.3 * t, -0.6)))
    smooth(
        shape("ring", 1.2, matte("flat", 1), lambda t: (-6 + 0.5 * t, -6 + 0.7 * t, 5))
    )  # out of shot


def chase() -> None:
    """The camera keeps up with a polished car. The road streaks, and the car's shadow must not."""
    camera(lambda t: (1.1 * t, -9, 3), (pi / 2 - 0.38, 0, 0))
    daylight((0.85, 0, 2.5))
    ground(matte("noise", 3))
    car = pivot(lambda t: (1.1 * t, 0, -0.6))
    paint = shiny(matte("flat", 1), 0.3)
    smooth(shape("box", (3, 1.3, 0.65), paint, parent=car), 3)
    smooth(shape("box", (1.5, 1.1, 0.7), paint, (-0.3, 0, 0.6), parent=car), 3)
    for x, y in ((-1.5, -1), (1.5, -1), (-1.5, 1), (1.5, 1)):
        hub = pivot((x, y, -0.45), lambda t: (0, 0.5 * t, 0), car)
        shape("pole", (0.55, 0.55, 0.15), matte("checker", 3), turn=(pi / 2, 0, 0), parent=hub)
    for i in range(-5, 7):
        shape("pole", (0.15, 0.15, 1.2), matte("checker", 3), (2.1 * i, 6, -0.4))


def chrome() -> None:
    """Polished things spin on the spot, so their reflections stand still; another flies past."""
    camera((0, -10, 1), (pi / 2 - 0.1, 0, 0))
    daylight(softness=0.1, bounces=3)
    ground(material("checker", 0.7))
    backdrop("cells", 0.8)
    backdrop("cells", 0.3, y=-16)
    smooth(
        shape(
            "ball",
            1.7,
            shiny(matte("checker", 1.5), 0.7),
            (-2.6, 0, 0.2),
            lambda t: (0, 0, 0.45 * t),
        ),
        1,
    )
    smooth(
        shape(
            "pole",
            (1, 1, 1.5),
            shiny(matte("noise", 2), 0.85),
            (3.2, 1, 0),
            lambda t: (0, 0, -0.6 * t),
        )
    )
    smooth(shape("ball", 0.8, shiny(matte("flat", 1), 0.9), lambda t: (0.7, -2, 0.6 + 0.7 * t)), 1)


def wet() -> None:
    """A wet floor mirrors things that pass, while the camera slides."""
    camera(lambda t: (0.15 * t, -10, 1.2), (pi / 2 - 0.26, 0, 0))
    daylight(softness=0.3)
    ground(shiny(matte("cells", 2), 0.45, 0.04))
    backdrop("noise", 1.2)
    shape("head", 1.1, material("checker", 3, glow=2), lambda t: (-1.8 + 0.9 * t, 0, -0.4))
    shape(
        "box", 0.7, material("cells", 3, glow=2), lambda t: (2.4 - 0.6 * t, -1, -0.85), (0, 0, 0.5)
    )


def window() -> None:
    """Traffic behind a still shop window, which has the vectors, and a glass ball before it."""
    camera()
    daylight(bounces=5)
    backdrop("cells", 1.2)
    backdrop("checker", 0.35, y=-16)
    shape("head", 1.4, material("checker", 3), lambda t: (-1.4 + 0.9 * t, 3, 0.9))
    shape("box", (1.6, 0.5, 0.6), material("noise", 4), lambda t: (0.5 - 1.2 * t, 2, -1.5))
    shape("box", (2.7, 0.01, 2.2), shiny(glass(), 0.03), (-1.2, 0, 0))
    smooth(shape("ball", 0.9, glass(), lambda t: (3, -1, 0.2 + 0.6 * t)), 1)


def veil() -> None:
    """Half-transparent sheets and a still net curtain over things that move otherwise."""
    camera()
    backdrop("cells", 1.4)
    shape("head", 1.5, material("checker", 3), lambda t: (1.8 - 0.8 * t, 3, 0))
    shape("box", (1.5, 0.01, 4), see_through(material("noise", 6), 0.8), (2.6, 0, 0))
    shape(
        "box",
        (1.2, 0.01, 0.9),
        see_through(material("checker", 2), 0.65),
        lambda t: (-2.6 + 0.8 * t, 0, 1),
    )
    smooth(
        shape(
            "ball",
            1.1,
            see_through(material("noise", 3), 0.85),
            lambda t: (-1.8, -1, -1.2 + 0.6 * t),
        )
    )


def fur() -> None:
    """Furry things pass and turn in front of a detailed background."""
    camera()
    daylight(softness=0.2, bounces=1)
    backdrop("cells", 1.4)
    grow_fur(
        smooth(shape("ball", 1.2, matte("cells", 2), lambda t: (-2 + 0.7 * t, 0, 0.2 * t))),
        5000,
        0.7,
    )
    grow_fur(
        smooth(
            shape(
                "ball",
                0.9,
                matte("noise", 3),
                lambda t: (2.4, 0, -0.5 * t),
                lambda t: (0, 0.2 * t, 0),
            )
        ),
        1500,
        1.0,
    )


def focus() -> None:
    """Depth of field in the render: soft things cross in front of and behind a sharp one."""
    lens = camera().data.dof
    lens.use_dof, lens.focus_distance, lens.aperture_fstop = True, 10, 0.14
    backdrop("checker", 0.9)
    shape("head", 1.3, material("cells", 5), lambda t: (0.3 + 0.15 * t, 0, 0))
    shape("ring", 0.7, material("noise", 5), lambda t: (-1.1 + 0.55 * t, -5, 0.1), (1.3, 0, 0))
    for _ in range(10):
        x, z = rng.uniform(1, 7), rng.uniform(-3.5, 3.5)
        shape("ball", 0.1, material("flat", 1, glow=15), lambda t: (x, 6, z - 1.1 * t))


def wall() -> None:
    """Figures pass close to a wall and to each other, so their shadows lie partly behind them."""
    camera((0, -9.5, 0.9), lambda t: (pi / 2 - 0.05, 0, -0.03 * t))
    daylight((1.25, 0, 0.55), 0.015)
    ground(matte("noise", 2))
    shape("box", (60, 0.1, 40), matte("checker", 0.9), (0, 1.9, 0))
    figure(lambda t: (-1.2 + 0.35 * t, 0.4, 0.7), 0.35)
    figure(lambda t: (2.6 - 0.5 * t, -0.4, 0.7), 0.45, lambda: matte("noise", 4))


def flash() -> None:
    """A lamp fires on the middle frame alone, so the neighbours are lit quite otherwise."""
    camera(lambda t: (0.2 * t, -10, 1.5), (pi / 2 - 0.17, 0, 0))
    daylight().data.energy = 0.5
    ground(matte("checker", 1.2))
    shape("box", (60, 0.1, 40), matte("cells", 1.2), (0, 5, 0))
    figure(lambda t: (-1.5 + 0.9 * t, 0, 0.7))
    smooth(shape("head", 1, matte("noise", 3), lambda t: (2.5 - 0.7 * t, 1, 0)))
    key(lamp((0.3, -6, 2), (1, 0.6, 0.3)), "energy", lambda t: 4000 * (abs(t) < 0.6))


def mill() -> None:
    """Sails out of shot turn their shadow over a yard and some crates, under a drifting camera."""
    camera(lambda t: (0.12 * t, -8 + 0.08 * t, 6), (pi / 2 - 0.72, 0, 0), lens=32)
    daylight((0.35, 0.15, 0), 0.015)
    ground(matte("noise", 2.2))
    hub = pivot((0.8, -3.4, 9), lambda t: (0, 0, 0.16 * t))
    for a in (0, pi / 2, pi, 3 * pi / 2):
        at = (2.3 * cos(a), 2.3 * sin(a), 0)
        shape("box", (1.8, 0.35, 0.02), matte("flat", 1), at, (0, 0, a), hub)
    for i in range(5):
        place = (rng.uniform(-5, 5), rng.uniform(-2, 4), -1.2)
        shape("box", 0.45, matte("cells", 3), place, (0, 0, i))
    smooth(shape("head", 0.7, matte("checker", 3), lambda t: (-3 + 0.5 * t, -2 + 0.2 * t, -0.8)))


def showroom() -> None:
    """Denoised: a polished floor and a mirror show a turntable and a walker."""
    camera(lambda t: (-0.1 * t, -10, 1.6), lambda t: (pi / 2 - 0.22, 0, -0.008 * t))
    daylight((0.7, -0.3, 0.8), 0.12, bounces=3)
    denoise()
    ground(shiny(matte("checker", 0.9), 0.3, 0.07))
    shape("box", (60, 0.1, 40), matte("noise", 1), (0, 6, 0))
    shape("box", (2.2, 0.02, 1.9), shiny(matte("flat", 1), 0.9), (3, 3.5, 0.4), (0, 0, -0.45))
    table = pivot((-2.4, 0, -0.5), lambda t: (0, 0, 0.3 * t))
    smooth(shape("head", 1.2, shiny(matte("cells", 3), 0.35, 0.1), parent=table), 1)
    figure(lambda t: (1.2 + 0.45 * t, 0.5, 0.7), 0.5)


def fog() -> None:
    """A volume: smoke drifts across a still set, and over a ball that goes the other way."""
    camera((0, -10, 1), (pi / 2 - 0.1, 0, 0))
    daylight((0.8, 0.1, -0.4), 0.05, bounces=1)
    ground(matte("cells", 1.5))
    shape("box", (60, 0.1, 40), matte("checker", 0.7), (0, 5, 0))
    smooth(shape("ball", 0.9, matte("noise", 3), lambda t: (2.5 - 0.6 * t, 2, -0.6)))
    shape("box", (2.6, 0.3, 1.4), smoke(1.4), lambda t: (-0.8 + 0.55 * t, -1, 0.5 + 0.15 * t))


def street() -> None:
    """For a large frame: the camera pans with a van, past a runner and under a bird's shadow."""
    camera((0, -11, 4), lambda t: (pi / 2 - 0.42, 0, -0.05 * t))
    daylight((0.95, 0, -2.2), 0.02, bounces=0)
    ground(matte("cells", 1.8))
    van = pivot(lambda t: (0.5 + 0.62 * t, 2, -0.5))
    shape("box", (1.7, 0.7, 0.7), matte("checker", 1.5), parent=van)
    shape("box", (0.6, 0.65, 0.45), matte("noise", 3), (2.3, 0, -0.25), parent=van)
    figure(lambda t: (-3.2 - 0.3 * t, 0.5, 0.7), 0.4)
    smooth(shape("head", 0.8, matte("flat", 1), lambda t: (-6 - 0.5 * t, 3.5 + 0.3 * t, 5)))


def lantern() -> None:
    """A lamp swings among still posts, beside a glass case in which something rises."""
    camera((0, -9, 3.5), (pi / 2 - 0.42, 0, 0))
    daylight(bounces=4).data.energy = 0.2
    ground(matte("cells", 2))
    shape("box", (60, 0.1, 40), matte("noise", 1.2), (0, 4, 0))
    lamp(lambda t: (-1.5 + 2.2 * sin(0.3 * t), -2.5, 2.6), (1, 0.85, 0.6)).energy = 900
    for i in range(5):
        shape("pole", (0.2, 0.2, 1), matte("checker", 3), (1.3 * i - 4.6, 0.7 * (i % 2), -0.6))
    shape("box", (1.5, 0.01, 1.6), shiny(glass(), 0.05), (2.9, -1.5, 0))
    shape("head", 0.8, material("cells", 4), lambda t: (3.2, 0.5, -0.4 + 0.45 * t))


TUNING = (shadow, chase, chrome, wet, window, veil, fur, focus, wall, flash)
HELD_OUT = (mill, showroom, fog, street, lantern)

if __name__ == "__main__":
    main({shot.__name__: shot for shot in TUNING + HELD_OUT})
