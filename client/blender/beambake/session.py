"""The bake in hand or the last one, and the timer that follows it. None of this is saved with a file."""
from typing import Any

import bpy
from bpy.types import Scene, ViewLayer

from . import viewport
from .bake import Bake, Request

POLL_SECONDS = 0.2

bake: Bake | None = None


def is_baking() -> bool:
    return bool(bake and bake.status is None)


def start(scene: Scene, view_layer: ViewLayer, request: Request) -> Bake:
    global bake
    forget()
    bake = Bake(scene, view_layer, request)
    bpy.app.timers.register(follow, first_interval=POLL_SECONDS)
    return bake


def follow() -> float | None:
    """The timer. It returns the seconds until its next call, or None after the bake's end."""
    if not bake:
        return None
    has_ended = bake.poll()
    windows = bpy.context.window_manager.windows
    for window in windows:
        for area in window.screen.areas:
            area.tag_redraw()
    if not has_ended:
        return POLL_SECONDS
    for window in windows:
        active = window.view_layer.objects.active
        is_editing = active and active.mode != "OBJECT"  # The panel then offers the result.
        if bake.view and window.scene.name == bake.scene_name and not is_editing:
            with bpy.context.temp_override(window=window):
                bpy.ops.beambake.show("EXEC_DEFAULT", True)
            break
    return None


@bpy.app.handlers.persistent  # type: ignore[misc]
def forget(*_: Any) -> None:
    global bake
    if bpy.app.timers.is_registered(follow):
        bpy.app.timers.unregister(follow)
    if bake:
        bake.close()
    bake = None


@bpy.app.handlers.persistent  # type: ignore[misc]
def hide_view(*_: Any) -> None:
    """Keeps the view out of a saved file, and takes it out of one that was recovered."""
    viewport.hide()


HANDLERS = (("load_pre", forget), ("load_post", hide_view), ("save_pre", hide_view))


def register() -> None:
    for event, handler in HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    for event, handler in HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
    viewport.hide()
    forget()
