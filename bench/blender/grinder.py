"""The shot on the manual's wedge sheet.

blender -b -P grinder.py -- OUT --width 1280 --samples 48 --truth-samples 0
moblur wedge OUT/grinder/sharp.0002.exr --bloom-threshold 1.5 --mark-lost --panel-width 720
    -o docs/images/wedge.jpg
"""

import sys
from functools import partial
from math import cos, pi, sin
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
from stage import Block, Triple, camera, main, material, pivot, rng, shape, sun

HUB = (-2.7, 0, 0.55)
CONTACT = (-2.45, -0.3, -1.25)


def paint(colour: Triple, glow: float = 0, grain: float = 0) -> Block:
    """One colour, which is lit unless it glows, and mottled at the scale of `grain`."""
    result = material("noise" if grain else "flat", grain, glow, lit=not glow)
    for node in result.node_tree.nodes:
        if node.type == "RGB":
            node.outputs[0].default_value = (*colour, 1)
        if node.type == "VALTORGB":
            for stop, shade in zip(node.color_ramp.elements, (0.55, 1), strict=True):
                stop.color = (*(shade * part for part in colour), 1)
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Specular"].default_value = 0.1
    return result


def flight(velocity: Triple, age: float, t: float) -> Triple:
    x, y, z = (start + speed * (age + t) for start, speed in zip(CONTACT, velocity, strict=True))
    return (x, y, z - 0.022 * (age + t) ** 2)


def grinder() -> None:
    """A wheel turns 22 degrees a frame and throws sparks, which cool as they fly."""
    camera()
    sun()
    shape("box", (60, 0.1, 40), paint((0.008, 0.014, 0.028), glow=1, grain=0.25), (0, 8, 0))
    shape("box", (3.2, 0.45, 0.16), paint((0.16, 0.18, 0.22), grain=3), (-4.9, 0, -1.42))
    shape("box", (1.1, 0.4, 1), paint((0.03, 0.06, 0.1), grain=2), (-3.9, 0, -2.58))
    wheel = pivot(HUB, lambda t: (0, -0.38 * t, 0))
    flat = (pi / 2, 0, 0)
    shape("pole", (1.8, 1.8, 0.12), paint((0.2, 0.2, 0.22), grain=7), turn=flat, parent=wheel)
    shape("pole", (1.05, 1.05, 0.14), paint((0.02, 0.13, 0.26)), turn=flat, parent=wheel)
    shape("pole", (0.3, 0.3, 0.26), paint((0.35, 0.35, 0.36)), turn=flat, parent=wheel)
    for i in range(6):
        a = i * pi / 3
        at = (0.7 * cos(a), 0, 0.7 * sin(a))
        shape("box", (0.24, 0.15, 0.06), paint((0.5, 0.48, 0.4)), at, (0, -a, 0), wheel)
    for _ in range(110):
        age, speed, angle = rng.uniform(0.6, 10), rng.uniform(0.3, 0.85), rng.uniform(0.12, 0.85)
        velocity = (speed * cos(angle), rng.uniform(-0.08, 0), speed * sin(angle))
        ember = paint((1, 0.42 - 0.022 * age, 0.07), glow=rng.uniform(28, 70) - 1.2 * age)
        shape("ball", rng.uniform(0.014, 0.03), ember, partial(flight, velocity, age))


if __name__ == "__main__":
    main({"grinder": grinder})
