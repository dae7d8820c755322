"""One bake, as a series of other processes, so that Blender neither waits nor has its data changed.

1. The scene is written to a file, and a second Blender exports that copy. The exporter repairs meshes, leaves
   edit mode and plays animations, so it must not run on the user's own.
2. The beambake command bakes the export, here or on a server.
3. A second Blender turns the result into a library that the viewport can link.
"""
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene, ViewLayer

# The command's own exit statuses.
INTERNAL, USAGE, BAD_SCENE, STRICT, CANCELLED = 1, 2, 3, 5, 6

PROGRESS_LINE = re.compile(r"\[[#-]+\] +(\d+)% (.*)")
WARNING_LINE = re.compile(r"warning: ((?:node (\d+))?.*) \[\w+\]")
ERROR_LINE = re.compile(r"^beambake: (.*)", re.MULTILINE)

PACKAGE = Path(__file__).parent
START_WORKER = ("import importlib, sys; sys.path.insert(0, sys.argv[-4]); "
                "importlib.import_module(sys.argv[-3] + '.worker').main()")


class Failure(Exception):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class BakeWarning:
    message: str
    objects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    program: str
    result: Path
    flags: list[str]  # for the command; they, and files that they name, win over the world and the units
    wants_view: bool


def is_strict(flags: list[str]) -> bool:
    """As the command takes them: flags win over files, and of either the last wins."""
    in_files, in_flags = False, None
    for flag, following in zip(flags, [*flags[1:], ""]):
        name, is_joined, value = flag.partition("=")
        if flag in ("--strict", "--no-strict"):
            in_flags = flag == "--strict"
        elif name == "--settings":
            with suppress(OSError, ValueError, KeyError, TypeError):  # The command names a file's fault.
                in_files = json.loads(Path(value if is_joined else following).read_bytes())["strict"] is True
    return in_files if in_flags is None else in_flags


class Bake:
    """Starts at once. Call `poll` until it returns True, and `close` when the view is no longer needed."""

    def __init__(self, scene: Scene, view_layer: ViewLayer, request: Request) -> None:
        self.scene_name: str = scene.name
        self.request = request
        self.stage, self.fraction = "export", 0.0
        self.warnings: list[BakeWarning] = []
        self.status: int | None = None  # an exit status, once it has ended
        self.error = ""
        self.view: Path | None = None
        self._folder = Path(tempfile.mkdtemp(prefix="beambake-", dir=bpy.app.tempdir))
        self._owners: list[str] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._is_cancelled = False
        self._steps = self._run(scene, view_layer)
        self.poll()

    def poll(self) -> bool:
        """Goes on as far as it can without waiting, and says whether the bake has ended."""
        if self.status is None:
            try:
                next(self._steps)
            except StopIteration:
                self.status = 0
            except Failure as failure:
                self.status, self.error = failure.status, str(failure)
            except OSError as error:
                self.status, self.error = INTERNAL, str(error)
        return self.status is not None

    def cancel(self) -> None:
        """On SIGTERM the command keeps an earlier result as it was, and cancels its job on a server."""
        self._is_cancelled = True
        if self._process:
            self._process.terminate()

    def close(self) -> None:
        self.cancel()
        if self._process:
            try:
                self._process.wait(timeout=5)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self.poll()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _run(self, scene: Scene, view_layer: ViewLayer) -> Iterator[None]:
        program = shutil.which(self.request.program)
        if not program:
            raise Failure(f'there is no program "{self.request.program}": name the beambake command in the '
                          "add-on's preferences, or in a script with --program", USAGE)
        copy = self._write_copy(scene, view_layer)
        # The copy's drivers may run Python only where the original's may.
        trusted = bpy.context.preferences.filepaths.use_scripts_auto_execute and not bpy.app.autoexec_fail
        yield from self._work("export", ["-y" if trusted else "-Y", str(copy)], BAD_SCENE)
        copy.unlink()
        exported = json.loads((self._folder / "export.json").read_bytes())
        self._owners = exported["owners"]
        self._add_warnings(exported["warnings"])
        if self.warnings and is_strict(self.request.flags):
            raise Failure("the export has warnings, and the bake is strict", STRICT)

        yield from self._bake([program, "bake", str(self._folder / "scene.glb"),
                               f"--output={self.request.result}",
                               f"--settings={self._folder / 'settings.json'}", *self.request.flags])
        if self.request.wants_view:
            yield from self._make_view()

    def _make_view(self) -> Iterator[None]:
        """The result is in place by now, so the bake has succeeded whatever becomes of this."""
        self.stage, self.fraction = "view", 1.0
        try:
            yield from self._work("view", [], INTERNAL)
            self.view = self._folder / "lit.blend"
        except (Failure, OSError) as error:
            if not self._is_cancelled:
                self.warnings.append(BakeWarning(f"The result is baked, but cannot be shown: {error}"))

    def _write_copy(self, scene: Scene, view_layer: ViewLayer) -> Path:
        for obj in view_layer.objects:
            if obj.mode == "EDIT":
                obj.update_from_editmode()
        for layer in scene.view_layers:
            layer.update()
        self.warnings += [BakeWarning(f'Image "{image.name}" is baked without its unsaved changes.')
                          for image in bpy.data.images if image.is_dirty and image.users]
        (self._folder / "request.json").write_text(json.dumps(
            {"scene": scene.name, "view_layer": view_layer.name, "result": str(self.request.result)}))
        path = self._folder / "copy.blend"
        bpy.data.libraries.write(str(path), {scene}, path_remap="ABSOLUTE")
        return path

    def _wait_for(self, command: list[str]) -> Iterator[None]:
        """Its output goes to files, which unlike pipes can neither fill up nor block. If it succeeds in spite
        of a cancel, that counts, since the command has then replaced the result."""
        if self._is_cancelled:
            raise Failure("cancelled", CANCELLED)
        with (self._folder / "stdout").open("wb") as out, (self._folder / "stderr").open("wb") as err:
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        while self._process.poll() is None:
            yield
        if self._is_cancelled and self._exit_status() != 0:
            raise Failure("cancelled", CANCELLED)

    def _exit_status(self) -> int:
        assert self._process
        return self._process.returncode

    def _text(self, name: str) -> str:
        path = self._folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def _work(self, task: str, arguments: list[str], status_if_failed: int) -> Iterator[None]:
        yield from self._wait_for([
            bpy.app.binary_path, "--background", "--factory-startup", "-noaudio", *arguments,
            "--python-exit-code", "1", "--python-expr", START_WORKER,
            "--", str(PACKAGE.parent), PACKAGE.name, task, str(self._folder)])
        if self._exit_status() != 0:
            print(self._text("stderr"))
            cause = self._text("failure.txt") or f"Blender ended with status {self._exit_status()}"
            raise Failure(f"the {task} failed: {cause}", status_if_failed)

    def _bake(self, command: list[str]) -> Iterator[None]:
        self.stage = "start"
        for _ in self._wait_for(command):
            for percent, stage in PROGRESS_LINE.findall(self._text("stderr"))[-1:]:
                self.stage, self.fraction = stage, int(percent) / 100
            yield
        status = self._exit_status()
        if status == 0:
            manifest = json.loads((self.request.result / "manifest.json").read_bytes())
            self._add_warnings(manifest["warnings"])
            return
        said = self._text("stderr")  # A bake that fails has no manifest.
        self._add_warnings([{"message": message, "nodes": [int(node)] if node else []}
                            for message, node in WARNING_LINE.findall(said)])
        if status < 0:
            raise Failure(f"beambake was ended by signal {-status}", INTERNAL)
        causes = ERROR_LINE.findall(said)
        raise Failure(causes[-1] if causes else f"beambake ended with status {status}", status)

    def _add_warnings(self, warnings: list[dict[str, Any]]) -> None:
        for warning in warnings:
            nodes = [warning["node"]] if "node" in warning else warning.get("nodes", [])
            names = {self._owners[node] for node in nodes if node < len(self._owners)} - {""}
            self.warnings.append(BakeWarning(warning["message"], tuple(sorted(names))))
