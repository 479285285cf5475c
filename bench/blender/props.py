"""Lights, materials and set pieces for shots that look like production work."""

from collections.abc import Callable
from math import pi, sin

import bpy
from stage import Block, Track, Triple, animate, material, pivot, shape


def daylight(turn: Triple = (0.9, 0.2, -0.6), softness: float = 0.02, bounces: int = 2) -> Block:
    """A sun and a sky. Noise changes from frame to frame, as in a production render."""
    scene = bpy.context.scene
    bpy.ops.object.light_add(type="SUN", rotation=turn)
    bpy.context.object.data.energy, bpy.context.object.data.angle = 3.5, softness
    scene.world = bpy.data.worlds.new("sky")
    scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (0.16, 0.2, 0.28, 1)
    scene.world.cycles.sampling_method = "NONE"
    cycles = scene.cycles
    cycles.max_bounces, cycles.diffuse_bounces, cycles.use_animated_seed = bounces, 0, True
    cycles.caustics_reflective = cycles.caustics_refractive = False
    return bpy.context.object


def lamp(at: Track, colour: Triple) -> Block:
    """Returns the light itself, whose energy is yet to be set."""
    bpy.ops.object.light_add(type="POINT")
    light = animate(bpy.context.object, at).data
    light.color = colour
    return light


def denoise() -> None:
    """Denoises the sharp frames. Debian builds Blender without the means to."""
    import _cycles

    if _cycles.with_openimagedenoise:
        bpy.context.scene.cycles.use_denoising = True
    else:
        print("This Blender has no denoiser: the frames keep their noise.")


def finish(paint: Block, shader: str, share: float, **inputs: float) -> Block:
    """Mixes a share of another shader node into a material."""
    nodes, link = paint.node_tree.nodes, paint.node_tree.links.new
    output = nodes["Material Output"].inputs["Surface"]
    other, mix = nodes.new(shader), nodes.new("ShaderNodeMixShader")
    for name, value in inputs.items():
        other.inputs[name].default_value = value
    mix.inputs[0].default_value = share
    link(output.links[0].from_socket, mix.inputs[1])
    link(other.outputs[0], mix.inputs[2])
    link(mix.outputs[0], output)
    return paint


def matte(kind: str, scale: float) -> Block:
    """Purely diffuse, and lighter than `material`, so that shadows show."""
    paint = material(kind, scale)
    nodes, link = paint.node_tree.nodes, paint.node_tree.links.new
    colour = nodes["Emission"].inputs[0].links[0]
    if kind != "flat":
        dark, bright = colour.from_node.color_ramp.elements
        dark.color = [0.3 * b + 0.7 * d for d, b in zip(dark.color, bright.color, strict=True)]
    diffuse = nodes.new("ShaderNodeBsdfDiffuse")
    link(colour.from_socket, diffuse.inputs[0])
    link(diffuse.outputs[0], nodes["Material Output"].inputs["Surface"])
    return paint


def shiny(paint: Block, share: float, roughness: float = 0.0) -> Block:
    shader = "ShaderNodeBsdfAnisotropic" if bpy.app.version >= (4, 0) else "ShaderNodeBsdfGlossy"
    return finish(paint, shader, share, Roughness=roughness)


def see_through(paint: Block, share: float) -> Block:
    return finish(paint, "ShaderNodeBsdfTransparent", share)


def glass() -> Block:
    return finish(matte("flat", 1), "ShaderNodeBsdfGlass", 1.0, Roughness=0.0, IOR=1.3)


def smoke(scale: float) -> Block:
    """Wisps that fill an object and travel with it. They absorb and glow, which renders fast."""
    paint = material("noise", scale)
    nodes, link = paint.node_tree.nodes, paint.node_tree.links.new
    ramp = nodes["Emission"].inputs[0].links[0].from_node
    thin, thick = ramp.color_ramp.elements
    thin.color, thin.position, thick.color = (0, 0, 0, 1), 0.5, (2, 2, 2, 1)
    volume = nodes.new("ShaderNodeVolumePrincipled")
    volume.inputs["Color"].default_value = (0, 0, 0, 1)
    volume.inputs["Emission Color"].default_value = (0.6, 0.6, 0.65, 1)
    link(ramp.outputs[0], volume.inputs["Density"])
    link(ramp.outputs[0], volume.inputs["Emission Strength"])
    nodes.remove(nodes["Emission"])
    link(volume.outputs[0], nodes["Material Output"].inputs["Volume"])
    return paint


def smooth(obj: Block, levels: int = 0) -> Block:
    for face in obj.data.polygons:
        face.use_smooth = True
    if levels:
        obj.modifiers.new("finer", "SUBSURF").render_levels = levels
    return obj


def ground(paint: Block) -> Block:
    return shape("box", (60, 30, 0.1), paint, (0, 0, -1.7))


def figure(
    at: Track, pace: float = 0.6, paint: Callable[[], Block] = lambda: matte("cells", 4)
) -> Block:
    """A jointed runner whose feet are 2.3 below `at`."""
    body = pivot(at)
    smooth(shape("ball", (0.4, 0.35, 0.9), paint(), (0, 0, 0.5), parent=body))
    smooth(shape("head", 0.45, paint(), (0, 0, 1.75), parent=body))
    for i, (z, y) in enumerate(((1.1, -0.45), (1.1, 0.45), (-0.3, 0.2), (-0.3, -0.2))):
        hip = pivot((0, y, z), lambda t: (0, 0.8 * sin(pace * t + 0.7 + pi * i), 0), body)
        shape("pole", (0.14, 0.14, 0.5), paint(), (0, 0, -0.5), parent=hip)
        knee = pivot((0, 0, -1), lambda t: (0, 0.5 + 0.5 * sin(pace * t + 2 + pi * i), 0), hip)
        shape("pole", (0.11, 0.11, 0.5), paint(), (0, 0, -0.5), parent=knee)
    return body


def grow_fur(obj: Block, count: int, length: float) -> Block:
    obj.modifiers.new("fur", "PARTICLE_SYSTEM")
    hair = obj.particle_systems[0].settings
    hair.type, hair.count, hair.hair_length, hair.use_advanced_hair = "HAIR", count, length, True
    hair.factor_random, hair.radius_scale, hair.tip_radius = 0.1 * length, 0.012, 0.2
    return obj
