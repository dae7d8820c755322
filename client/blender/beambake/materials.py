"""Mends the albedo of materials that the exporter would turn white, or would tint."""
import bpy
from bpy.types import Material

from . import shaders
from .glb import Json

EXPORTED_COLORS = {"TEX_IMAGE", "VERTEX_COLOR", "ATTRIBUTE", "RGB", "GROUP"}
EXPORTED_SHADERS = {"BSDF_PRINCIPLED", "EMISSION", "BACKGROUND", "GROUP"} | EXPORTED_COLORS


def reads_vertex_colors(material: Material) -> bool:
    trees = shaders.trees_within(material.node_tree) if material.use_nodes and material.node_tree else []
    return any(node.type in ("VERTEX_COLOR", "ATTRIBUTE") for tree in trees for node in tree.nodes)


def remove_unread_colors(document: Json) -> None:
    """Blender 3.4 exports every colour attribute, masks too, and glTF multiplies the albedo by the first."""
    reading = {material.name for material in bpy.data.materials if reads_vertex_colors(material)}
    for primitive in (p for mesh in document.get("meshes", []) for p in mesh["primitives"]):
        if "material" not in primitive or document["materials"][primitive["material"]]["name"] not in reading:
            primitive["attributes"] = {name: accessor for name, accessor in primitive["attributes"].items()
                                       if not name.startswith("COLOR_")}


def prepare(material: Material) -> str | None:
    """Changes the material. Returns what is lost of it, if anything."""
    socket = material.use_nodes and material.node_tree and shaders.surface(material.node_tree)
    if not socket:
        return None
    tree, used = material.node_tree, shaders.upstream(socket)
    kinds = {node.type for node in used}
    if "BSDF_DIFFUSE" in kinds and "BSDF_PRINCIPLED" not in kinds:
        for node in [node for node in used if node.type == "BSDF_DIFFUSE"]:
            principled = shaders.add(tree, "BsdfPrincipled", node.inputs["Color"])
            principled.node.inputs["Roughness"].default_value = 1
            for link in node.outputs[0].links:
                shaders.feed(link.to_socket, principled)
    elif not kinds & EXPORTED_SHADERS:
        shaders.feed(socket, shaders.add(tree, "BsdfPrincipled", material.diffuse_color))
        return "has no Principled BSDF, so it is baked as paint of its viewport colour"

    for node in [node for node in shaders.upstream(socket) if node.type == "BSDF_PRINCIPLED"]:
        color = node.inputs["Base Color"]
        if color.links and not EXPORTED_COLORS & {above.type for above in shaders.upstream(color)}:
            tree.links.remove(color.links[0])
            color.default_value = material.diffuse_color
            return "has a procedural colour, so it is baked with its viewport colour"
    return None
