#!/usr/bin/python3
"""Checks that includes run one way. Usage: tests/includes.py [ROOT]

A file may include from its own layer and from those on lower rows. Layers on one row are strangers.
"""
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer is a folder, a file, or a .c and its .h.
CORE = """
    baker.c
    stages
    baker.h
    tools/diff
    tools/render diagnose exec io/manifest
    integrate
    visibility post roles probes
    settings build_id
    lights film io/gltf
    atlas
    accel
    scene
    io/image
    base
"""
SERVER = """
    main
    routes
    options
    scheduler
    queue worker
    farm
    attempt
    http store child
    job log keyring supervisor
    disk duration encoding tiles timestamp
"""

# How the name of a library's header starts, and the only layers that may know it.
LIBRARIES = {
    "Imf": "core/io/image",
    "archive": "server/store",
    "curl/": "host client",
    "draco/": "core/io/gltf",
    "jpeglib": "core/io/image core/build_id",
    "meshoptimizer": "core/io/gltf core/visibility core/build_id",
    "microhttpd": "server/http",
    "nats/": "server/farm",
    "openexr": "core/io/image core/build_id",
    "popt": "server/options client",
    "seccomp": "host",
    "spng": "core/io/image core/build_id",
    "sqlite3": "server/store",
    "systemd/": "server/http server/supervisor",
    "webp/": "core/io/image core/build_id",
    "xxhash": "core/exec server/farm server/worker",
    "zstd": "core/io/image core/build_id",
}

# The core opens no file or socket, and starts no thread.
NOT_IN_CORE = ("dirent", "fcntl", "netdb", "pthread", "signal", "sys/socket", "threads", "unistd", "uv")


def rows_of(folder: str, rows: str) -> list[list[str]]:
    return [[f"{folder}/{name}" for name in row.split()] for row in rows.strip().splitlines()]


def stack(*rows: list[str]) -> dict[str, set[str]]:
    """What each layer of one program may include."""
    return {layer: {layer}.union(*rows[i + 1:]) for i, row in enumerate(rows) for layer in row}


SHARED = [["host"], *rows_of("core", CORE)]
ALLOWED = stack(*rows_of("server", SERVER), *SHARED) | stack(["client"], *SHARED)


def layer_of(path: Path) -> str | None:
    return next((str(p) for p in (path, path.with_suffix(""), *path.parents) if str(p) in ALLOWED), None)


def may_know(layer: str, header: str) -> bool:
    if layer.startswith("core/") and header.removesuffix(".h") in NOT_IN_CORE:
        return False
    return all(layer in layers.split() for start, layers in LIBRARIES.items() if header.startswith(start))


def faults(root: Path) -> Iterator[str]:
    files = sorted(path.relative_to(root) for top in ("core", "host", "server", "client")
                   for path in (root / top).rglob("*") if path.suffix in (".c", ".cc", ".h"))
    for empty in sorted(ALLOWED.keys() - map(layer_of, files)):
        yield f"{empty}: this layer has no files"

    headers: graphlib.TopologicalSorter[Path] = graphlib.TopologicalSorter()
    for file in files:
        layer = layer_of(file)
        if not layer:
            yield f"{file}: is in no layer"
            continue
        for opening, name in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', (root / file).read_text(), re.M):
            if opening == '"' or Path(name) in files:
                headers.add(file, Path(name))
                if Path(name) not in files:
                    yield f"{file}: {name} is no path from the root"
                elif layer_of(Path(name)) not in ALLOWED[layer]:
                    yield f"{file}: {name} is not below {layer}"
            elif not may_know(layer, name):
                yield f"{file}: <{name}> is not for {layer}"
    try:
        headers.prepare()
    except graphlib.CycleError as cycle:
        yield "these include each other: " + ", ".join(map(str, cycle.args[1][1:]))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent)) or None)
