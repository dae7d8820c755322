"""Blender's lamps as glTF lights that shine as they do in Cycles.

One of Blender's W/m² is one lux. That is the unit in which the exporter writes glow, so the two match.
"""
import math
from dataclasses import dataclass

import bpy
from bpy.types import Light, Scene
from mathutils import Matrix

from . import shaders, studio
from .glb import Json

# The watts of a square metre of area lamp that is one nit bright. Blender 4.0 corrected it.
AREA_WATTS_PER_NIT = math.pi if bpy.app.version >= (4, 0) else 4

# Cycles fades a spot by a smoothstep and glTF by a square. Over this much of the band, they lose as much.
SPOT_BAND = 3 / 4

MAX_SUN_DEGREES = 90
LEAST_SIDE = 1e-4  # of an area lamp, which Blender lets be 0


@dataclass(frozen=True)
class Lamp:
    """A lamp's data, as it was before the export made it one that the exporter keeps."""
    light: Light
    kind: str
    color: list[float]  # none is over 1
    power: float
    casts_shadow: bool
    sides: tuple[float, float]  # these two are of an area lamp
    is_round: bool
    losses: list[str]


def measure_nodes(light: Light) -> list[float]:
    """What a lamp's nodes multiply its light by, along its axis and a metre away."""
    scene = studio.create(4, 4)
    scene.camera.data.lens = 5000
    sample = light.copy()
    sample.type = "POINT"
    sample = sample.type_recast()
    sample.energy, sample.shadow_soft_size = 4 * math.pi ** 2, 0  # White paint then shows as 1.
    sample.color = (1, 1, 1)
    for name, neutral in (("exposure", 0), ("use_temperature", False), ("normalize", True)):
        if hasattr(sample, name):
            setattr(sample, name, neutral)
    studio.place(scene, sample)

    paint = bpy.data.materials.new("studio")
    paint.use_nodes = True
    shaders.feed(shaders.surface(paint.node_tree), shaders.add(paint.node_tree, "BsdfDiffuse", (1, 1, 1, 1)))
    card = bpy.data.meshes.new("studio")
    card.from_pydata([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], [], [(0, 1, 2)])
    card.materials.append(paint)
    studio.place(scene, card, -1)
    return [float(c) for c in studio.render(scene, 1).mean(axis=(0, 1))[:3]]


def node_tint(light: Light, losses: list[str]) -> list[float]:
    socket = light.use_nodes and light.node_tree and shaders.surface(light.node_tree)
    if not socket:
        return [1, 1, 1]
    emission = shaders.source(socket)
    if shaders.is_plain(emission, "EMISSION"):
        return [c * emission.inputs[1].default_value for c in emission.inputs[0].default_value[:3]]
    if any(node.type.startswith("TEX_") for node in shaders.upstream(socket)):
        losses.append("is baked without its texture or IES profile, as bright as it is along its axis")
    return measure_nodes(light)


def read(light: Light, scene: Scene) -> Lamp:
    losses: list[str] = []
    is_cycles = scene.render.engine == "CYCLES"  # EEVEE ignores a lamp's nodes, its spread and portals.
    tint = node_tint(light, losses) if is_cycles else [1, 1, 1]
    heat = light.temperature_color if getattr(light, "use_temperature", False) else (1, 1, 1)
    color = [max(a * b * c, 0) for a, b, c in zip(light.color, tint, heat)]
    peak = max(1, *color)
    power = light.energy * peak * 2 ** getattr(light, "exposure", 0)
    if power < 0:
        losses.append("has a negative power, so it is left out")

    sides, is_round = (0, 0), False
    if light.type == "AREA":
        sides = light.size, light.size_y if light.shape in ("RECTANGLE", "ELLIPSE") else light.size
        is_round = light.shape in ("DISK", "ELLIPSE")
        if is_cycles and light.cycles.is_portal:
            power = 0
        elif is_cycles and light.spread < math.radians(179):
            losses.append("is baked as if its spread were 180°")
    casts_shadow = light.use_shadow
    if is_cycles:
        casts_shadow = getattr(light.cycles, "cast_shadow", casts_shadow)
    return Lamp(light, light.type, [c / peak for c in color], power, casts_shadow, sides, is_round, losses)


def area_light(lamp: Lamp, world: Matrix) -> Json:
    """Blender scales each side by its own axis, and EXT_lights_area both by the longest axis."""
    scales = [axis.length for axis in world.to_3x3().col]
    width, height = (max(side * scale, LEAST_SIDE) for side, scale in zip(lamp.sides, scales))
    area = width * height * (math.pi / 4 if lamp.is_round else 1)
    power = lamp.power * (1 if getattr(lamp.light, "normalize", True) else area)
    light: Json = {"intensity": power / (AREA_WATTS_PER_NIT * area)}
    if lamp.is_round and math.isclose(width, height, rel_tol=0.01):
        return light | {"type": "disk", "size": math.sqrt(width * height) / max(scales)}
    aspect = width / height  # An ellipse becomes the rectangle of its area and proportions.
    return light | {"type": "rect", "size": math.sqrt(area / aspect) / max(scales),
                    "rect": {"aspect": aspect}}


def punctual_light(lamp: Lamp, world: Matrix, metres_per_unit: float) -> Json:
    data = lamp.light
    power = lamp.power * (1 if getattr(data, "normalize", True) else data.area(matrix_world=world))
    if lamp.kind == "SUN":
        return {"type": "directional", "intensity": power,
                "extras": {"bake_angle": min(math.degrees(data.angle), MAX_SUN_DEGREES)}}
    # Cycles measures the distance from a lamp in units, and the baker in metres.
    light: Json = {"type": lamp.kind.lower(), "intensity": power / (4 * math.pi) * metres_per_unit ** 2,
                   "extras": {"bake_radius": data.shadow_soft_size}}
    if data.use_custom_distance and data.cutoff_distance > 0:
        light["range"] = data.cutoff_distance
    if lamp.kind == "SPOT":
        outer = min(data.spot_size / 2, math.pi / 2)
        band = (1 - math.cos(outer)) * max(data.spot_blend * SPOT_BAND, 1e-3)  # glTF wants inner < outer.
        light["spot"] = {"innerConeAngle": math.acos(math.cos(outer) + band), "outerConeAngle": outer}
    return light


def convert(lamp: Lamp, world: Matrix, metres_per_unit: float) -> tuple[str, Json]:
    """The extension and the light for a lamp on a node that has this matrix."""
    if lamp.kind == "AREA":
        extension, light = "EXT_lights_area", area_light(lamp, world)
    else:
        extension, light = "KHR_lights_punctual", punctual_light(lamp, world, metres_per_unit)
    return extension, {"name": lamp.light.name, "color": lamp.color} | light
