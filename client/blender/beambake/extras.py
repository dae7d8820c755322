"""Widgets for the `bake_` custom properties, which stay plain ones so that any export carries them.

`obj.beambake_role` reads and writes `obj["bake_role"]`, and stores nothing of its own. Choosing what an
object would inherit anyway removes the custom property.
"""
from typing import Any

import bpy
from bpy.types import ID, Object

AUTOMATIC = ("auto", "Automatic", "Inherited from the parent, or else decided by the baker")
YES_OR_NO = {True: "", False: ""}

ROLES = {"static": "Has texels, blocks light and reflects it",
         "moving": "Is lit as it stands, and casts no shadow on other things",
         "hidden": "Is never drawn, as a collider is not",
         "backdrop": "Surrounds the scene from afar. If it glows, it adds to the sky",
         "outline": "Is a shell, turned inside out, around another mesh",
         "lod": "Is a coarser level of detail"}
MODES = {"baked": "All of its light is baked",
         "indirect": "Its bounces are baked, and the engine keeps it live",
         "shadowmask": "Its bounces and its shadows are baked, and the engine keeps it live",
         "none": "It is left out"}


def store(owner: ID, key: str, value: Any) -> None:
    if value is None:
        owner.pop(key, None)
    else:
        owner[key] = value


def choice(key: str, name: str, description: str, meanings: dict[Any, str]) -> Any:
    values = [None, *meanings]
    words = [{True: "yes", False: "no"}.get(value, value) for value in meanings]
    items = [AUTOMATIC, *((w, "LOD" if w == "lod" else w.capitalize(), m)
                          for w, m in zip(words, meanings.values()))]
    return bpy.props.EnumProperty(
        name=name, description=description, items=items, options=set(),
        get=lambda self: values.index(self.get(key)) if self.get(key) in values else 0,
        set=lambda self, index: store(self, key, values[index]))


def inherited(obj: Object, key: str, default: Any) -> Any:
    kinds: tuple[type, ...] = (str,) if isinstance(default, str) else (int, float)
    while obj and not isinstance(obj.get(key), kinds):
        obj = obj.parent
    return type(default)(obj[key]) if obj else default


def inheriting(make: Any, key: str, default: Any, **details: Any) -> Any:
    def put(obj: Object, value: Any) -> None:
        store(obj, key, None if value == inherited(obj.parent, key, default) else value)

    return make(default=default, options=set(), get=lambda obj: inherited(obj, key, default), set=put,
                **details)


PROPERTIES = {
    "beambake_role": choice("bake_role", "Role", "What the object is to the bake", ROLES),
    "beambake_cast_shadow": choice("bake_cast_shadow", "Cast Shadow", "Whether it casts shadows", YES_OR_NO),
    "beambake_receive_light": choice("bake_receive_light", "Receive Light", "Whether it gets texels",
                                     YES_OR_NO),
    "beambake_detail": choice("bake_detail", "Fine Detail", "Whether shadow maps draw its shadows",
                              YES_OR_NO),
    "beambake_texel_scale": inheriting(bpy.props.FloatProperty, "bake_texel_scale", 1.0, name="Texel Scale",
                                       min=0.001, max=1000, soft_min=0.1, soft_max=8,
                                       description="Multiplies its texels per metre"),
    "beambake_group": inheriting(bpy.props.StringProperty, "bake_group", "", name="Light Group",
                                 description="Lamps and glow of one name get a layer of their own"),
    "beambake_mode": choice("bake_mode", "Light Mode", "What is baked of a lamp", MODES),
}


def register() -> None:
    for name, definition in PROPERTIES.items():
        setattr(Object, name, definition)


def unregister() -> None:
    for name in PROPERTIES:
        delattr(Object, name)
