#!/usr/bin/python3 -B
"""Times edits on a one-thread server, from POST to done, as shares of the scene's first job.

The scenes are not part of this project: without them, nothing is measured.
"""

import filecmp
import json
import re
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from rebake import Json, nodes_of, nudge, read_glb, read_options, spread
from speed import Row

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Timing:
    job: Json
    done: float
    first_tiles: float | None


@dataclass
class Server:
    url: str
    log: Path

    def read(self, path: str, body: bytes | None = None) -> bytes:
        with OPENER.open(self.url + path, body) as response:
            return bytes(response.read())

    def upload(self, scene: Path) -> str:
        return str(json.loads(self.read("/v1/scenes", scene.read_bytes()))["id"])

    def bake(self, order: Json) -> Timing:
        """Follows the job as the page does, and fetches its first tiles."""
        start, first_tiles, kind = time.monotonic(), None, b""
        job = json.loads(self.read("/v1/jobs", json.dumps(order).encode()))
        with OPENER.open(f"{self.url}/v1/jobs/{job['id']}/events") as events:
            for line in events:
                field, _, value = line.strip().partition(b": ")
                if field == b"event":
                    kind = value
                elif field == b"data" and kind == b"state":
                    job = json.loads(value)
                elif field == b"data" and kind == b"tiles" and first_tiles is None:
                    self.read(json.loads(value)["url"])
                    first_tiles = time.monotonic() - start
        if job["state"] != "done":
            raise SystemExit(f"A job failed: {job['error']}")
        return Timing(job, time.monotonic() - start, first_tiles)

    def children(self) -> list[str]:
        return re.findall(r'"bake started".* pid=(\d+)', self.log.read_text())


@contextmanager
def serving(build: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        command = [str(build / "beambaked"), "--listen", "127.0.0.1:0", "--threads", "1", "--data",
                   f"{scratch}/data"]
        with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
            try:
                while not (address := re.search(r"http://[\d.:]+", log.read_text())):
                    if process.poll() is not None:
                        raise SystemExit(log.read_text())
                    time.sleep(0.05)
                yield Server(address.group(), log)
            finally:
                process.terminate()


def move(document: Json, number: int) -> Json:
    node = document["nodes"][number]
    nudge(node)
    return {"node": number} | {key: node[key] for key in ("matrix", "translation") if key in node}


def expect_as_fresh(build: Path, server: Server, scene: Path, order: Json, job: Json) -> None:
    folder = server.log.parent
    (folder / "edits.json").write_text(json.dumps(order["edits"]))
    (folder / "settings.json").write_text(json.dumps(order["settings"]))
    (folder / "manifest.json").write_bytes(server.read(f"/v1/jobs/{job['id']}/files/manifest.json"))
    subprocess.run([build / "beambake", "bake", scene, "-o", folder / "fresh", "--server=", "--quiet",
                    "--edits", folder / "edits.json", "--settings", folder / "settings.json"], check=True)
    if not filecmp.cmp(folder / "manifest.json", folder / "fresh" / "manifest.json", shallow=False):
        raise SystemExit("An edit differs from a fresh bake.")


def time_edits(build: Path, scene: Path, settings: Json, prop: str | None) -> Iterator[Row]:
    name = f"{scene.stem}, {'no bounces' if settings else 'defaults'}"
    document, _ = read_glb(scene)
    with serving(build) as server:
        order: Json = {"scene": server.upload(scene), "settings": settings, "edits": []}

        def edit(change: Json) -> Timing:
            order["edits"].append(change)
            return server.bake(order)

        first = server.bake(order).done
        yield Row("first job, s", name, first)
        lights = nodes_of(document, "light")
        moves = [edit(move(document, number)) for number in lights]
        yield from spread("moved light", name, [t.done / first for t in moves])
        yield from spread("its first tiles", name, [(t.first_tiles or t.done) / first for t in moves])
        colours = [edit({"node": number, "color": [0.3, 0.6, 1]}) for number in lights[::2]]
        yield from spread("changed colour", name, [t.done / first for t in colours])
        expect_as_fresh(build, server, scene, order, colours[-1].job)
        if prop:
            yield Row("moved prop", name, edit(move(document, nodes_of(document, prop)[0])).done / first)


def watch_memory(build: Path, scene: Path) -> Iterator[Row]:
    document, _ = read_glb(scene)
    light = nodes_of(document, "light")[0]
    with serving(build) as server:
        order = {"scene": server.upload(scene), "settings": {"texel_size": 0.5, "indirect_quality": "low"}}
        for count in range(1, 1001):
            server.bake(order | {"edits": [{"node": light, "translation": [count / 500, 1.5, 1]}]})
            if count in (100, 1000):
                status = Path(f"/proc/{server.children()[-1]}/status").read_text()
                kib = int(re.findall(r"VmRSS:\s*(\d+)", status)[0])
                yield Row(f"child's MiB after {count} edits", scene.stem, kib / 1024)
        yield Row("children used", scene.stem, len(set(server.children())))


def measure(build: Path, scenes: Path, part: str) -> Iterator[Row]:
    if part == "memory":
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([scenes / "make-rooms", f"{scratch}/rooms.glb", "--side", "1"], check=True)
            yield from watch_memory(build, Path(scratch, "rooms.glb"))
        return
    scene, prop = ("levels/bleach.glb", None) if part == "bleach" else ("real/dungeon.glb", "barrel_large")
    yield from time_edits(build, scenes / scene, {}, prop)
    yield from time_edits(build, scenes / scene, {"bounces": 0}, prop)


def main() -> None:
    options = read_options(__doc__, ["bleach", "dungeon", "memory"])
    for part in options.parts:
        for row in measure(options.build, options.shared / "scenes", part):
            print(f"{row.measure:32} {row.scene:22} {row.value:9.3f}", flush=True)


if __name__ == "__main__":
    main()
