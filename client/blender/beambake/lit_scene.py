"""Turns a result folder into a .blend file with one collection, whose materials show the baked light.

Objects that share a mesh have their own places in a page, so a material reads its scale and offset from
custom properties of the object. All that is written into the glTF's extras, which the importer keeps.
"""
import copy
import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Material, NodeSocket, NodeTree

from . import glb, shaders
from .glb import Json

GLASS_OPACITY = 0.15


def as_paint(material: Json) -> Json:
    """A copy in which glass is faint paint, since nothing is refracted here."""
    material = copy.deepcopy(material)
    clear = material.get("extensions", {}).pop("KHR_materials_transmission", {}).get("transmissionFactor", 0)
    if clear:
        material["alphaMode"] = "BLEND"
        color = material.setdefault("pbrMetallicRoughness", {}).setdefault("baseColorFactor", [1, 1, 1, 1])
        color[3] *= 1 - clear * (1 - GLASS_OPACITY)
    return material


def mark_surfaces(document: Json, manifest: Json) -> None:
    """Gives each lit primitive a material that names its page, and its node the place in that page."""
    surfaces_of = defaultdict(list)
    for surface in manifest["surfaces"]:
        surfaces_of[surface["node"]].append(surface)
    meshes, materials = document["meshes"], document.setdefault("materials", [])
    mesh_for: dict[Any, int] = {}
    material_for: dict[Any, int] = {}
    for number, surfaces in surfaces_of.items():
        node = document["nodes"][number]
        places: dict[Any, int] = {}
        uses = []
        for surface in surfaces:
            (width, height), (u, v) = surface["scale"], surface["offset"]
            place = places.setdefault((width, height, u, v), len(places))
            node.setdefault("extras", {}).update({  # Blender's v runs upward.
                f"lightmap_scale_{place}": [float(width), float(height), 1.0],
                f"lightmap_offset_{place}": [float(u), 1.0 - height - v, 0.0]})
            uses.append((surface["primitive"], (surface["page"], surface["texcoord"], place)))

        key = (node["mesh"], *uses)
        if key not in mesh_for:
            mesh_for[key] = len(meshes)
            meshes.append(copy.deepcopy(meshes[node["mesh"]]))
            for index, lightmap in uses:
                primitive = meshes[-1]["primitives"][index]
                old = primitive.get("material")
                if (old, lightmap) not in material_for:
                    material_for[old, lightmap] = len(materials)
                    materials.append(as_paint({} if old is None else materials[old])
                                     | {"extras": {"lightmap": list(lightmap)}})
                primitive["material"] = material_for[old, lightmap]
        node["mesh"] = mesh_for[key]


def remove_undrawn(document: Json, manifest: Json) -> None:
    for entry in manifest["roles"]:
        if entry["role"] in ("hidden", "lod") and "primitives" not in entry:
            document["nodes"][entry["node"]].pop("mesh", None)
    document.pop("animations", None)
    glb.remove_lights(document)


def lightmap(tree: NodeTree, path: Path, texcoord: int, place: int) -> NodeSocket:
    uv = shaders.add(tree, "UVMap", uv_map=f"UVMap.{texcoord:03}" if texcoord else "UVMap")
    scale, offset = (shaders.add(tree, "Attribute", attribute_type="OBJECT",
                                 attribute_name=f"lightmap_{name}_{place}") for name in ("scale", "offset"))
    placed = shaders.add(tree, "VectorMath", uv, scale, offset, operation="MULTIPLY_ADD")
    image = bpy.data.images.load(str(path), check_existing=True)
    return shaders.add(tree, "TexImage", placed, image=image, extension="EXTEND")


def light_material(material: Material, result: Path, pages: list[Json]) -> None:
    """Makes a material glow with albedo × lux ÷ π, on top of its own glow."""
    tree = material.node_tree
    principled = next((node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"), None)
    if not principled:  # unlit
        return
    inputs = principled.inputs
    page, texcoord, place = material["lightmap"]

    def times(a: Any, b: Any) -> NodeSocket:
        return shaders.add(tree, "VectorMath", a, b, operation="MULTIPLY")

    texel = lightmap(tree, result / pages[page]["file"], texcoord, place)
    reflected = times(times(texel, [pages[page]["intensity"] / math.pi] * 3), inputs["Base Color"])
    glow = times(inputs.get("Emission Color") or inputs["Emission"],
                 [inputs["Emission Strength"].default_value] * 3)
    lit = shaders.add(tree, "Emission", shaders.add(tree, "VectorMath", reflected, glow, operation="ADD"))
    clear = shaders.add(tree, "BsdfTransparent")
    shaders.feed(shaders.surface(tree), shaders.add(tree, "MixShader", inputs["Alpha"], clear, lit))
    tree.nodes.remove(principled)


def build(result: Path, folder: Path) -> None:
    """Writes lit.blend into the folder."""
    manifest = json.loads((result / "manifest.json").read_bytes())
    document, rest = glb.read(result / "scene.glb")
    mark_surfaces(document, manifest)
    remove_undrawn(document, manifest)
    marked = folder / "marked.glb"
    glb.write(marked, document, rest)

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(marked))
    marked.unlink()
    for material in bpy.data.materials:
        if "lightmap" in material:
            light_material(material, result, manifest["pages"])
    collection = bpy.data.collections.new("Baked")
    for obj in bpy.context.scene.objects[:]:
        if obj.visible_get():  # not the shapes of bones
            collection.objects.link(obj)
            obj.select_set(False)
            obj.hide_viewport = obj.type != "MESH"
    bpy.data.libraries.write(str(folder / "lit.blend"), {collection}, path_remap="ABSOLUTE")
