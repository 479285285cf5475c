"""Building blocks for test shots, run inside Blender.

A shot is a function that fills an empty scene. `main` renders it twice with Cycles: sharp frames
with depth and vector passes, and frames with path-traced motion blur as the truth.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

Triple = tuple[float, float, float]
Track = Triple | Callable[[float], Triple] | None  # a constant, or a function of t
Block = Any  # bpy has no type stubs

MIDDLE = 2  # tracks get t = frame - MIDDLE
LAST_FRAME = 12
rng = random.Random()


def texture(tree: Block, kind: str, scale: float, space: str) -> Block:
    """The output socket of a two-colour procedural texture."""
    nodes, link = tree.nodes, tree.links.new
    bright = [rng.uniform(0.25, 0.95) for _ in range(3)] + [1]
    dark = [rng.uniform(0.01, 0.2) for _ in range(3)] + [1]
    if kind == "flat":
        flat = nodes.new("ShaderNodeRGB").outputs[0]
        flat.default_value = bright
        return flat
    types = {"checker": "Checker", "cells": "Voronoi", "noise": "Noise"}
    pattern = nodes.new("ShaderNodeTex" + types[kind])
    pattern.inputs["Scale"].default_value = scale
    offset = nodes.new("ShaderNodeMapping")  # keeps faces off the checker's cell boundaries
    offset.inputs["Location"].default_value = (0.0137, 0.0291, 0.0173)
    link(nodes.new("ShaderNodeTexCoord").outputs[space], offset.inputs["Vector"])
    link(offset.outputs[0], pattern.inputs["Vector"])
    ramp = nodes.new("ShaderNodeValToRGB")
    for stop, colour, position in zip(
        ramp.color_ramp.elements, (dark, bright), (0.35, 0.65), strict=True
    ):
        stop.color, stop.position = colour, position
    link(pattern.outputs["Color" if kind == "cells" else "Fac"], ramp.inputs[0])
    return ramp.outputs[0]


def material(kind: str, scale: float, glow: float = 1.0, lit: bool = False) -> Block:
    """A texture in object space. Unlit materials emit, so they render without noise."""
    result = bpy.data.materials.new(kind)
    result.use_nodes = True
    if bpy.app.version < (3, 5):
        result.cycles.sample_as_light = False
    else:
        result.cycles.emission_sampling = "NONE"
    tree = result.node_tree
    surface = tree.nodes["Principled BSDF"] if lit else tree.nodes.new("ShaderNodeEmission")
    tree.links.new(surface.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    if lit:
        surface.inputs["Roughness"].default_value = 0.45
    else:
        surface.inputs["Strength"].default_value = glow
    tree.links.new(texture(tree, kind, scale, "Object"), surface.inputs[0])
    return result


def sky(kind: str, scale: float) -> None:
    """A textured world, for which Cycles writes no vectors."""
    world = bpy.context.scene.world = bpy.data.worlds.new("sky")
    world.use_nodes = True
    world.cycles.sampling_method = "NONE"
    tree = world.node_tree
    tree.links.new(texture(tree, kind, scale, "Generated"), tree.nodes["Background"].inputs[0])


def key(owner: Block, path: str, track: Callable[[float], Any]) -> None:
    """Keys any property eight times a frame."""
    for step in range(-24, 8 * LAST_FRAME + 1):
        setattr(owner, path, track(step / 8))
        owner.keyframe_insert(path, frame=MIDDLE + step / 8)


def animate(obj: Block, at: Track = None, turn: Track = None, size: Track = None) -> Block:
    """Sets or keys location, rotation and scale."""
    for path, track in (("location", at), ("rotation_euler", turn), ("scale", size)):
        if callable(track):
            key(obj, path, track)
        elif track is not None:
            setattr(obj, path, track)
    obj.cycles.motion_steps = 4
    return obj


def shape(
    kind: str,
    size: float | Triple,
    paint: Block,
    at: Track = (0, 0, 0),
    turn: Track = None,
    parent: Block = None,
) -> Block:
    meshes = {"box": "cube", "ball": "uv_sphere", "ring": "torus", "pole": "cylinder"}
    getattr(bpy.ops.mesh, f"primitive_{(meshes | {'head': 'monkey'})[kind]}_add")()
    obj = bpy.context.object
    obj.scale = size if isinstance(size, tuple) else (size,) * 3
    bpy.ops.object.transform_apply(scale=True)
    obj.data.materials.append(paint)
    obj.parent = parent
    return animate(obj, at, turn)


def pivot(at: Track = (0, 0, 0), turn: Track = None, parent: Block = None) -> Block:
    bpy.ops.object.empty_add()
    bpy.context.object.parent = parent
    return animate(bpy.context.object, at, turn)


def camera(at: Track = (0, -10, 0), turn: Track = (math.pi / 2, 0, 0), lens: float = 36) -> Block:
    """By default it looks along +y, and one unit at y = 0 spans a tenth of the frame's width."""
    bpy.ops.object.camera_add()
    bpy.context.scene.camera = bpy.context.object
    bpy.context.object.data.lens = lens
    bpy.context.object.data.clip_end = 1000
    return animate(bpy.context.object, at, turn)


def backdrop(kind: str = "cells", scale: float = 1.6, y: float = 8, lit: bool = False) -> Block:
    return shape("box", (60, 0.1, 40), material(kind, scale, lit=lit), (0, y, 0))


def sun() -> None:
    bpy.ops.object.light_add(type="SUN", rotation=(0.9, 0.2, -0.6))
    bpy.context.object.data.energy = 3.5
    bpy.context.object.data.angle = 0.08
    bpy.context.scene.cycles.max_bounces = 1


def render(path: Path, frame: int, samples: int) -> None:
    """Keeps a frame that is on disk already, so that an interrupted run resumes."""
    if path.exists():
        return
    scene = bpy.context.scene
    scene.frame_set(frame)
    scene.cycles.samples = samples
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def add_light_passes(layer: Block) -> None:
    for lobe in ("diffuse", "glossy", "transmission"):
        for part in ("direct", "indirect", "color"):
            setattr(layer, f"use_pass_{lobe}_{part}", True)
    layer.use_pass_emit = layer.use_pass_environment = True


def save_as_exr(image: Block, multilayer: bool) -> None:
    if bpy.app.version >= (5, 0):
        image.media_type = "MULTI_LAYER_IMAGE" if multilayer else "IMAGE"
    image.file_format = "OPEN_EXR_MULTILAYER" if multilayer else "OPEN_EXR"
    image.color_mode, image.color_depth, image.exr_codec = "RGBA", "16", "ZIP"


def parse_arguments(names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="blender -b -P shots.py --")
    add = parser.add_argument
    add("out", type=Path)
    add("names", nargs="*", default=names)
    add("--width", type=int, default=640)
    add("--height", type=int, help="by default 9/16 of the width")
    add("--frames", type=int, default=3, choices=range(1, LAST_FRAME + 1), help="sharp frames")
    add("--samples", type=int, default=64)
    add("--truth-samples", type=int, default=512, help="0 renders no truth")
    add("--truth-frames", type=int, nargs="+", default=[MIDDLE])
    add("--truth-angles", type=int, nargs="+", default=[180])
    add("--seed", type=int, default=0, help="varies colours and layout")
    add("--light-passes", action="store_true", help="diffuse, glossy and so on, in the truth too")
    add("--own-blur", action="store_true", help="also renders own.exr: the truth at --samples")
    return parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])


def truth_name(frame: int, angle: int) -> str:
    return "truth.exr" if (frame, angle) == (MIDDLE, 180) else f"truth{angle}.{frame:04}.exr"


def main(shots: dict[str, Callable[[], None]]) -> None:
    args = parse_arguments(list(shots))
    for name in args.names:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        rng.seed(f"{name}{args.seed}")
        scene = bpy.context.scene
        scene.render.engine = "CYCLES"
        scene.render.resolution_x = args.width
        scene.render.resolution_y = args.height or args.width * 9 // 16
        scene.render.use_stamp_filename = False
        scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
        scene.cycles.max_bounces = 0
        shots[name]()
        layer, image = scene.view_layers[0], scene.render.image_settings
        layer.use_pass_z = layer.use_pass_vector = True
        if args.light_passes:
            add_light_passes(layer)
        save_as_exr(image, multilayer=True)
        folder = args.out.resolve() / name
        for frame in range(1, args.frames + 1):
            render(folder / f"sharp.{frame:04}.exr", frame, args.samples)

        layer.use_pass_z = layer.use_pass_vector = False
        save_as_exr(image, multilayer=args.light_passes)
        scene.render.use_motion_blur = True  # centred on the frame by default
        if args.own_blur:
            scene.render.motion_blur_shutter = 0.5
            render(folder / "own.exr", MIDDLE, args.samples)
        if scene.cycles.use_animated_seed:
            scene.cycles.seed += 1  # so that the truth shares no noise with what it judges
        scene.cycles.use_denoising = False
        for angle in args.truth_angles if args.truth_samples else ():
            scene.render.motion_blur_shutter = angle / 360
            for frame in args.truth_frames:
                render(folder / truth_name(frame, angle), frame, args.truth_samples)
