"""The panels: the bake's in the viewport's sidebar, and an object's and a lamp's among their properties."""
import textwrap

import bpy
from bpy.types import Context, Panel, UILayout

from . import extras, session, settings, viewport
from .bake import CANCELLED, Bake

LETTER_PIXELS = 6.5
MARGIN_PIXELS = 60


def paragraph(layout: UILayout, context: Context, text: str) -> None:
    """A label does not wrap."""
    pixels = context.region.width / context.preferences.system.ui_scale - MARGIN_PIXELS
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(int(pixels / LETTER_PIXELS), 10)):
        column.label(text=line, translate=False)


def fields(layout: UILayout, owner: object, names: list[str]) -> None:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(owner, name)


def draw_progress(layout: UILayout, bake: Bake) -> None:
    text = f"{bake.fraction:.0%} {bake.stage}"
    if hasattr(layout, "progress"):
        layout.progress(factor=bake.fraction, text=text)
    else:
        layout.label(text=text, icon="TIME")
    layout.operator("beambake.cancel", icon="CANCEL")


def draw_outcome(layout: UILayout, context: Context, bake: Bake) -> None:
    if bake.error:
        box = layout.box()
        box.alert = (bake.status, bake.error) != (CANCELLED, "cancelled")
        paragraph(box, context, bake.error[0].upper() + bake.error[1:])
    elif bake.status == 0:
        paragraph(layout, context, f"Baked into {bake.request.result}")
    for number, warning in enumerate(bake.warnings):
        box = layout.box()
        if warning.objects:
            text = warning.objects[0] if len(warning.objects) == 1 else f"{len(warning.objects)} objects"
            box.operator("beambake.select", text=text, translate=False, icon="ERROR").warning = number
        paragraph(box, context, warning.message)


class SidebarPanel(Panel):
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "beambake"


class BEAMBAKE_PT_bake(SidebarPanel):
    bl_label = "Bake"

    def draw(self, context: Context) -> None:
        layout, bake = self.layout, session.bake
        if bake and session.is_baking():
            draw_progress(layout, bake)
        else:
            layout.operator("beambake.bake", icon="LIGHT_SUN")
        if viewport.is_view(context.scene):
            layout.operator("beambake.hide", icon="LOOP_BACK")
            layout.prop(context.scene.view_settings, "exposure")
        elif bake and bake.view:
            layout.operator("beambake.show", icon="HIDE_OFF")
        if bake:
            draw_outcome(layout, context, bake)


class BEAMBAKE_PT_settings(SidebarPanel):
    bl_label = "Settings"

    def draw(self, context: Context) -> None:
        fields(self.layout, viewport.source_of(context.scene).beambake,
               ["output", *settings.BAKER_SETTINGS, "file"])
        fields(self.layout, settings.preferences(), ["server"])


class BEAMBAKE_PT_object(Panel):
    bl_label = "beambake"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "object"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and context.object.type != "LIGHT")

    def draw(self, context: Context) -> None:
        fields(self.layout, context.object, list(extras.PROPERTIES))


class BEAMBAKE_PT_light(Panel):
    bl_label = "beambake"
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "data"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(context.object and context.object.type == "LIGHT")

    def draw(self, context: Context) -> None:
        fields(self.layout, context.object, ["beambake_group", "beambake_mode", "beambake_cast_shadow"])


register, unregister = bpy.utils.register_classes_factory(
    (BEAMBAKE_PT_bake, BEAMBAKE_PT_settings, BEAMBAKE_PT_object, BEAMBAKE_PT_light))
