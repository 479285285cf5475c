"""The time that vectors cost when they are not Blender's two."""

import numpy as np
import speed
import synthetic
from harness import Harness, frame, table
from images import Channels, Pixels, read
from synthetic import DEPTH, LAYER


def with_lone_vector(channels: Channels, u: Pixels, v: Pixels) -> Channels:
    """Under names that tell nothing of the renderer."""
    beauty = {c: channels[f"{LAYER}Combined.{c}"] for c in "RGBA"}
    return beauty | {"Z": channels[DEPTH], "motion.u": u, "motion.v": v}


def forward(channels: Channels, _: int) -> Channels:
    u, v = (-channels[f"{LAYER}Vector.{c}"] for c in "ZW")
    return with_lone_vector(channels, u, v)


def backward_normalized(channels: Channels, _: int) -> Channels:
    height, width = channels[DEPTH].shape
    u, v = (channels[f"{LAYER}Vector.{c}"] for c in "XY")
    return with_lone_vector(channels, u / np.float32(width), v / np.float32(-height))


def unchanged(channels: Channels, _: int) -> Channels:
    """In one part like the others, whichever way Blender has saved it."""
    return channels


def bare_sky(channels: Channels, _: int) -> Channels:
    """Without the vectors that some versions of Cycles give the sky."""
    is_set = (channels[DEPTH] < 1e9).astype(np.float32)
    return channels | {name: plane * is_set for name, plane in channels.items() if "Vector" in name}


def cost(harness: Harness) -> None:
    recipes = (unchanged, forward, backward_normalized)
    rows = []
    for shot in speed.SHOTS:
        source = speed.sequence(harness, shot)
        short = [synthetic.made(one, source, speed.FRAMES, one is unchanged) for one in recipes]
        order = [1 + n % speed.FRAMES for n in range(60)]
        long = [synthetic.linked(folder, order) for folder in short]
        # The encoding is measured on the first frames, which the last call does not share.
        calls = {
            f"{speed.FRAMES} frames": (short, ""),
            "frame 3": (short, "--frames 3"),
            "frame 52 of 60": (long, "--frames 52"),
        }
        for call, (folders, options) in calls.items():
            two, *lone = harness.timed(*(harness.blur(folder, options) for folder in folders))
            ratios = (f"{one.seconds / two.seconds:.2f}x" for one in lone)
            rows.append([shot, call, f"{two.seconds:.3f}", *ratios])
    header = ["Shot", "Call", "Seconds with two", "Forward, in pixels", "Backward, normalized"]
    table("One vector of unknown encoding against Blender's two, at 1080p", header, rows)

    pan = speed.sequence(harness, "skypan")
    if not any(np.any(plane[0]) for name, plane in read(frame(pan, 2)).items() if "Vector" in name):
        print("\nThe sky is left out: this Blender gives it no vectors to compare with.")
        return
    folders = [synthetic.made(recipe, pan, speed.FRAMES) for recipe in (bare_sky, unchanged)]
    # Where Cycles' vectors miss the sky's motion, light motion would spend time on mending that.
    timings = harness.timed(*(harness.blur(folder, "--light-motion off") for folder in folders))
    row = speed.ratio_row("`skypan` without / with, both with `--light-motion off`", *timings)
    table("A sky without vectors", speed.RATIO_HEADER, [row])
