"""A world as the baker's sky: a colour, an image as it is, or else a panorama that Cycles renders."""
import math
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Node, NodeSocket, World

from . import shaders, studio
from .glb import Json

PANORAMA_WIDTH = 1024
PANORAMA_SAMPLES = 2

# A sun covers a pixel or two and gives most of the light, so the pixels around the brightest are redone.
SUN_REACH = 8
SUN_SAMPLES = 512

SIGNATURES = {b"#?": ".hdr", b"v/": ".exr"}
LINEAR_SPACES = ("Linear", "Linear Rec.709", "Non-Color", "Raw")


def uniform(color: list[float]) -> Json:
    return {"sky": [max(c, 0) for c in color]}


def is_direction(socket: NodeSocket) -> bool:
    link = shaders.link_into(socket)
    return bool(link and link.from_node.type == "TEX_COORD" and link.from_socket.name == "Generated")


def turn_degrees(vector: NodeSocket) -> float | None:
    """How far a texture's coordinates turn it about the upright, or None if they do anything else."""
    node = shaders.source(vector)
    if not node or is_direction(vector):
        return 0
    if node.type != "MAPPING" or node.mute or not is_direction(node.inputs[0]):
        return None
    if any(map(shaders.link_into, node.inputs[1:])):
        return None
    location, (x, y, z), scale = (tuple(socket.default_value) for socket in node.inputs[1:])
    if any(location) or x or y or scale != (1, 1, 1):
        return None
    return math.remainder(math.degrees(z if node.vector_type == "TEXTURE" else -z), 360)


def image_as_it_is(background: Node, folder: Path) -> Json | None:
    """The settings for a Background that shows one HDR image, or None for any other tree."""
    if background.type != "BACKGROUND" or background.mute or shaders.link_into(background.inputs[1]):
        return None
    texture = shaders.source(background.inputs[0])
    if not texture or texture.type != "TEX_ENVIRONMENT" or texture.mute or not texture.image:
        return None
    image, degrees = texture.image, turn_degrees(texture.inputs[0])
    mapping = texture.texture_mapping
    if (degrees is None or texture.projection != "EQUIRECTANGULAR" or image.source != "FILE"
            or image.colorspace_settings.name not in LINEAR_SPACES
            or any(mapping.rotation) or any(mapping.translation) or tuple(mapping.scale) != (1, 1, 1)):
        return None
    content = image.packed_file.data if image.packed_file else Path(image.filepath_from_user()).read_bytes()
    if content[:2] not in SIGNATURES:
        return None
    path = folder / ("sky" + SIGNATURES[content[:2]])
    path.write_bytes(content)
    return {"sky_image": path.name, "sky_rotation": degrees,
            "sky_intensity": max(background.inputs[1].default_value, 0)}


def show_what_lights(world: World) -> None:
    """Makes a world that shows the camera one sky, and lights the scene with another, show the second."""
    for tree in shaders.trees_within(world.node_tree):
        for link in [link for link in tree.links if link.from_node.type == "LIGHT_PATH"]:
            value = shaders.add(tree, "Value")
            value.default_value = link.from_socket.name in ("Is Diffuse Ray", "Is Reflection Ray")
            shaders.feed(link.to_socket, value)
    world.cycles_visibility.camera = True


def panorama(world: World, folder: Path) -> Json:
    width, height = PANORAMA_WIDTH, PANORAMA_WIDTH // 2
    scene = studio.create(width, height)
    scene.world = world
    show_what_lights(world)
    world.cycles.sampling_method = "NONE"  # It lights nothing here.
    camera = scene.camera.data
    camera.type = "PANO"
    (camera if hasattr(camera, "panorama_type") else camera.cycles).panorama_type = "EQUIRECTANGULAR"
    scene.camera.rotation_euler = (math.pi / 2, 0, -math.pi / 2)  # The middle is +x.
    pixels = studio.render(scene, PANORAMA_SAMPLES)

    row, column = divmod(int(pixels[..., :3].sum(axis=2).argmax()), width)
    render = scene.render
    render.use_border = True
    render.border_min_y, render.border_max_y = (row - SUN_REACH) / height, (row + SUN_REACH) / height
    for x in (column - width, column, column + width):  # The sun may lie across the image's edge.
        if -SUN_REACH < x < width + SUN_REACH:
            render.border_min_x, render.border_max_x = (x - SUN_REACH) / width, (x + SUN_REACH) / width
            redone = studio.render(scene, SUN_SAMPLES)
            pixels = np.where(redone[..., :3].any(axis=2, keepdims=True), redone, pixels)
    studio.save(pixels, folder / "sky.exr")
    return {"sky_image": "sky.exr"}


def settings(world: World, folder: Path) -> Json:
    """The baker's settings for a world, for a file in the folder. Any image that they name goes there too."""
    if not world:
        return {}
    if not (world.use_nodes and world.node_tree):
        return uniform(list(world.color))
    socket = shaders.surface(world.node_tree)
    node = socket and shaders.source(socket)
    if not node or not world.cycles_visibility.diffuse:
        return {}
    if shaders.is_plain(node, "BACKGROUND"):
        return uniform([c * node.inputs[1].default_value for c in node.inputs[0].default_value[:3]])
    for used in shaders.upstream(socket):
        image = getattr(used, "image", None)
        if image and image.source == "FILE" and not image.packed_file:
            if not Path(image.filepath_from_user()).is_file():
                raise FileNotFoundError(f"the world's image {bpy.path.abspath(image.filepath)} is missing")
    return image_as_it_is(node, folder) or panorama(world, folder)
