"""The button, the panels' properties, and what they leave behind."""
import json
from typing import Any

import bmesh
import bpy
import kit
from beambake import glb, settings, shaders, viewport
from beambake.bake import is_strict
from bpy.types import Collection


def describe(struct: Any, seen: set[int]) -> Any:
    """Every property under a data-block, custom ones too. Other data-blocks are only named."""
    if struct.as_pointer() in seen:
        return None
    found: dict[str, Any] = {}
    for prop in struct.bl_rna.properties:
        name, value = prop.identifier, getattr(struct, prop.identifier)
        if name in ("rna_type", "original", "depsgraph", "tag") or value is None:
            continue
        if prop.type in ("POINTER", "COLLECTION"):
            found[name] = [item.name if isinstance(item, bpy.types.ID) and not item.is_embedded_data
                           else describe(item, seen | {struct.as_pointer()} if item != struct else seen)
                           for item in (value if prop.type == "COLLECTION" else [value])
                           if item != struct and name not in ("from_node", "to_node", "node", "parent")]
        else:
            found[name] = repr(value[:] if getattr(prop, "is_array", False) else value)
    if isinstance(struct, bpy.types.ID):
        found["custom"] = sorted(struct.keys())
    return found


def user_data() -> dict[str, Any]:
    bpy.context.view_layer.update()
    kinds = ("objects", "meshes", "materials", "lights", "worlds", "collections", "images", "actions",
             "node_groups", "libraries", "cameras")
    scene = bpy.context.scene
    return {f"{kind} {block.name}": describe(block, set())
            for kind in kinds for block in getattr(bpy.data, kind)} | {
        "scenes": bpy.data.scenes.keys(), "file": bpy.data.filepath, "frame": scene.frame_current,
        "selection": [obj.name for obj in scene.objects if obj.select_get()], "mode": bpy.context.mode}


def collection(name: str, *objects: Any) -> Collection:
    made = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(made)
    for obj in objects:
        bpy.context.scene.collection.objects.unlink(obj)
        made.objects.link(obj)
    return made


class Button(kit.SceneTest):
    def setUp(self) -> None:
        super().setUp()
        self.floor = kit.floor()
        self.lamp = kit.lamp("Lamp", "AREA", (0, 0, 2))

    def names_with(self, key: str) -> list[str]:
        return sorted(node["name"] for node in self.document()["nodes"] if key in node)

    def test_the_users_data_is_unchanged(self) -> None:
        kit.world((1, 1, 1), 0.1)
        self.floor.data.edges.add(1)  # The exporter would repair this.
        door = kit.box("Door", (0, 0, 0.5), 0.4)
        door.keyframe_insert("location", frame=1)
        door.location.x = 1
        door.keyframe_insert("location", frame=10)
        self.scene.frame_set(5)
        self.save()
        before, on_disk = user_data(), self.blend.read_bytes()
        self.bake()
        self.assertTrue(viewport.is_view(bpy.context.window.scene))
        self.assertEqual(self.blend.read_bytes(), on_disk)
        self.assertEqual([(entry["name"], entry["role"]) for entry in self.manifest()["roles"]],
                         [("Door", "moving")])
        bpy.ops.beambake.hide()
        after = user_data()
        self.assertEqual(after.keys(), before.keys())
        for key in before:
            self.assertEqual(after[key], before[key], key)

        bpy.ops.beambake.show()
        self.save()
        bpy.ops.wm.open_mainfile(filepath=str(self.blend))
        self.assertEqual(user_data().keys(), before.keys())
        self.assertEqual(bpy.data.scenes.keys(), ["Scene"])

    def test_what_renders_is_baked_as_it_stands_in_edit_mode(self) -> None:
        kit.box("Unrendered", (3, 0, 0), 1).hide_render = True
        kit.box("Out of the way", (6, 0, 0), 1).hide_viewport = True
        collection("Off", kit.floor("Off")).hide_render = True
        shade, spare = kit.floor("Shade"), kit.floor("Spare")
        spare.hide_render = True
        kit_parts = collection("Kit", shade, spare, kit.lamp("Sconce", "AREA", (0, 0, 1)))
        bpy.context.view_layer.layer_collection.children["Kit"].exclude = True
        for x in (10, 14):
            kit.place(f"At {x}", None, (x, 0, 0), instance_type="COLLECTION", instance_collection=kit_parts)

        scatter = kit.sheet("Scatter", (20, 0, 0), (2, 0, 0), (0, 2, 0))
        bpy.context.view_layer.objects.active = scatter
        bpy.ops.node.new_geometry_nodes_modifier()
        tree = scatter.modifiers[0].node_group
        on_points = tree.nodes.new("GeometryNodeInstanceOnPoints")
        shaders.feed(on_points.inputs["Points"], tree.nodes["Group Input"].outputs[0])
        shaders.feed(on_points.inputs["Instance"], tree.nodes.new("GeometryNodeMeshCube").outputs[0])
        shaders.feed(tree.nodes["Group Output"].inputs[0], on_points.outputs[0])

        bpy.ops.object.select_all(action="DESELECT")
        bpy.context.view_layer.objects.active = self.floor
        bpy.ops.object.mode_set(mode="EDIT")
        for vertex in bmesh.from_edit_mesh(self.floor.data).verts:
            vertex.co.z -= 1
        self.bake()
        self.assertEqual((bpy.context.mode, bpy.context.window.scene), ("EDIT_MESH", self.scene))
        self.assertEqual(self.names_with("mesh"), ["Floor", "Out of the way",
                                                   *(f"Scatter instance {i}" for i in range(4)),
                                                   "Shade", "Shade"])
        self.assertEqual(self.names_with("extensions"), ["Lamp", "Sconce", "Sconce"])
        document = self.document()
        mesh = next(document["meshes"][n["mesh"]] for n in document["nodes"] if n["name"] == "Floor")
        self.assertEqual(document["accessors"][mesh["primitives"][0]["attributes"]["POSITION"]]["max"][1], -1)
        places = {tuple(placed.world.translation) for placed in glb.walk(document)
                  if document["nodes"][placed.number]["name"].startswith("Scatter instance")}
        self.assertEqual(places, {(x, 0, z) for x in (20, 22) for z in (0, -2)})

    def test_the_panels_properties_reach_the_result(self) -> None:
        collider = kit.box("Collider", (0, 0, 1), 0.5)
        collider.beambake_role = "hidden"
        self.floor.beambake_texel_scale, self.floor.beambake_cast_shadow = 2, "no"
        self.lamp.parent = kit.place("Lamps", None, beambake_group="soirée \"1\"")
        live = kit.lamp("Live", "POINT", (0, 0, 1.5))
        live.beambake_mode = "shadowmask"
        self.assertEqual(self.lamp.beambake_group, "soirée \"1\"")
        self.assertEqual(dict(self.floor.items()), {"bake_texel_scale": 2, "bake_cast_shadow": False})
        self.floor.beambake_cast_shadow = "auto"
        self.assertEqual(list(self.floor.keys()), ["bake_texel_scale"])

        kit.world((1, 1, 1), 0.1)
        more = {"padding": 3, "bounces": 5, "sky": [1, 2, 3], "scale": 2}
        (self.folder / "more é.json").write_text(json.dumps(more))
        chosen = self.scene.beambake
        chosen.output, chosen.file, chosen.bounces = "//out/là bas/", "//more é.json", 1
        chosen.quality, chosen.layers, chosen.formats = "preview", {"ao"}, {"png"}
        chosen.indirect_quality, chosen.page_size = "medium", 2048
        self.assertIn("--page-size=2048", settings.flags(self.scene))
        self.result = self.folder / "out/là bas"
        self.bake()
        manifest = self.manifest()
        wanted = more | {"quality": "preview", "texel_size": 0.1, "bounces": 1, "layers": ["ao"],
                         "formats": ["exr", "png"], "indirect_quality": "medium"}
        self.assertEqual({key: manifest["settings"][key] for key in wanted}, wanted)
        self.assertEqual(manifest["groups"], ["", "soirée \"1\""])
        self.assertEqual([light["mode"] for light in manifest["live_lights"]], ["shadowmask"])
        self.assertEqual([entry["name"] for entry in manifest["roles"]], ["Collider"])
        self.assertEqual([obj.name for obj in bpy.context.window.scene.objects if obj.data], ["Floor"])
        self.assertNotIn(b"beambake_", (self.result / "scene.glb").read_bytes())
        self.assertNotIn("extras", self.document()["scenes"][0])

    def test_a_linked_asset_keeps_its_lamp_and_gets_a_likely_colour(self) -> None:
        paint = kit.material("BsdfDiffuse", (1, 1, 1))
        paint.diffuse_color = (0.25, 0.5, 0.75, 1)
        tree = paint.node_tree
        shaders.feed(tree.nodes["Diffuse BSDF"].inputs[0], shaders.add(tree, "TexNoise"))
        self.floor.data.materials[0] = paint
        self.floor.data.color_attributes.new("Mask", "BYTE_COLOR", "CORNER")
        bare = kit.box("Bare", (3, 0, 0), 0.5)
        bare.data.materials.clear()
        colors = bare.data.color_attributes
        colors.active_color = colors.new("Mask", "BYTE_COLOR", "CORNER")
        library = str(self.folder / "pièces.blend")
        bpy.data.libraries.write(library, {collection("Asset", self.floor, bare, self.lamp)})
        bpy.ops.wm.read_homefile(use_empty=True)
        self.save()
        bpy.context.scene.beambake.texel_size = 0.1
        with bpy.data.libraries.load(library, link=True, relative=True) as (_, taken):
            taken.collections = ["Asset"]
        kit.place("Placed", None, instance_type="COLLECTION", instance_collection=taken.collections[0])

        self.assertEqual([warning.objects for warning in self.bake().warnings], [("Placed",)])
        document = self.document()
        self.assertEqual([light["type"] for light in document["extensions"]["EXT_lights_area"]["lights"]],
                         ["rect"])
        self.assertEqual(document["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"],
                         [0.25, 0.5, 0.75, 1])
        self.assertEqual(["COLOR_0" in mesh["primitives"][0]["attributes"] for mesh in document["meshes"]],
                         [False, False])
        bpy.ops.beambake.hide()
        self.assertEqual([library.filepath for library in bpy.data.libraries], ["//pièces.blend"])

    def test_a_warning_selects_its_object(self) -> None:
        name = "Torche \"l'éclair\" 灯"
        kit.lamp(name, "POINT", (3, 0, 0), shadow_soft_size=0)
        kit.box("Crate", (3, 0, 0), 1)
        self.lamp.data.spread = 1
        bake = self.bake()
        self.assertEqual([warning.objects for warning in bake.warnings], [("Lamp",), (name,)])
        self.assertIn("spread", bake.warnings[0].message)
        bpy.ops.beambake.select(warning=1)
        self.assertEqual(bpy.context.window.scene, self.scene)
        self.assertEqual([obj.name for obj in bpy.context.selected_objects], [name])
        self.assertEqual(bpy.context.object.name, name)

        (self.folder / "strict.json").write_text('{"strict": true}', encoding="utf-16")
        self.scene.beambake.file = "//strict.json"
        bake = kit.finish(kit.press_bake())
        self.assertEqual((bake.status, bake.stage), (5, "export"))
        named = ["--settings", str(self.folder / "strict.json")]
        self.assertEqual([is_strict(flags) for flags in (named, ["--no-strict", *named], named[:1])],
                         [True, False, False])

        self.lamp.data.spread, self.scene.beambake.strict, self.scene.beambake.file = 4, True, ""
        bake = kit.finish(kit.press_bake())
        self.assertEqual((bake.status, [warning.objects for warning in bake.warnings]), (5, [(name,)]))

    def test_a_failure_says_why(self) -> None:
        def expect(status: int, text: str) -> None:
            bake = kit.finish(kit.press_bake())
            self.assertEqual(bake.status, status, bake.error)
            self.assertIn(text, bake.error)
            self.assertEqual(bpy.context.window.scene, self.scene)
            self.assertFalse(self.result.exists())

        self.floor.name, self.floor["bake_role"] = "Sol é", "flying"
        expect(3, '"Sol é": bake_role must be')
        background = kit.world((0, 0, 0), 1)
        lost = bpy.data.images.new("lost", 1, 1)
        lost.source, lost.filepath = "FILE", "//lost.hdr"
        shaders.feed(background.inputs[0], shaders.add(background.id_data, "TexEnvironment", image=lost))
        expect(3, f"{self.folder}/lost.hdr is missing")
        settings.preferences().program = "/no such/beambake"
        expect(2, 'there is no program "/no such/beambake"')
