#!/usr/bin/python3 -B
"""Times rebakes against fresh bakes, on the command line, and prints the ratios.

The scenes are not part of this project: without them, nothing is measured.
"""

import argparse
import filecmp
import json
import shutil
import statistics
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator

from speed import Bench, Row

Json = dict[str, Any]

SAMPLES = 5  # of lights or vases, evenly spread through the file
STEP_METRES = 0.3
NO_BOUNCES = ["--bounces", "0"]


def read_glb(path: Path) -> tuple[Json, bytes]:
    content = path.read_bytes()
    end = 20 + struct.unpack_from("<I", content, 12)[0]
    return json.loads(content[20:end]), content[end:]


def write_glb(path: Path, document: Json, rest: bytes) -> None:
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    path.write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON")
                     + text + rest)


def nodes_of(document: Json, kind: str) -> list[int]:
    """A few of the lights, or of the objects that are named `kind`."""
    def suits(node: Json) -> bool:
        if kind == "light":
            return "KHR_lights_punctual" in node.get("extensions", {})
        return "mesh" in node and node.get("name") == kind

    found = [number for number, node in enumerate(document["nodes"]) if suits(node)]
    return [found[len(found) * (2 * i + 1) // (2 * SAMPLES)] for i in range(SAMPLES)]


def nudge(node: Json) -> None:
    values, x = (node["matrix"], 12) if "matrix" in node else (node.setdefault("translation", [0, 0, 0]), 0)
    values[x] += STEP_METRES


def spread(measure: str, scene: str, values: list[float]) -> Iterator[Row]:
    yield Row(f"{measure}, median", scene, statistics.median(values))
    yield Row(f"{measure}, worst", scene, max(values))


def move_things(bench: Bench, scene: Path, kind: str) -> Iterator[Row]:
    """Moves one after another, and then checks the last rebake against a fresh bake."""
    cache, moved, kept = (bench.scratch / name for name in ("cache", "moved.glb", "kept"))
    cached = [*NO_BOUNCES, "--cache", str(cache)]
    first = bench.bake(scene, cached)
    cache_bytes = sum(entry.stat().st_size for entry in cache.iterdir())
    document, rest = read_glb(scene)
    rebakes, traced = [], []
    for number in nodes_of(document, kind):
        nudge(document["nodes"][number])
        write_glb(moved, document, rest)
        rebakes.append(bench.bake(moved, cached))
        traced.append(json.loads((first.folder / "report.json").read_text())["lights"]["traced"])
    first.folder.rename(kept)
    fresh = bench.bake(moved, NO_BOUNCES)
    if not filecmp.cmp(kept / "manifest.json", fresh.folder / "manifest.json", shallow=False):
        raise SystemExit("A rebake differs from a fresh bake.")
    shutil.rmtree(kept)
    shutil.rmtree(cache)

    name = f"{scene.stem}, a {kind} moves"
    yield from spread(f"lights traced of {fresh.lights}", name, traced)
    yield from spread("direct / fresh", name, [b.direct_seconds / fresh.direct_seconds for b in rebakes])
    yield from spread("whole command / fresh", name, [b.wall_seconds / fresh.wall_seconds for b in rebakes])
    yield Row("filling the cache / fresh", scene.stem, first.wall_seconds / fresh.wall_seconds)
    yield Row("cache, MB", scene.stem, cache_bytes / 1e6)


def read_options(description: str | None, parts: list[str]) -> argparse.Namespace:
    """Gives `build`, `shared` and the chosen `parts`, of which there are none if the scenes are missing."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", choices=parts, help="one part of it")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has beambake and beambaked")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has scenes/")
    options = parser.parse_args()
    options.parts = [options.only] if options.only else parts
    if not (options.shared / "scenes").is_dir():
        print(f"There is no {options.shared}, so there are no scenes to rebake.", file=sys.stderr)
        options.parts = []
    return options


def main() -> None:
    parts: dict[str, Callable[[Bench], Iterator[Row]]] = {
        "level": lambda bench: move_things(bench, bench.shared / "scenes" / "levels" / "bleach.glb", "light"),
        "prop": lambda bench: move_things(bench, bench.rooms(6, []), "vase"),
    }
    options = read_options(__doc__, list(parts))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.build / "beambake", options.shared, Path(scratch))
        for part in options.parts:
            for row in parts[part](bench):
                print(f"{row.measure:40} {row.scene:26} {row.value:9.2f}", flush=True)


if __name__ == "__main__":
    main()
