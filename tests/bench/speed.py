#!/usr/bin/python3
"""Times bakes beside a ray tracer and beside each other, prints a table, and writes it as JSON.

Every figure is a ratio from one run. The ray tracer and the scenes are not part of this project:
without them, the rows that need them are left out.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Callable, Iterator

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
    indirect_seconds: float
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
        return Bake(folder, wall, sum(cpu.values()), cpu["direct"], cpu["indirect"],
                    report["peak_memory_bytes"], report["lights"]["total"])

    def ray_seconds(self, bake: Bake, samples: int = 16) -> float:
        command = [str(self.shared / "reference" / "baseline"), str(bake.folder), "--samples", str(samples)]
        return float(json.loads(subprocess.check_output(command))[f"samples_{samples}"]["cpu_seconds"])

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
        yield Row("Embree at 16 samples, CPU seconds", scene.stem, rays)
        yield Row("peak memory, MB", scene.stem, bake.peak_bytes / 1e6)
        yield Row("Embree at 16 samples / direct", scene.stem, leads[-1])
        yield Row("Embree at 16 samples / whole command", scene.stem, rays / bake.cpu_seconds)
    yield Row("Embree at 16 samples / direct", "geometric mean", statistics.geometric_mean(leads))


def against_itself(bench: Bench, scene: Path) -> Iterator[Row]:
    one = bench.bake(scene, DIRECT_ONLY)
    threads = 2
    while threads <= max(len(os.sched_getaffinity(0)), 2):
        many = bench.bake(scene, DIRECT_ONLY, threads)
        gain = one.wall_seconds / many.wall_seconds
        yield Row(f"wall time, 1 thread / {threads} threads", scene.stem, gain)
        threads *= 2
    portable = bench.bake(scene, DIRECT_ONLY, isa="portable")
    yield Row("direct, portable / fastest path", scene.stem, portable.direct_seconds / one.direct_seconds)


def bounces(bench: Bench, scene: Path) -> Iterator[Row]:
    bake = bench.bake(scene, [])
    yield Row("default settings, CPU seconds", scene.stem, bake.cpu_seconds)
    yield Row("indirect, CPU seconds", scene.stem, bake.indirect_seconds)
    yield Row("indirect / Embree at 1 sample", scene.stem, bake.indirect_seconds / bench.ray_seconds(bake, 1))


def growth(bench: Bench, name: str, small: Path, large: Path, flags: list[str]) -> Iterator[Row]:
    """The small scene is baked before and after the large one, in case the machine's speed drifts."""
    before, big, after = (bench.bake(scene, flags) for scene in (small, large, small))

    def ratio(figure: Callable[[Bake], float]) -> float:
        return 2 * figure(big) / (figure(before) + figure(after))

    yield Row("direct for each light", name, ratio(lambda bake: bake.direct_seconds / bake.lights))
    yield Row("CPU time", name, ratio(lambda bake: bake.cpu_seconds))
    yield Row("peak memory", name, ratio(lambda bake: bake.peak_bytes))


def largest(bench: Bench) -> Iterator[Row]:
    bake = bench.bake(bench.rooms(20, []), [], threads=len(os.sched_getaffinity(0)))
    yield Row("default settings, wall seconds", "400 furnished rooms", bake.wall_seconds)
    yield Row("default settings, CPU seconds", "400 furnished rooms", bake.cpu_seconds)
    yield Row("peak memory, MB", "400 furnished rooms", bake.peak_bytes / 1e6)


def against_cycles(bench: Bench, scene: Path, flags: list[str], samples: int) -> Iterator[Row]:
    bake = bench.bake(scene, ["--no-polish", *flags])
    manifest = json.loads((bake.folder / "manifest.json").read_text())
    (page,) = manifest["pages"]
    side = round((page["width"] * page["height"]) ** 0.5)
    command = ["blender", "-b", "--factory-startup", "-P", str(bench.shared / "reference" / "cycles_bake.py")]
    command += ["--", str(bake.folder / "scene.glb"), str(bench.scratch / "cycles.exr"), "--size", str(side)]
    command += ["--samples", str(samples), "--threads", "1"]
    command += ["--bounces", str(manifest["settings"]["bounces"])]
    last = [line for line in subprocess.check_output(command).splitlines() if line.startswith(b"{")][-1]
    seconds = float(json.loads(last)["cpu_seconds"])
    yield Row(f"Cycles at {samples} samples, CPU seconds", scene.stem, seconds)
    yield Row(f"Cycles at {samples} samples / whole command", scene.stem, seconds / bake.cpu_seconds)


def measure(bench: Bench, options: argparse.Namespace) -> Iterator[Row]:
    own, scenes = options.scenes, bench.shared / "scenes"
    levels = {name: scenes / "levels" / f"{name}.glb" for name in LEVELS}
    if (bench.shared / "reference").is_dir():
        yield from against_rays(bench, own or list(levels.values()))
    else:
        print(f"There is no {bench.shared}, so there are no rays to compare with.", file=sys.stderr)
    if own:
        yield from against_itself(bench, own[0])
        return
    if not scenes.is_dir():
        raise SystemExit("Name a scene to time.")

    yield from against_itself(bench, levels["bleach"])
    yield from bounces(bench, levels["bleach"])
    bare = [bench.rooms(side, ["--bare"]) for side in (12, 38)]
    yield from growth(bench, "bare rooms, 1,444 / 144", bare[0], bare[1], DIRECT_ONLY)
    yield from growth(bench, "furnished rooms, 100 / 9", bench.rooms(3, []), bench.rooms(10, []), [])
    if options.cycles:
        cornell = scenes / "classic" / "cornell_box.glb"
        yield from against_cycles(bench, cornell, ["--texel-size", "0.02"], 256)
        yield from against_cycles(bench, levels["darkzone"], DIRECT_ONLY, 16)
    if options.large:
        yield from largest(bench)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, nargs="*", help="GLB files to time instead of the usual ones")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has beambake, and gets bench.json")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has reference/ and scenes/")
    parser.add_argument("--cycles", action="store_true", help="also time Blender Cycles")
    parser.add_argument("--large", action="store_true", help="also bake 11 million triangles")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in measure(Bench(options.build / "beambake", options.shared, Path(scratch)), options):
            print(f"{row.measure:40} {row.scene:26} {row.value:9.2f}", flush=True)
            rows.append(row)
    (options.build / "bench.json").write_text(json.dumps([asdict(row) for row in rows], indent=2) + "\n")


if __name__ == "__main__":
    main()
