"""Bakes a Blender scene's lightmaps with the beambake command. docs/blender.md is the manual."""
from . import extras, operators, panels, session, settings

# Blender 4.2 and later read blender_manifest.toml instead.
bl_info = {
    "name": "beambake",
    "description": "Bake lightmaps with beambake, here or on a server",
    "version": (1, 0, 0),
    "blender": (3, 4, 0),
    "location": "3D Viewport > Sidebar > beambake",
    "category": "Lighting",
}

MODULES = (settings, extras, session, operators, panels)


def register() -> None:
    for module in MODULES:
        module.register()


def unregister() -> None:
    for module in reversed(MODULES):
        module.unregister()
