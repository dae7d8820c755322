#!/usr/bin/python3 -B
"""Times layers, light groups and probes beside the default bake, and judges them by a path tracer.

The judge and the scenes are not part of this project: without them, nothing is measured.
docs/figures.md has the method.
"""

import argparse
import importlib.machinery
import importlib.util
import json
import os
import statistics
import struct
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from rival import Scene, answer, print_row, read_corpus

POINTS = 200
TILT = np.radians(25)
CLEARANCE = 0.3  # metres from a probe's point to any surface
LIFT = 0.002  # metres: the judge takes a point on a surface for one that may be under it

DIRECTION, PROBES = ["--layers", "direction"], ["--probes", "auto"]
CASES: dict[str, tuple[bool, list[str]]] = {  # whether it has groups, and its flags
    "Default": (False, []),
    "Direction": (False, DIRECTION),
    "Probes": (False, PROBES),
    "Four groups": (True, []),
    "All, with occlusion": (True, ["--layers", "direction,ao", *PROBES]),
}


def load_judge(tools: Path) -> Any:
    sys.path.insert(0, str(tools))
    loader = importlib.machinery.SourceFileLoader("seen", str(tools / "seen"))
    spec = importlib.util.spec_from_loader("seen", loader)
    assert spec
    judge = importlib.util.module_from_spec(spec)
    loader.exec_module(judge)
    return judge


def save_with_groups(source: Path, target: Path) -> None:
    """A third of the lamps go into each of three groups, and the sun, the sky and glow make the fourth."""
    glb = source.read_bytes()
    (size,) = struct.unpack_from("<I", glb, 12)
    document, rest = json.loads(glb[20:20 + size]), glb[20 + size:]
    lamps = [node for node in document["nodes"] if "KHR_lights_punctual" in node.get("extensions", {})]
    for number, node in enumerate(lamps):
        node.setdefault("extras", {})["bake_group"] = f"lamps {3 * number // len(lamps)}"
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON")
    target.write_bytes(header + text + rest)


def time_cases(program: Path, scene: Scene, scratch: Path, rounds: int) -> list[float]:
    """The mean CPU seconds of each. They run at once on one core, since a machine's speed drifts."""
    def bake(name: str) -> float:
        has_groups, flags = CASES[name]
        source = scratch / "groups.glb" if has_groups else scene.file
        told = answer("taskset", "-c", min(os.sched_getaffinity(0)), program, "bake", source, "-o",
                      scratch / name, "--server=", "--threads", "1", "--quiet", "--json", *scene.light_flags,
                      *scene.sky_flags, *flags)
        return float(sum(told["report"]["cpu_seconds"].values()))

    save_with_groups(scene.file, scratch / "groups.glb")
    with ThreadPoolExecutor(len(CASES)) as pool:
        runs = [list(pool.map(bake, CASES)) for _ in range(rounds)]
    return [statistics.mean(seconds) for seconds in zip(*runs)]


def unit(vectors: Any) -> Any:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def trace_truth(tools: Path, scene: Scene, positions: Any, normals: Any, file: Path) -> Any:
    points = [{"position": p, "normal": n} for p, n in zip(positions.tolist(), normals.tolist())]
    file.write_text(json.dumps(points))
    views = scene.truth.with_name(f"{scene.name}.views.json")
    traced = answer(tools / "seen", "at", scene.file, "--views", views, file, "--paths", 4096)["points"]
    return np.array([point["lux"] for point in traced]).mean(axis=1)


def mean_error(found: Any, truth: Any) -> float:
    return float(np.mean(abs(found - truth) / (truth + np.median(truth) / 10)))


def judge_direction(judge: Any, tools: Path, scene: Scene, result: Path) -> list[float]:
    """With the layer, without it, and for normals that are not tilted."""
    seen, random = dict(np.load(scene.truth)), np.random.default_rng(1)
    chosen = random.choice(len(seen["eye"]), POINTS, replace=False)
    seen |= {key: seen[key][chosen] for key in ("position", "face", "normal", "node", "direct", "rest")}
    normals = unit(seen["normal"].astype(float))
    aside = unit(np.cross(normals, random.normal(size=normals.shape)))
    tilted = normals * np.cos(TILT) + aside * np.sin(TILT)
    positions = seen["position"] + seen["origin"] + LIFT * seen["face"].astype(float)
    truth = trace_truth(tools, scene, positions, tilted, result.with_name("tilted.json"))

    bake = judge.Bake(result)
    lux = judge.shown(bake, seen)[0].mean(axis=1)
    images = [i for page in bake.manifest["pages"] for i in page["images"] if i["layer"] == "direction"]
    bake.pages = [judge.oiio.ImageBuf(str(result / i["file"])).get_pixels(judge.oiio.FLOAT) * i["intensity"]
                  for i in images]
    gain = np.maximum(1 + (judge.shown(bake, seen)[0] * (tilted - normals)).sum(axis=1), 0)
    untilted = (seen["direct"] + seen["rest"]).mean(axis=1)
    return [mean_error(lux * gain, truth), mean_error(lux, truth), mean_error(lux, untilted)]


def is_clear(triangles: Any, point: Any) -> bool:
    corners = triangles - point
    corners = corners[((corners.min(axis=1) < CLEARANCE) & (corners.max(axis=1) > -CLEARANCE)).all(axis=1)]
    sides = np.roll(corners, -1, axis=1) - corners
    along = np.clip(-(corners * sides).sum(axis=2) / ((sides * sides).sum(axis=2) + 1e-30), 0, 1)
    normals = np.cross(sides[:, 0], sides[:, 1])
    is_over = ((np.cross(corners, sides) * normals[:, None]).sum(axis=2) > 0).all(axis=1)
    heights = abs((corners[is_over, 0] * unit(normals[is_over])).sum(axis=1))
    to_sides = np.linalg.norm(corners + along[..., None] * sides, axis=2)
    return bool((to_sides >= CLEARANCE).all() and (heights >= CLEARANCE).all())


def judge_probes(judge: Any, tools: Path, program: Path, scene: Scene, result: Path) -> float:
    """At points in the air between the eyes and what they see, but for those that no light reaches."""
    seen, random = dict(np.load(scene.truth)), np.random.default_rng(2)
    triangles = judge.Model(scene.file).corners
    positions: list[Any] = []
    while len(positions) < POINTS:
        number = random.integers(len(seen["eye"]))
        eye = seen["eyes"][seen["eye"][number]]
        point = eye + (seen["position"][number] + seen["origin"] - eye) * random.random() ** (1 / 3)
        if is_clear(triangles, point):
            positions.append(point)
    file = result.with_name("air.json")
    truth = trace_truth(tools, scene, np.array(positions), unit(random.normal(size=(POINTS, 3))), file)
    found = np.mean([point["lux"] for point in answer(program, "sample", result, file, "--json")], axis=1)
    return float(np.median(abs(found - truth)[truth > 0] / truth[truth > 0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["hotel", "dungeon"], help="scenes of the corpus")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has beambake")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has reference/ and scenes/")
    parser.add_argument("--rounds", type=int, default=2, help="how often each bake is timed")
    options = parser.parse_args()

    tools, program = options.shared / "reference", options.build / "beambake"
    if not (tools / "seen").exists():
        print(f"There is no {tools / 'seen'}, so there is no judge.", file=sys.stderr)
        return
    judge, corpus = load_judge(tools), read_corpus(options.shared / "scenes" / "real")
    print_row("Scene", "CPU seconds", *list(CASES)[1:], "Tilted normals",
              "Without the layer", "Not tilted", "Probes' error")
    print("|---|" + "--:|" * (len(CASES) + 4))
    for scene in (corpus[name] for name in options.names):
        with tempfile.TemporaryDirectory() as folder:
            plain, *others = time_cases(program, scene, Path(folder), options.rounds)
            errors = [*judge_direction(judge, tools, scene, Path(folder) / "Direction"),
                      judge_probes(judge, tools, program, scene, Path(folder) / "Probes")]
        print_row(scene.name, f"{plain:.1f}", *(f"{each / plain:.2f}" for each in others),
                  *(f"{error:.1%}" for error in errors))


if __name__ == "__main__":
    main()
