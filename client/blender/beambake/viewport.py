"""Shows a result in a scene of its own, which links a library and is there only while it is on show.

Undo can bring that scene back or take it away, so all that is known about it is kept in the scene itself.
"""
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene, Window

KEY = "beambake_view"


def is_view(scene: Scene) -> bool:
    return KEY in scene


def source_of(scene: Scene) -> Scene:
    """The user's scene: this one, or the one whose result it shows."""
    return bpy.data.scenes.get(scene[KEY]["scene"], scene) if is_view(scene) else scene


def shadings(window: Window) -> Iterator[Any]:
    return (area.spaces.active.shading for area in window.screen.areas if area.type == "VIEW_3D")


def show(window: Window, source: Scene, library: Path) -> None:
    hide()
    with bpy.data.libraries.load(str(library), link=True) as (offered, taken):
        taken.collections = offered.collections
    scene = bpy.data.scenes.new(f"{source.name}, baked")
    scene.collection.children.link(taken.collections[0])
    scene.world, scene.camera, scene.frame_current = source.world, source.camera, source.frame_current
    for name in ("resolution_x", "resolution_y"):  # the camera's frame
        setattr(scene.render, name, getattr(source.render, name))
    for name in ("view_transform", "look", "exposure", "gamma"):
        setattr(scene.view_settings, name, getattr(source.view_settings, name))
    scene[KEY] = {"scene": source.name, "view_layer": window.view_layer.name,
                  "shadings": [{"type": s.type, "world": s.use_scene_world} for s in shadings(window)]}
    window.scene = scene
    for shading in shadings(window):
        shading.type, shading.use_scene_world = "MATERIAL", True


def hide() -> None:
    """Takes every window back to the user's scene, and removes all that `show` added."""
    for scene in [scene for scene in bpy.data.scenes if is_view(scene)]:
        before = scene[KEY].to_dict()
        source = source_of(scene)
        for window in [w for w in bpy.context.window_manager.windows if w.scene == scene]:
            window.scene = source
            window.view_layer = source.view_layers.get(before["view_layer"], window.view_layer)
            for shading, old in zip(shadings(window), before["shadings"]):
                shading.type, shading.use_scene_world = old["type"], old["world"]
        if len(bpy.data.scenes) == 1:  # The user has deleted their own, and Blender needs one.
            return
        libraries = {child.library for child in scene.collection.children if child.name == "Baked"} - {None}
        bpy.data.scenes.remove(scene)
        for library in libraries:
            bpy.data.libraries.remove(library)
