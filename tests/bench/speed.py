#!/usr/bin/python3
"""Times exact direct light beside a ray tracer, prints a table, and writes it as JSON.

Every figure is a ratio from one run. The ray tracer and the scenes are not part of this project:
without them, the rows that need them are left out.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Iterator

LEVELS = ["darkzone", "bleach", "aneurysm", "oacmpdm3"]
DIRECT_ONLY = ["--quality", "exact", "--bounces", "0", "--no-polish"]


@dataclass
class Row:
    measure: str
    scene: str
    value: float


@dataclass
class Bake:
    folder: Path
    wall_seconds: float
    cpu_seconds: float
    direct_seconds: float
    peak_bytes: int
    lights: int


@dataclass
class Bench:
    program: Path
    shared: Path
    scratch: Path

    def bake(self, scene: Path, flags: list[str], threads: int = 1, isa: str = "") -> Bake:
        folder = self.scratch / "result"
        command = [str(self.program), "bake", str(scene), "-o", str(folder), "--server=", "--quiet"]
        command += ["--texel-size", "0.1", "--threads", str(threads), *flags]
        start = time.monotonic()
        subprocess.run(command, check=True, env=os.environ | {"BEAMBAKE_ISA": isa})
        wall = time.monotonic() - start
        report = json.loads((folder / "report.json").read_text())
        cpu = report["cpu_seconds"]
        return Bake(folder, wall, sum(cpu.values()), cpu["direct"], report["peak_memory_bytes"],
                    report["lights"]["total"])

    def ray_seconds(self, bake: Bake) -> float:
        command = [str(self.shared / "reference" / "baseline"), str(bake.folder), "--samples", "16"]
        return float(json.loads(subprocess.check_output(command))["samples_16"]["cpu_seconds"])

    def rooms(self, side: int, flags: list[str]) -> Path:
        path = self.scratch / f"rooms-{side}.glb"
        subprocess.run([str(self.shared / "scenes" / "make-rooms"), str(path), "--side", str(side), *flags],
                       check=True)
        return path


def against_rays(bench: Bench, scenes: list[Path]) -> Iterator[Row]:
    leads = []
    for scene in scenes:
        bake = bench.bake(scene, DIRECT_ONLY)
        rays = bench.ray_seconds(bake)
        leads.append(rays / bake.direct_seconds)
        yield Row("direct, CPU seconds", scene.stem, bake.direct_seconds)
        yield Row("peak memory, MB", scene.stem, bake.peak_bytes / 1e6)
        yield Row("Embree at 16 samples / direct", scene.stem, leads[-1])
        yield Row("Embree at 16 samples / whole command", scene.stem, rays / bake.cpu_seconds)
    yield Row("Embree at 16 samples / direct", "geometric mean", math.prod(leads) ** (1 / len(leads)))


def against_itself(bench: Bench, scene: Path) -> Iterator[Row]:
    one, two = (bench.bake(scene, DIRECT_ONLY, threads) for threads in (1, 2))
    yield Row("wall time, 1 thread / 2 threads", scene.stem, one.wall_seconds / two.wall_seconds)
    portable = bench.bake(scene, DIRECT_ONLY, isa="portable")
    yield Row("direct, portable / fastest path", scene.stem, portable.direct_seconds / one.direct_seconds)


def growth(bench: Bench) -> Iterator[Row]:
    small, large = (bench.bake(bench.rooms(side, ["--bare"]), DIRECT_ONLY) for side in (12, 38))
    step = "bare rooms, 1,444 / 144"
    more_lights = large.lights / small.lights
    yield Row("direct for each light", step, large.direct_seconds / small.direct_seconds / more_lights)
    yield Row("CPU time", step, large.cpu_seconds / small.cpu_seconds)
    yield Row("peak memory", step, large.peak_bytes / small.peak_bytes)


def measure(bench: Bench, own: list[Path]) -> Iterator[Row]:
    levels = bench.shared / "scenes" / "levels"
    if (bench.shared / "reference").is_dir():
        yield from against_rays(bench, own or [levels / f"{name}.glb" for name in LEVELS])
    else:
        print(f"There is no {bench.shared}, so there are no rays to compare with.", file=sys.stderr)
    if own:
        yield from against_itself(bench, own[0])
    elif levels.is_dir():
        yield from against_itself(bench, levels / "bleach.glb")
        yield from growth(bench)
    else:
        raise SystemExit("Name a scene to time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, nargs="*", help="GLB files to time instead of the usual ones")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has beambake, and gets bench.json")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has reference/ and scenes/")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in measure(Bench(options.build / "beambake", options.shared, Path(scratch)), options.scenes):
            print(f"{row.measure:40} {row.scene:26} {row.value:9.2f}", flush=True)
            rows.append(asdict(row))
    (options.build / "bench.json").write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
