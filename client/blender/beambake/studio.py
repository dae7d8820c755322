"""Has Cycles evaluate the node trees that glTF cannot describe, in a small scene of its own."""
import tempfile
from pathlib import Path

import bpy
import numpy as np
from bpy.types import ID, Object, Scene
from numpy.typing import NDArray

Pixels = NDArray[np.float32]  # RGBA, by rows from the bottom


def place(scene: Scene, data: ID, height: float = 0) -> Object:
    obj = bpy.data.objects.new("studio", data)
    obj.location.z = height
    scene.collection.objects.link(obj)
    return obj


def create(width: int, height: int) -> Scene:
    """An empty scene, with a camera that looks down from the origin."""
    scene = bpy.data.scenes.new("studio")
    scene.camera = place(scene, bpy.data.cameras.new("studio"))
    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = width, height
    scene.render.resolution_percentage = 100
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.image_settings.color_depth, scene.render.image_settings.exr_codec = "32", "NONE"
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.pixel_filter_type = "BOX"
    scene.cycles.light_sampling_threshold = 0
    return scene


def render(scene: Scene, samples: int) -> Pixels:
    scene.cycles.samples = samples
    with tempfile.TemporaryDirectory(dir=bpy.app.tempdir) as folder:
        path = str(Path(folder, "studio.exr"))  # Python cannot read a render's pixels but from a file.
        bpy.ops.render.render(scene=scene.name)
        next(i for i in bpy.data.images if i.type == "RENDER_RESULT").save_render(path, scene=scene)
        image = bpy.data.images.load(path)
        pixels = np.empty((image.size[1], image.size[0], 4), np.float32)
        image.pixels.foreach_get(pixels.ravel())
        bpy.data.images.remove(image)
    return pixels


def save(pixels: Pixels, path: Path) -> None:
    image = bpy.data.images.new("studio", pixels.shape[1], pixels.shape[0], float_buffer=True)
    image.pixels.foreach_set(pixels.ravel())
    image.save_render(str(path), scene=create(4, 4))  # `save` would encode it as sRGB.
