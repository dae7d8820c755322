"""What the buttons do."""
from pathlib import Path

import bpy
from bpy.types import Context, Operator

from . import session, settings, viewport
from .bake import USAGE, Failure, Request


def machine_flags() -> list[str]:
    preferences = settings.preferences()
    server = preferences.server.strip()
    if not server:
        return ["--server=", f"--cache={Path(bpy.app.tempdir, 'beambake-cache')}"]
    if not getattr(bpy.app, "online_access", True):
        raise Failure("to bake on a server, allow online access in Blender's preferences", USAGE)
    token_file = bpy.path.abspath(preferences.token_file)
    return [f"--server={server}"] + ([f"--token-file={token_file}"] if token_file else [])


class BEAMBAKE_OT_bake(Operator):
    """Export the scene, bake its lightmaps and show them. You can go on working meanwhile"""
    bl_idname = "beambake.bake"
    bl_label = "Bake"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return not session.is_baking()

    def execute(self, context: Context) -> set[str]:
        viewport.hide()
        scene = context.scene
        try:
            request = Request(bpy.path.abspath(settings.preferences().program), settings.result_folder(scene),
                              machine_flags() + settings.flags(scene), wants_view=True)
        except Failure as failure:
            self.report({"ERROR"}, str(failure))
            return {"CANCELLED"}
        session.start(scene, context.view_layer, request)
        return {"FINISHED"}


class BEAMBAKE_OT_cancel(Operator):
    """Stop the bake, and keep any earlier result"""
    bl_idname = "beambake.cancel"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return session.is_baking()

    def execute(self, context: Context) -> set[str]:
        assert session.bake
        session.bake.cancel()
        return {"FINISHED"}


class BEAMBAKE_OT_show(Operator):
    """Show the last bake in the viewport"""
    bl_idname = "beambake.show"
    bl_label = "Show Result"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        bake = session.bake
        return bool(bake and bake.view and bake.scene_name == context.scene.name and context.mode == "OBJECT")

    def execute(self, context: Context) -> set[str]:
        assert session.bake and session.bake.view
        viewport.show(context.window, context.scene, session.bake.view)
        return {"FINISHED"}


class BEAMBAKE_OT_hide(Operator):
    """Leave the result, and go back to your own scene"""
    bl_idname = "beambake.hide"
    bl_label = "Back to Scene"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> set[str]:
        viewport.hide()
        return {"FINISHED"}


class BEAMBAKE_OT_select(Operator):
    """Select the objects that this warning is about"""
    bl_idname = "beambake.select"
    bl_label = "Select"
    bl_options = {"UNDO", "INTERNAL"}
    __annotations__ = {"warning": bpy.props.IntProperty(min=0)}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(session.bake and context.mode == "OBJECT")

    def execute(self, context: Context) -> set[str]:
        assert session.bake
        viewport.hide()
        objects = context.view_layer.objects
        names = [name for warning in session.bake.warnings[self.warning:][:1] for name in warning.objects]
        found = [objects[name] for name in names if name in objects]
        if not found:
            self.report({"WARNING"}, "The object has been renamed or removed since the bake")
            return {"FINISHED"}
        for obj in objects:
            obj.select_set(obj in found)
        objects.active = found[0]
        return {"FINISHED"}


register, unregister = bpy.utils.register_classes_factory(
    (BEAMBAKE_OT_bake, BEAMBAKE_OT_cancel, BEAMBAKE_OT_show, BEAMBAKE_OT_hide, BEAMBAKE_OT_select))
