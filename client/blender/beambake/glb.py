"""Edits the JSON of a GLB file, and leaves its binary chunk as it is."""
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mathutils import Matrix, Quaternion

Json = dict[str, Any]

HEADER = struct.Struct("<4sIII4s")  # the file's, and then the JSON chunk's


def read(path: Path) -> tuple[Json, bytes]:
    """The document, and the chunks that follow it."""
    with path.open("rb") as file:
        size = HEADER.unpack(file.read(HEADER.size))[3]
        return json.loads(file.read(size)), file.read()


def write(path: Path, document: Json, rest: bytes) -> None:
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    with path.open("wb") as file:
        file.writelines([HEADER.pack(b"glTF", 2, HEADER.size + len(text) + len(rest), len(text), b"JSON"),
                         text, rest])


def add_light(document: Json, node: Json, extension: str, light: Json) -> None:
    if extension not in document.setdefault("extensionsUsed", []):
        document["extensionsUsed"].append(extension)
    lights = document.setdefault("extensions", {}).setdefault(extension, {"lights": []})["lights"]
    if light not in lights:
        lights.append(light)
    node.setdefault("extensions", {})[extension] = {"light": lights.index(light)}


def remove_lights(document: Json) -> None:
    extension = "KHR_lights_punctual"
    for owner in (document, *document.get("nodes", [])):
        if owner.get("extensions", {}).pop(extension, None) and not owner["extensions"]:
            del owner["extensions"]
    for key in ("extensionsUsed", "extensionsRequired"):
        if extension in document.get(key, []):
            document[key].remove(extension)
            if not document[key]:
                del document[key]


class Placed(NamedTuple):
    number: int
    parent: int | None
    world: Matrix


def walk(document: Json) -> Iterator[Placed]:
    """The nodes of an export's scene, parents first. Blender's exporter writes no `matrix`."""
    pending: list[tuple[int, int | None, Matrix]] = [
        (root, None, Matrix()) for root in document["scenes"][document.get("scene", 0)].get("nodes", [])]
    while pending:
        number, parent, above = pending.pop()
        node = document["nodes"][number]
        x, y, z, w = node.get("rotation", (0, 0, 0, 1))
        world = above @ Matrix.LocRotScale(node.get("translation"), Quaternion((w, x, y, z)),
                                           node.get("scale"))
        yield Placed(number, parent, world)
        pending += [(child, number, world) for child in node.get("children", [])]
