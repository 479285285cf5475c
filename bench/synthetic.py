"""Inputs made from a render by arithmetic: the still, the wide and the worst cases."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import frame
from images import Channels, Pixels, read, write_render

LAYER = "ViewLayer."
DEPTH = LAYER + "Depth.Z"
Recipe = Callable[[Channels, int], Channels]  # of a frame and its number


def with_velocity(channels: Channels, x: Pixels, y: Pixels) -> Channels:
    """Steady motion, with y down, in Cycles' encoding."""
    vectors = zip("XYZW", (-x, y, -x, y), strict=True)
    return channels | {f"{LAYER}Vector.{name}": plane for name, plane in vectors}


def enlarged(channels: Channels, factor: int) -> Channels:
    scales = {name: np.float32(factor if "Vector" in name else 1) for name in channels}
    return {
        name: (plane * scales[name]).repeat(factor, 0).repeat(factor, 1)
        for name, plane in channels.items()
    }


def still(channels: Channels, _: int) -> Channels:
    zero = np.zeros_like(channels[DEPTH])
    return with_velocity(channels, zero, zero)


def thumbnail(channels: Channels, _: int) -> Channels:
    return {name: plane[600:664, 900:964] for name, plane in channels.items()}


def wide(channels: Channels, _: int) -> Channels:
    """Twice the size, with 100 half channels."""
    light = {
        f"{LAYER}Light{n}.{c}": channels[f"{LAYER}Combined.{c}"] / np.float32(32)
        for n in range(32)
        for c in "RGB"
    }
    return enlarged(channels | light, 2)


def twelve_times(channels: Channels, _: int) -> Channels:
    """Makes 8K of a shot that is 640 wide."""
    return enlarged(channels, 12)


def random_vectors(channels: Channels, number: int) -> Channels:
    shape = (2, *channels[DEPTH].shape)
    x, y = np.random.default_rng(number).uniform(-100, 100, shape).astype(np.float32)
    return with_velocity(channels, x, y)


def hair(channels: Channels, number: int) -> Channels:
    """Slanted strands a pixel wide, each with its own depth and the parallax that goes with it."""
    y, x = np.indices(channels[DEPTH].shape)
    depths = np.random.default_rng(0).uniform(4, 24, 4096).astype(np.float32)
    depth = depths[(x + y // 3 + 36 * number) % len(depths)]
    return with_velocity(channels | {DEPTH: depth}, -864 / depth, 100 / depth)


def particles(channels: Channels, number: int) -> Channels:
    """Five thousand bright specks over the render, each on its own course."""
    channels = {name: plane.copy() for name, plane in channels.items()}
    height, width = channels[DEPTH].shape
    low, high = (0, 0, -100, -100, 1), (width, height, 100, 100, 3)
    for x, y, u, v, depth in np.random.default_rng(0).uniform(low, high, (5000, 5)):
        left, top = round(x + u * number) % width, round(y + v * number) % height
        values = {"Depth.Z": depth, "Vector.X": -u, "Vector.Y": v, "Vector.Z": -u, "Vector.W": v}
        for name, value in (values | {f"Combined.{c}": 8 for c in "RGB"}).items():
            channels[LAYER + name][top : top + 4, left : left + 4] = value
    return channels


def with_cryptomatte(channels: Channels, _: int) -> Channels:
    """Six ranks, of which the first tells some thirty slices of depth apart."""
    slices = np.clip(np.round(8 * np.log(channels[DEPTH])), 1, 40).astype(np.float32)
    ranks = [f"{LAYER}CryptoObject{n:02}.{c}" for n in range(3) for c in "rgba"]
    filled = {ranks[0]: slices, ranks[1]: np.ones_like(slices)}
    return channels | dict.fromkeys(ranks, np.zeros_like(slices)) | filled


def one_file_a_pass(source: Path, count: int) -> Path:
    """As Blender's File Output node saves them."""
    folder = source.with_name(f"{source.name}-passes")
    for number in range(1, count + 1) if not folder.exists() else ():
        passes: dict[str, Channels] = {}
        for name, plane in read(frame(source, number)).items():
            _, layer, channel = name.split(".")
            passes.setdefault(layer, {})[channel] = plane
        for layer, channels in passes.items():
            write_render(folder / f"{layer}.{number:04}.exr", channels)
    return folder


def made(recipe: Recipe, source: Path, count: int, as_blenders: bool = True) -> Path:
    """A folder beside the source's. Frames that are there already are kept."""
    folder = source.with_name(f"{source.name}-{recipe.__name__}")
    for number in range(1, count + 1):
        if not frame(folder, number).exists():
            channels = recipe(read(frame(source, number)), number)
            write_render(frame(folder, number), channels, as_blenders)
    return folder


def linked(source: Path, order: list[int]) -> Path:
    """A sequence of links to the source's frames."""
    folder = source.with_name(f"{source.name}-{len(order)}")
    folder.mkdir(exist_ok=True)
    for number, target in enumerate(order, 1):
        if not frame(folder, number).exists():
            frame(folder, number).symlink_to(frame(source, target).resolve())
    return folder
