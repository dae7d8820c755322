"""A bake in a build script: its arguments, what it prints, and its exit status."""
import argparse
import signal
import sys
import time
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from . import settings, worker
from .bake import BAD_SCENE, USAGE, Bake, Failure, Request

POLL_SECONDS = 0.05

IMPORTERS = {".fbx": ("import_scene", "fbx"), ".obj": ("wm", "obj_import")}


def parser() -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        prog="blender -b [FILE.blend] -P script.py --", allow_abbrev=False,
        epilog="Any other flag goes to `beambake bake`, and wins over the scene's settings.")
    made.add_argument("-o", "--output", type=Path, help="the result folder; by default, the scene's")
    made.add_argument("--import", dest="imports", type=Path, action="append", default=[], metavar="FILE",
                      help="an FBX or OBJ file to add to the .blend file, or to an empty scene")
    made.add_argument("--program", default="beambake", help="the beambake command")
    return made


def import_file(path: Path) -> None:
    if path.suffix.lower() not in IMPORTERS:
        raise Failure(f"--import takes an .fbx or .obj file, not {path}", USAGE)
    if not path.is_file():
        raise Failure(f"there is no file {path}", BAD_SCENE)
    group, name = IMPORTERS[path.suffix.lower()]
    try:
        getattr(getattr(bpy.ops, group), name)(filepath=str(path.absolute()))
    except RuntimeError as error:
        raise Failure(f"cannot import {path}: {str(error).strip()}", BAD_SCENE) from error


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def follow(bake: Bake) -> None:
    def cancel(*_: Any) -> None:
        bake.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, cancel)
    said = ""
    while not bake.poll():
        line = f"{bake.fraction:4.0%} {bake.stage}"
        if line != said:
            say(said := line)
        time.sleep(POLL_SECONDS)
    for warning in bake.warnings:
        say(f"warning: {warning.message}")


def run(arguments: list[str]) -> None:
    own, flags = parser().parse_known_args(arguments)
    if not bpy.data.filepath:
        if not (own.imports and own.output):
            raise Failure("name a .blend file before -P, or give both --import and --output", USAGE)
        bpy.ops.wm.read_homefile(use_empty=True)
    if not hasattr(Scene, "beambake"):
        settings.register()
    worker.allow_old_importers()
    for path in own.imports:
        import_file(path)

    scene = bpy.context.scene
    result = own.output.absolute() if own.output else settings.result_folder(scene)
    bake = Bake(scene, bpy.context.view_layer,
                Request(own.program, result, settings.flags(scene) + flags, wants_view=False))
    try:
        follow(bake)
    finally:
        bake.close()
    if bake.status:
        raise Failure(bake.error, bake.status)
    say(f"Baked into {result}")


def main() -> int:
    try:
        run(sys.argv[sys.argv.index("--") + 1:] if "--" in sys.argv else [])
    except Failure as failure:
        say(f"beambake: {failure}")
        return failure.status
    return 0
