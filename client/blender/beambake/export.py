"""Exports a scene for the baker. This changes the open file freely, so it runs only on a copy.

The exporter places the lamps, and their lights are then written anew. To tell which node is which, each
object is given its number in a custom property, which the exporter copies into the node's extras.
"""
import json
from collections.abc import Iterator
from pathlib import Path

import bpy
from bpy.types import LayerCollection, Material, Object, Scene, ViewLayer

from . import glb, lamps, materials, sky
from .glb import Json

TAG = "beambake_object"

# Those that this version of the exporter lacks are left out.
OPTIONS = {"export_format": "GLB", "use_selection": True, "use_active_scene": True, "export_apply": True,
           "export_extras": True, "export_lights": True, "export_cameras": True, "export_current_frame": True}


def rendered_objects(layer: LayerCollection) -> Iterator[Object]:
    if layer.collection.hide_render:
        return
    if not layer.exclude:
        yield from (obj for obj in layer.collection.objects if not obj.hide_render)
    for child in layer.children:
        yield from rendered_objects(child)


def select_only(objects: set[Object], scene: Scene, view_layer: ViewLayer) -> None:
    """Makes these the selection, however they or their collections were hidden or locked."""
    at_top = set(scene.collection.objects)
    for obj in [obj for obj in scene.objects if obj not in at_top]:
        scene.collection.objects.link(obj)
    for obj in scene.objects[:]:
        obj.hide_viewport = obj.hide_select = False
    view_layer.update()
    for obj in scene.objects:
        obj.hide_set(False)
        obj.select_set(obj in objects)


def realize_node_instances(owners: set[Object], scene: Scene) -> set[Object]:
    """Makes children of the meshes that geometry nodes place, which the exporter drops."""
    found, meshes = [], {}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = instance.parent.original if instance.is_instance else None
        if (owner in owners and owner.instance_type == "NONE" and not owner.particle_systems
                and instance.object.type == "MESH" and any(m.type == "NODES" for m in owner.modifiers)):
            key = instance.object.data.as_pointer()
            if key not in meshes:
                meshes[key] = instance.object.data.copy()
            found.append((owner, meshes[key], instance.matrix_world.copy()))
    for mesh in meshes.values():
        for slot, material in enumerate(mesh.materials):
            mesh.materials[slot] = material and material.original
    made: set[Object] = set()
    for owner, mesh, world in found:
        obj = bpy.data.objects.new(f"{owner.name} instance {len(made)}", mesh)
        obj.parent, obj.matrix_basis = owner, owner.matrix_world.inverted_safe() @ world
        scene.collection.objects.link(obj)
        made.add(obj)
    return made


def run_exporter(path: Path) -> None:
    known = bpy.ops.export_scene.gltf.get_rna_type().properties.keys()
    bpy.ops.export_scene.gltf(filepath=str(path), **{k: v for k, v in OPTIONS.items() if k in known})


def finish_node(document: Json, placed: glb.Placed, obj: Object, lamp: lamps.Lamp | None,
                metres_per_unit: float) -> None:
    node = document["nodes"][placed.number]
    if obj.hide_render:  # The exporter keeps these in an instanced collection.
        for key in ("mesh", "skin", "weights"):
            node.pop(key, None)
        return
    if lamp and lamp.power > 0 and obj.visible_diffuse and placed.world.determinant() != 0:
        extension, light = lamps.convert(lamp, placed.world, metres_per_unit)
        stated = {key: value for key, value in lamp.light.items()
                  if key.startswith("bake_") and isinstance(value, (str, int, float))}
        if stated:
            light["extras"] = light.get("extras", {}) | stated
        glb.add_light(document, node, extension, light)
    # Children would inherit this, as they do not in Blender.
    if not (lamp.casts_shadow if lamp else obj.visible_shadow) and "children" not in node:
        node["extras"].setdefault("bake_cast_shadow", False)


def tell_losses(obj: Object, lamp: lamps.Lamp | None, loss_of: dict[Material, str | None]) -> list[str]:
    if obj.hide_render:
        return []
    if lamp:
        return [f'Lamp "{obj.name}" {loss}.' for loss in lamp.losses]
    return [f'Material "{slot.name}" {loss_of[slot.material]}.' for slot in obj.material_slots
            if loss_of.get(slot.material)]


def take_lamps(objects: list[Object], scene: Scene) -> dict[Object, lamps.Lamp]:
    """Reads the lamps. Area lamps then become points, since the exporter turns only those that it knows."""
    read = {light: lamps.read(light, scene) for light in bpy.data.lights[:]}
    lamp_of = {obj: read[obj.data] for obj in objects if obj.type == "LIGHT"}
    for light in read:
        if light.type == "AREA":
            light.type = "POINT"
    return lamp_of


def export(scene: Scene, view_layer: ViewLayer, folder: Path) -> Json:
    """Writes scene.glb, and settings.json for the world and the units. Returns the `warnings` about what is
    lost, and as `owners` the name of the object to select for each node."""
    bpy.context.window.scene, bpy.context.window.view_layer = scene, view_layer
    scene.pop("beambake", None)  # The settings would go into the extras.
    rendered = set(rendered_objects(view_layer.layer_collection))
    select_only(rendered, scene, view_layer)
    instances = realize_node_instances(rendered, scene)
    if instances:
        select_only(rendered | instances, scene, view_layer)
    objects = bpy.data.objects[:]
    for number, obj in enumerate(objects):
        obj[TAG] = number
    lamp_of = take_lamps(objects, scene)
    loss_of = {material: materials.prepare(material) for material in bpy.data.materials}

    path = folder / "scene.glb"
    run_exporter(path)
    document, rest = glb.read(path)
    glb.remove_lights(document)
    materials.remove_unread_colors(document)
    metres_per_unit = scene.unit_settings.scale_length if scene.unit_settings.system != "NONE" else 1
    owners = [""] * len(document.get("nodes", []))
    warnings: dict[str, int] = {}
    for placed in glb.walk(document):
        node = document["nodes"][placed.number]
        if placed.parent is not None:
            owners[placed.number] = owners[placed.parent]
        if TAG not in node.get("extras", {}):  # a bone
            continue
        obj = objects[node["extras"].pop(TAG)]
        if obj in rendered:
            owners[placed.number] = obj.name
        finish_node(document, placed, obj, lamp_of.get(obj), metres_per_unit)
        if not node["extras"]:
            del node["extras"]
        for message in tell_losses(obj, lamp_of.get(obj), loss_of):
            warnings.setdefault(message, placed.number)
    glb.write(path, document, rest)
    settings = {"scale": float(f"{metres_per_unit:.7g}"), **sky.settings(scene.world, folder)}
    (folder / "settings.json").write_text(json.dumps(settings))

    return {"owners": owners,
            "warnings": [{"message": message, "node": node} for message, node in warnings.items()]}
