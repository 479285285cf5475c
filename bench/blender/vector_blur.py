"""The peer: Blender's Vector Blur node on a multilayer sequence, written as RGBA half ZIP.

blender -b -P vector_blur.py -- FOLDER OUT_PATTERN FIRST LAST WIDTH HEIGHT LENGTH

FOLDER holds sharp.0001.exr onwards. A LENGTH of 1 is the setting that comes closest to 180 degrees.
"""

import sys
from pathlib import Path
from typing import Any

import bpy

SAMPLES = 32  # the node's default


def add_blur(scene: Any, length: float) -> tuple[Any, Any]:
    """The compositor's tree, and the node in it that feeds its output."""
    if bpy.app.version >= (5, 0):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("blur", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        scene.render.compositor_device = "CPU"
        blur, output = tree.nodes.new("CompositorNodeVecBlur"), tree.nodes.new("NodeGroupOutput")
        blur.inputs["Samples"].default_value = SAMPLES
        blur.inputs["Shutter"].default_value = 0.5 * length
    else:
        scene.use_nodes = True
        tree = scene.node_tree
        tree.nodes.clear()
        blur = tree.nodes.new("CompositorNodeVecBlur")
        output = tree.nodes.new("CompositorNodeComposite")
        # This filter tapers its shutter.
        blur.factor, blur.samples, blur.use_curved = 0.8 * length, SAMPLES, True
    tree.links.new(blur.outputs[0], output.inputs[0])
    return tree, blur


def main() -> None:
    folder, out, first, last, width, height, length = sys.argv[sys.argv.index("--") + 1 :]
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.resolution_x, scene.render.resolution_y = int(width), int(height)
    scene.frame_start, scene.frame_end = int(first), int(last)
    scene.render.filepath = str(Path(out).resolve())
    file = scene.render.image_settings
    file.file_format, file.color_mode = "OPEN_EXR", "RGBA"
    file.color_depth, file.exr_codec = "16", "ZIP"

    tree, blur = add_blur(scene, float(length))
    source = tree.nodes.new("CompositorNodeImage")
    source.image = bpy.data.images.load(str(Path(folder).resolve() / "sharp.0001.exr"))
    source.image.source, source.frame_duration = "SEQUENCE", int(last)
    depth = "Depth" if "Depth" in blur.inputs else "Z"
    for socket, name in (("Image", "Combined"), (depth, "Depth"), ("Speed", "Vector")):
        tree.links.new(source.outputs[name], blur.inputs[socket])
    bpy.ops.render.render(animation=True)


if __name__ == "__main__":
    main()
