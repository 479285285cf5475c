"""The test shots: blender -b -P shots.py -- OUT [NAME...] [--width 1920 --seed 7 ...]"""

import sys
from math import cos, pi, sin
from pathlib import Path

import bpy

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent))
from stage import animate, backdrop, camera, main, material, pivot, rng, shape, sky, sun


def cross() -> None:
    """Objects pass each other and a still pillar, over a detailed still background."""
    camera()
    backdrop()
    shape("head", 1.3, material("checker", 3), lambda t: (-1.6 + 0.9 * t, 0, 0.6), (0, 0, 0.3))
    shape("ball", 1.0, material("noise", 4), lambda t: (-0.3, 2, 0.2 - 0.9 * t))
    shape(
        "ring",
        1.0,
        material("cells", 4),
        lambda t: (2.4 - 0.5 * t, -1, -0.8 + 0.5 * t),
        (1.2, 0, 0),
    )
    shape("pole", (0.18, 0.18, 6), material("checker", 5), (-1.5, -3, 0))


def truck() -> None:
    """The camera slides sideways past poles at many depths."""
    camera(lambda t: (0.45 * t, -10, 0))
    backdrop("noise", 1.2, y=14)
    shape("box", (60, 30, 0.1), material("checker", 0.8), (0, 0, -2.2))
    for i in range(22):
        kind = rng.choice(("checker", "cells", "noise"))
        shape("pole", (0.22, 0.22, 5), material(kind, 4), (rng.uniform(-6, 9), -6 + 0.8 * i, 1))


def follow() -> None:
    """The camera holds a subject still while the background streaks."""
    camera(lambda t: (1.8 * t, -10, 0))
    backdrop("cells", 1.2)
    shape("head", 1.7, material("checker", 4), lambda t: (1.8 * t, 0, 0), (0, 0, -0.4))
    shape("ring", 1.0, material("noise", 6), lambda t: (3.3 + 1.8 * t, 0, -1), (pi / 2, 0, 0))


def dolly() -> None:
    """The camera flies down a corridor: radial motion, and picture that leaves the frame."""
    camera(lambda t: (0, -10 + 0.9 * t, 0), lens=24)
    backdrop("noise", 1, y=30)
    for side in (-1, 1):
        shape("box", (0.1, 40, 5), material("cells", 1.5), (3.5 * side, 0, 0))
        shape("box", (5, 40, 0.1), material("checker", 1), (0, 0, 2.2 * side))
    for i in range(12):
        at = (rng.choice((-1, 1)) * rng.uniform(1, 2.8), -6 + 2 * i, rng.uniform(-1.6, 1.6))
        shape("box", 0.35, material("noise", 5), at, (0.3 * i, 0.5 * i, 0))


def spin() -> None:
    """A propeller and a wheel turn 40 and 30 degrees a frame: curved paths."""
    camera()
    backdrop("noise", 1.5)
    hub = pivot((-2.3, 0, 0), lambda t: (0, 0.7 * t, 0))
    paint = material("checker", 2.5)
    for a in (0, 2 * pi / 3, 4 * pi / 3):
        shape(
            "box", (1.15, 0.03, 0.2), paint, (1.2 * cos(a), 0.1 * a, 1.2 * sin(a)), (0, -a, 0), hub
        )
    wheel = pivot((2.5, 0, 0), lambda t: (0, -0.52 * t, 0))
    shape("pole", (1.9, 1.9, 0.1), material("cells", 3), turn=(pi / 2, 0, 0), parent=wheel)


def fast() -> None:
    """Streaks of 13% to 16% of the frame's width, one of them on an arc."""
    camera()
    backdrop("checker", 0.9)
    shape(
        "ball",
        0.7,
        material("cells", 3),
        lambda t: (-1.5 + 3.2 * t, 0, 1.1 + 0.5 * t - 0.5 * t * t),
    )
    shape("head", 0.9, material("noise", 3), lambda t: (1.5 - 2.6 * t, 0, -1.3))


def cutout() -> None:
    """Tumbling objects on a transparent background, as rendered for compositing."""
    camera()
    bpy.context.scene.render.film_transparent = True
    shape(
        "head",
        1.5,
        material("cells", 3),
        lambda t: (-2 + 0.8 * t, 0, 0.25 * t),
        lambda t: (0.1 * t, 0, 0.25 * t),
    )
    shape(
        "ring",
        1.2,
        material("checker", 3),
        lambda t: (2 - 0.3 * t, 1, 0.7 * t),
        lambda t: (1 + 0.3 * t, 0.2 * t, 0),
    )


def sparks() -> None:
    """Tiny, very bright particles and thin wires, each with its own velocity."""
    camera()
    shape("box", (60, 0.1, 40), material("noise", 1, glow=0.15), (0, 8, 0))
    for _ in range(70):
        x, y, z, u, w = (rng.uniform(-r, r) for r in (4.5, 2, 2.5, 0.9, 0.9))
        shape(
            "ball",
            rng.uniform(0.02, 0.06),
            material("flat", 1, glow=12),
            lambda t: (x + u * t, y, z + w * t - 0.08 * t * t),
        )
    for i in range(3):
        shape(
            "pole",
            (0.015, 0.015, 6),
            material("flat", 1),
            lambda t: (3 * i - 3 + 0.5 * t, -3, 0),
            (0, 0.3 * i, 0),
        )


def lit() -> None:
    """Sunlight, moving shadows and highlights under a panning camera: what vectors do not carry."""
    camera((0, -10, 1.5), lambda t: (pi / 2 - 0.17, 0, 0.025 * t))
    sun()
    backdrop("noise", 0.8, lit=True)
    shape("box", (60, 30, 0.1), material("cells", 1.5, lit=True), (0, 0, -1.6))
    shape(
        "head",
        1.2,
        material("noise", 3, lit=True),
        lambda t: (-1.8 + 0.5 * t, 0, 0),
        lambda t: (0, 0, 0.2 * t),
    )
    shape(
        "ball",
        0.9,
        material("checker", 2, lit=True),
        lambda t: (2.2 - 0.7 * t, -1.5, -0.6),
        lambda t: (0, -0.5 * t, 0),
    )


def orbit() -> None:
    """The camera circles a group: near and far move opposite ways, and surfaces turn away."""
    camera((0, -9, 2), (pi / 2 - 0.2, 0, 0)).parent = pivot(turn=lambda t: (0, 0, 0.07 * t))
    backdrop("cells", 0.9, y=12)
    shape("box", (40, 40, 0.1), material("noise", 1.5), (0, 0, -1.5))
    shape("head", 1.2, material("checker", 3), (0, 0, 0))
    for i in range(9):
        at = (4 * cos(0.7 * i), 4 * sin(0.7 * i), -0.8)
        shape(("box", "ball", "ring")[i % 3], 0.6, material("cells", 3), at, (0.4 * i, 0, i))


def fence() -> None:
    """A subject passes behind still slats, and another in front of them."""
    camera()
    backdrop("noise", 2)
    paint = material("noise", 5)
    for i in range(17):
        shape("box", (0.09, 0.03, 4), paint, (0.5 * i - 4, -2, 0), (0, 0.1, 0))
    shape("head", 1.6, material("cells", 3), lambda t: (-1.5 + 1.1 * t, 1, 0.6))
    shape("ball", 0.6, material("checker", 3), lambda t: (1.5 - 0.4 * t, -4, -0.6 + 0.3 * t))


def roll() -> None:
    """The camera rolls and shakes while a box flies at it."""
    camera(lambda t: (0.2 * sin(t), -10, 0.15 * cos(1.2 * t)), lambda t: (pi / 2, 0.09 * t, 0))
    backdrop("checker", 0.7)
    shape("box", 0.8, material("cells", 2), lambda t: (1.5, -2 - 0.8 * t, 0.3), (0.5, 0.3, 0.7))
    shape("ring", 1.3, material("noise", 4), (-2.5, 1, -0.5), (1.1, 0.3, 0))


def swarm() -> None:
    """Sixty tumbling pieces overlap, each with a velocity of its own."""
    camera(lambda t: (0.05 * t, -10, 0))
    backdrop("noise", 1)
    for i in range(60):
        x, y, z, u, v, w = (rng.uniform(-r, r) for r in (4.5, 3, 2.5, 0.6, 0.3, 0.6))
        paint = material(rng.choice(("checker", "cells", "noise")), 4)
        shape(
            ("box", "ring", "ball")[i % 3],
            rng.uniform(0.15, 0.45),
            paint,
            lambda t: (x + u * t, y + v * t, z + w * t),
            lambda t: (x + w * t / 2, u * t / 2, y),
        )


def limbs() -> None:
    """A jointed arm swings in sunlight, beside a ball that squashes."""
    camera((0, -10, 1), (pi / 2 - 0.1, 0, 0))
    sun()
    backdrop("cells", 0.8, lit=True)
    shape("box", (60, 30, 0.1), material("noise", 1.5, lit=True), (0, 0, -2.4))
    joint = pivot((-2.5, 0, -1.5), lambda t: (0, -0.9 + 0.25 * sin(0.6 * t), 0.1 * t))
    for _ in range(3):
        paint = material("checker", 3, lit=True)
        shape("box", (0.7, 0.2, 0.2), paint, (0.7, 0, 0), parent=joint)
        joint = pivot((1.45, 0, 0), lambda t: (0, 0.3 + 0.3 * sin(0.7 * t), 0), joint)
    ball = shape("ball", 1, material("noise", 3, lit=True), lambda t: (2.8, 0, 0.8 * sin(0.7 * t)))
    animate(ball, size=lambda t: (1 + 0.2 * sin(t), 1, 1 - 0.2 * sin(t)))


def defocus() -> None:
    """Depth of field spreads edges, and their blended vectors, over several pixels."""
    lens = camera(lambda t: (0.1 * t, -10, 0)).data.dof
    lens.use_dof, lens.focus_distance, lens.aperture_fstop = True, 10, 0.2
    backdrop("cells", 1.2)
    shape("head", 1.4, material("checker", 3), lambda t: (-1.8 + 0.7 * t, 0, 0.3))
    shape("ball", 0.6, material("noise", 4), lambda t: (1.2 - 0.4 * t, -4, 0.3 * t))


def grass() -> None:
    """The camera slides past blades a pixel or two wide, which sway."""
    camera(lambda t: (0.15 * t, -10, 0))
    backdrop("noise", 1)
    paints = [material("flat", 1) for _ in range(6)]
    for i in range(240):
        x, y, lean = (rng.uniform(-r, r) for r in (5, 3, 0.4))
        size = (0.012, 0.012, rng.uniform(1.5, 3.5))
        shape(
            "pole", size, paints[i % 6], (x, y, -3), lambda t: (0, lean + 0.1 * sin(0.6 * t + x), 0)
        )


def outdoors(pan: float) -> None:
    camera((0, -10, 0.5), lambda t: (pi / 2 + 0.08 + 0.2 * pan * t, 0, pan * t))
    sky("cells", 14)
    shape("box", (30, 12, 0.1), material("noise", 1.5), (0, 0, -1.5))
    shape("head", 1.2, material("checker", 3), lambda t: (-1 + 0.6 * t, 0, 1))
    shape("pole", (0.2, 0.2, 3), material("cells", 4), (2.5, 1, 0))


def skypan() -> None:
    """The camera pans across a textured world, which has no vectors."""
    outdoors(0.05)


def skystill() -> None:
    """The same world under a still camera."""
    outdoors(0)


TUNING = (cross, truck, follow, dolly, spin, fast, cutout, sparks, lit)
HELD_OUT = (orbit, fence, roll, swarm, limbs, defocus, grass, skypan, skystill)

if __name__ == "__main__":
    main({shot.__name__: shot for shot in TUNING + HELD_OUT})
