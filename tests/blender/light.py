"""What the viewport shows after a bake, against what Cycles renders of the user's own scene."""
import math
import sys

import bpy
import kit
import numpy as np
from beambake import shaders, studio, viewport
from bpy.types import Node, Scene
from kit import Triple
from mathutils import Vector

Point = tuple[Triple, Triple]  # on a surface, and its normal

UP = (0, 0, 1)
CUBE_FACES: list[Point] = [((x / 2, y / 2, z / 2), (x, y, z))
                           for x, y, z in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), UP)]


def look_at(shown: Scene, points: list[Point], samples: int) -> studio.Pixels:
    """The colour of 4 cm around each point. Two bounces are the baker's default."""
    scene = studio.create(8, 8)
    scene.world = shown.world
    for obj in shown.objects:
        if viewport.is_view(shown) and obj.data:  # Unlike the viewport, Cycles culls no backs.
            obj = obj.copy()
            obj.modifiers.new("Part the sides", "DISPLACE").strength = 0.001
        scene.collection.objects.link(obj)
    scene.cycles.max_bounces, scene.cycles.sample_clamp_indirect = 2, 0
    scene.render.use_persistent_data = True
    camera = scene.camera
    camera.data.type, camera.data.ortho_scale, camera.data.clip_start = "ORTHO", 0.04, 0.001
    colors = []
    for at, normal in points:
        camera.location = Vector(at) + 0.02 * Vector(normal)
        camera.rotation_euler = Vector(normal).to_track_quat("Z", "Y").to_euler()
        colors.append(studio.render(scene, samples).mean(axis=(0, 1))[:3])
    bpy.data.scenes.remove(scene)
    return np.array(colors)


class Light(kit.SceneTest):
    def expect_as_in_cycles(self, points: list[Point], samples: int = 256) -> None:
        bake = self.bake()
        self.assertEqual(bake.warnings, [])
        self.assertTrue(viewport.is_view(bpy.context.window.scene))
        baked = look_at(bpy.context.window.scene, points, 1)
        bpy.ops.beambake.hide()
        true = look_at(self.scene, points, samples)
        errors = [float(max(row, key=abs)) for row in baked / true - 1]
        print("in the worst colour:", *(f"{error:+.1%}" for error in errors), end=" ", file=sys.stderr)
        self.assertTrue(all(abs(error) < 0.05 for error in errors), f"\n{baked}\n{true}")

    def test_a_room_with_an_area_lamp_a_sized_lamp_glow_and_sky(self) -> None:
        # Each source has a colour and a corner of its own. The fifth point is in the table's penumbra.
        self.scene.beambake.texel_size, self.scene.beambake.page_size = 0, 512  # for the sanitizers' sake
        wall = kit.material("BsdfDiffuse", (0.7, 0.65, 0.6))
        kit.sheet("Floor", (0, 0, 0), (6, 0, 0), (0, 4, 0))
        kit.sheet("Ceiling", (0, 0, 3), (0, 4, 0), (4.5, 0, 0), wall)
        kit.sheet("South", (0, 0, 0), (0, 0, 3), (6, 0, 0), wall)
        kit.sheet("North", (0, 4, 0), (6, 0, 0), (0, 0, 3), wall)
        kit.sheet("West", (0, 0, 0), (0, 4, 0), (0, 0, 3), wall)
        kit.sheet("East", (6, 0, 0), (0, 0, 3), (0, 4, 0), wall)
        kit.sheet("Table", (2.5, 2.5, 0.8), (1, 0, 0), (0, 1, 0))
        kit.sheet("Panel", (0.05, 2.6, 0.4), (0, 1, 0), (0, 0, 1), kit.material("Emission", (0.2, 1, 0.3), 6))
        area = kit.lamp("Area", "AREA", (1.5, 1, 2.2), energy=40, color=(1, 0.3, 0.2), shape="RECTANGLE",
                        size=0.8, size_y=0.6)
        area.rotation_euler, area.scale = (0.3, 0, 0.5), (2, 0.5, 1)
        kit.lamp("Bulb", "POINT", (3, 3, 2), energy=60, color=(1, 0.9, 0.7), shadow_soft_size=0.15)
        kit.world((0.3, 0.5, 1), 2)
        self.expect_as_in_cycles([
            ((1.5, 1.2, 0), UP), ((0.6, 3.1, 0), UP), ((5.3, 1, 0), UP), ((3, 3, 0.8), UP),
            ((3, 2.1, 0), UP), ((3, 3, 0), UP), ((6, 2, 2), (-1, 0, 0)), ((1.5, 0, 1), (0, 1, 0)),
            ((3, 4, 1.8), (0, -1, 0)), ((1.5, 2, 3), (0, 0, -1))], samples=512)

    def test_other_lamps_in_a_scene_of_decimetres(self) -> None:
        self.scene.unit_settings.scale_length = 0.1
        self.scene.beambake.texel_size = 0.005
        kit.sheet("Floor", (-6, -2, 0), (12, 0, 0), (0, 4, 0))
        kit.sheet("Awning", (-1, 1, 2), (2, 0, 0), (0, 1, 0))
        kit.lamp("Sun", "SUN", (0, 0, 5), energy=0.5, angle=math.radians(20))
        kit.lamp("Disc", "AREA", (-4, 0, 1), energy=10, shape="DISK", size=1.5)
        kit.lamp("Spot", "SPOT", (4, 0, 3), energy=200, spot_size=0.6, shadow_soft_size=0)
        strip = kit.lamp("Strip", "AREA", (0, 0, 0), energy=5, shape="RECTANGLE", size=0.1, size_y=2)
        strip.parent = kit.place("Rail", None, (-1.5, -1, 0.5), rotation_euler=(0, 0, math.pi / 2))
        tree = kit.lamp("Candle", "POINT", (2, -1, 0.7), energy=10, shadow_soft_size=0,
                        use_nodes=True).data.node_tree
        flame = shaders.add(tree, "Blackbody", 2500)
        shaders.feed(shaders.surface(tree), shaders.add(tree, "Emission", flame, 2))
        self.expect_as_in_cycles([((x, y, 0), UP) for x, y in (
            (-4, 0), (4, 0), (4, 1.5), (-2.3, -1), (-1.5, -0.3), (2, -1), (0, 0.85), (0, 1.15))])

    def hang_image(self) -> Node:
        """A sky that differs on every side, turned about the upright. Returns its Background."""
        up, around = np.meshgrid(np.linspace(0, 1, 64), np.linspace(0, 1, 128), indexing="ij")
        pixels = np.stack([0.1 + around, 0.1 + up, 1.1 + np.sin(2 * np.pi * around), up * 0 + 1], axis=2)
        studio.save(pixels.astype(np.float32), self.folder / "ciel d'été.exr")
        background = kit.world((0, 0, 0), 1.5)
        tree = background.id_data
        turned = shaders.add(tree, "Mapping", shaders.add(tree, "TexCoord"), (0, 0, 0), (0, 0, 1))
        image = bpy.data.images.load("//ciel d'été.exr")
        shaders.feed(background.inputs[0], shaders.add(tree, "TexEnvironment", turned, image=image))
        kit.box("Cube", (0, 0, 0), 1)
        return background

    def test_an_environment_texture_goes_as_it_is(self) -> None:
        self.hang_image()
        self.expect_as_in_cycles(CUBE_FACES)
        self.assertAlmostEqual(self.manifest()["settings"]["sky_rotation"], -math.degrees(1), places=3)

    def test_any_other_world_is_rendered_as_it_lights(self) -> None:
        background = self.hang_image()
        tree = background.id_data
        sky = shaders.add(tree, "TexSky", sun_elevation=0.6, sun_rotation=2)
        lighting = shaders.add(tree, "AddShader", background.outputs[0],
                               shaders.add(tree, "Background", sky, 0.1))
        backdrop = shaders.add(tree, "Background", (9, 0, 0, 1))
        shaders.feed(shaders.surface(tree),
                     shaders.add(tree, "MixShader", shaders.add(tree, "LightPath"), lighting, backdrop))
        self.expect_as_in_cycles(CUBE_FACES)
