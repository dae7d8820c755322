"""A bake's settings, which are saved with the scene, and the preferences, which belong to the machine."""
from pathlib import Path
from typing import Any

import bpy
from bpy.types import AddonPreferences, Context, PropertyGroup, Scene

from .bake import USAGE, Failure

props = bpy.props

# From Blender 4.5, a path must say that it may begin with //.
RELATIVE = {"options": {"PATH_SUPPORTS_BLEND_RELATIVE"}} if bpy.app.version >= (4, 5) else {}


def choices(*words: str) -> list[tuple[str, str, str]]:
    return [(word, word.capitalize(), "") for word in words]


# Each has the name of the baker's setting, and its default. Where a preview has another, it is automatic.
BAKER_SETTINGS = {
    "quality": props.EnumProperty(
        name="Quality", items=choices("preview", "standard", "exact"), default="standard",
        description="How shadows are cast. A preview also has larger texels and rougher bounces"),
    "texel_size": props.FloatProperty(
        name="Texel Size", min=0, max=1000, soft_max=1, step=1, precision=3,
        description="Metres along a texel's side. At 0 the size is chosen to fill one page"),
    "page_size": props.IntProperty(
        name="Page Size", min=0, max=16384,
        description="A page's largest side, from 16 texels. At 0 it is 2048, or 1024 in a preview that "
                    "chooses its texel size"),
    "bounces": props.IntProperty(
        name="Bounces", min=0, max=16, default=2, description="How many times light is reflected"),
    "indirect_quality": props.EnumProperty(
        name="Indirect Quality", items=choices("low", "medium", "high", "auto"), default="auto",
        description="The effort spent on bounces, sky and glow. Auto is medium, or low in a preview"),
    "probes": props.EnumProperty(
        name="Probes", items=choices("none", "auto"), description="Light probes, for things that move"),
    "layers": props.EnumProperty(
        name="Layers", options={"ENUM_FLAG"},
        items=[("direction", "Direction", "Lets normal maps respond"), ("ao", "AO", "Ambient occlusion")]),
    "formats": props.EnumProperty(
        name="Formats", options={"ENUM_FLAG"}, description="Files to write beside the EXR pages",
        items=[(word, word.upper(), "") for word in ("png", "rgbm", "ktx2", "dds", "glb")]),
    "sky_group": props.StringProperty(name="Sky Group", description="The light group of the world"),
    "strict": props.BoolProperty(name="Strict", description="Any warning fails the bake"),
}


class BeambakeSettings(PropertyGroup):
    __annotations__ = BAKER_SETTINGS | {
        "output": props.StringProperty(
            name="Result", subtype="DIR_PATH", **RELATIVE,
            description="The result folder. If empty, it is beside the .blend file and named after it"),
        "file": props.StringProperty(
            name="More Settings", subtype="FILE_PATH", **RELATIVE,
            description="A JSON file with any of the baker's settings. Those changed here win"),
    }


class BeambakePreferences(AddonPreferences):
    """A .blend file from someone else must not choose what is run, or where a token is sent."""
    bl_idname = __package__
    __annotations__ = {
        "program": props.StringProperty(
            name="Program", subtype="FILE_PATH", default="beambake",
            description="The beambake command: a path, or a name to find on the PATH"),
        "server": props.StringProperty(
            name="Server", description="The address of a beambaked. If empty, bakes run on this machine"),
        "token_file": props.StringProperty(
            name="Token File", subtype="FILE_PATH", description="A file that holds the server's token"),
    }

    def draw(self, context: Context) -> None:
        for name in self.__annotations__:
            self.layout.prop(self, name)


def preferences() -> Any:
    return bpy.context.preferences.addons[__package__].preferences


def flag(name: str, value: Any) -> str:
    if name == "texel_size":
        value = f"{value:.6g}" if value else "auto"
    elif name == "formats":
        value = ",".join(["exr", *sorted(value)])
    elif name == "layers":
        value = ",".join(sorted(value))
    option = "--" + name.replace("_", "-")
    return option if value is True else f"{option}={value}"


def flags(scene: Scene) -> list[str]:
    """Only what differs from its default is stated, so the file and a preview's own defaults apply."""
    settings = scene.beambake
    stated = [f"--settings={bpy.path.abspath(settings.file)}"] if settings.file else []
    for name in BAKER_SETTINGS:
        value, rna = getattr(settings, name), settings.bl_rna.properties[name]
        if value != (set() if isinstance(value, set) else rna.default):
            stated.append(flag(name, value))
    return stated


def result_folder(scene: Scene) -> Path:
    output, blend = scene.beambake.output, Path(bpy.data.filepath)
    if bpy.data.filepath:
        return blend.parent / Path(bpy.path.abspath(output or f"//{blend.stem}-baked")).expanduser()
    if not output:
        return Path(bpy.app.tempdir, "baked")
    if output.startswith("//") or not Path(output).expanduser().is_absolute():
        raise Failure("the result folder is relative to the .blend file, so save that first", USAGE)
    return Path(output).expanduser()


def register() -> None:
    bpy.utils.register_class(BeambakePreferences)
    bpy.utils.register_class(BeambakeSettings)
    Scene.beambake = props.PointerProperty(type=BeambakeSettings)


def unregister() -> None:
    del Scene.beambake
    bpy.utils.unregister_class(BeambakeSettings)
    bpy.utils.unregister_class(BeambakePreferences)
