"""Builds scenes in Blender, and presses the add-on's button."""
import json
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
from beambake import glb, session, settings, shaders
from beambake.bake import Bake
from bpy.types import ID, Material, Node, Object

Triple = tuple[float, float, float]

PROGRAM: str = settings.preferences().program
SERVER = sys.argv[-1]


class SceneTest(unittest.TestCase):
    """Starts with an empty scene, in a file that has a folder to itself."""

    def setUp(self) -> None:
        bpy.ops.wm.read_homefile(use_empty=True)
        self.scene = bpy.context.scene
        self.scene.render.engine = "CYCLES"
        self.scene.beambake.texel_size = 0.1
        self.folder = Path(tempfile.mkdtemp())
        self.blend = self.folder / "Café \"l'été\".blend"
        self.result = self.folder / "Café \"l'été\"-baked"
        self.save()
        settings.preferences().program, settings.preferences().server = PROGRAM, ""

    def save(self) -> None:
        bpy.ops.wm.save_as_mainfile(filepath=str(self.blend))

    def bake(self) -> Bake:
        bake = finish(press_bake())
        self.assertEqual((bake.status, bake.error), (0, ""))
        return bake

    def manifest(self) -> Any:
        return json.loads((self.result / "manifest.json").read_bytes())

    def document(self) -> Any:
        return glb.read(self.result / "scene.glb")[0]


def press_bake() -> Bake:
    bpy.ops.beambake.bake()
    assert session.bake
    return session.bake


def run_timer(until: Callable[[], bool]) -> None:
    """Blender runs no timers in the background."""
    while not until() and session.follow():
        time.sleep(0.02)


def finish(bake: Bake) -> Bake:
    run_timer(lambda: False)
    return bake


def place(name: str, data: ID, at: Triple = (0, 0, 0), **properties: Any) -> Object:
    obj = bpy.data.objects.new(name, data)
    obj.location = at
    for key, value in properties.items():
        setattr(obj, key, value)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def lamp(name: str, kind: str, at: Triple, **properties: Any) -> Object:
    light = bpy.data.lights.new(name, kind)
    for key, value in properties.items():
        setattr(light, key, value)
    return place(name, light, at)


def material(shader: str, color: Triple, *more: float) -> Material:
    made = bpy.data.materials.new(shader)
    made.use_nodes = True
    tree = made.node_tree
    tree.nodes.remove(tree.nodes["Principled BSDF"])
    shaders.feed(shaders.surface(tree), shaders.add(tree, shader, (*color, 1), *more))
    return made


def sheet(name: str, corner: Triple, u: Triple, v: Triple, paint: Material = None) -> Object:
    """A parallelogram that faces along u × v."""
    mesh = bpy.data.meshes.new(name)
    corners = [[i * a + j * b for a, b in zip(u, v)] for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
    mesh.from_pydata(corners, [], [(0, 1, 2, 3)])
    mesh.materials.append(paint or material("BsdfDiffuse", (0.5, 0.5, 0.5)))
    return place(name, mesh, corner)


def floor(name: str = "Floor") -> Object:
    return sheet(name, (-1, -1, 0), (2, 0, 0), (0, 2, 0))


def box(name: str, at: Triple, size: float) -> Object:
    bpy.ops.mesh.primitive_cube_add(size=size, location=at)
    obj = bpy.context.object
    obj.name = name
    obj.data.materials.append(material("BsdfDiffuse", (0.5, 0.5, 0.5)))
    obj.data.materials[0].use_backface_culling = True
    return obj


def world(color: Triple, strength: float) -> Node:
    """Gives the scene a world, and returns its Background node."""
    made = bpy.context.scene.world = bpy.data.worlds.new("World")
    made.use_nodes = True
    background = made.node_tree.nodes["Background"]
    background.inputs[0].default_value, background.inputs[1].default_value = (*color, 1), strength
    return background
