"""What a second Blender does for a bake, in the background. Its last arguments are a task and a folder."""
import json
import sys
import traceback
from pathlib import Path

import bpy
import numpy as np

from . import export, lit_scene


def allow_old_importers() -> None:
    """Blender 3.4's importers use an alias that Debian's numpy has dropped."""
    vars(np).setdefault("bool", bool)


def main() -> None:
    task, folder = sys.argv[-2], Path(sys.argv[-1])
    request = json.loads((folder / "request.json").read_bytes())
    allow_old_importers()
    try:
        if task == "export":
            scene = bpy.data.scenes[request["scene"]]
            answer = export.export(scene, scene.view_layers[request["view_layer"]], folder)
            (folder / "export.json").write_text(json.dumps(answer))
        else:
            lit_scene.build(Path(request["result"]), folder)
    except Exception as error:
        traceback.print_exc()
        # An operator's error holds a whole traceback, which ends with the cause and then its place.
        lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
        (folder / "failure.txt").write_text(lines[-1] if lines else repr(error), encoding="utf-8")
        sys.exit(1)
