#!/usr/bin/python3 -B
"""Times the default bake of real scenes beside a denoised path tracer, and judges both by what players see.

The path tracer, the judge and the scenes are not part of this project: without them, nothing is measured.
docs/figures.md has the method.
"""

import argparse
import hashlib
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

FULL_SAMPLES = 64


@dataclass
class Run:
    cpu_seconds: float
    error: float
    samples: int = 0  # the rival's


@dataclass
class Contest:
    scene: str
    ours: Run
    full: Run
    matched: Run  # at the fewest samples that reach our error, or else the same as `full`

    def lead_over(self, rival: Run) -> float:
        return rival.cpu_seconds / self.ours.cpu_seconds


@dataclass
class Scene:
    name: str
    file: Path
    truth: Path
    light_flags: list[str]
    sky_flags: list[str]  # the rival reads the rest from our result


def answer(*command: object) -> Any:
    return json.loads(subprocess.check_output([str(word) for word in command]))


def read_corpus(folder: Path) -> dict[str, Scene]:
    scenes = {}
    for name, entry in json.loads((folder / "corpus.json").read_text()).items():
        views = json.loads((folder / f"{name}.views.json").read_text())
        lights = [f"--{key}={','.join(map(str, views[key]))}" for key in ("sun", "sky") if key in views]
        sky = ["--sky-image", str(folder / views["sky_image"])] if "sky_image" in views else []
        scenes[name] = Scene(name, folder / entry["scene"], folder / f"{name}.truth.npz", lights, sky)
    return scenes


def fingerprint(result: Path) -> str:
    """Of all in a result that the rival's time and error depend on: scene, atlas and settings."""
    manifest = json.loads((result / "manifest.json").read_text())
    sizes = [(page["width"], page["height"]) for page in manifest["pages"]]
    layout = json.dumps([manifest["settings"], manifest["surfaces"], sizes], sort_keys=True)
    return hashlib.sha256((result / "scene.glb").read_bytes() + layout.encode()).hexdigest()[:16]


@dataclass
class Referee:
    program: Path
    tools: Path
    record: Path  # of the rival's runs
    reuses: bool

    def error_of(self, result: Path, scene: Scene) -> float:
        return float(answer(self.tools / "seen", "check", result, scene.truth)["capped_error_mean"])

    def bake(self, scene: Scene, result: Path) -> Run:
        flags = ["--server=", "--threads", "1", "--quiet", "--json", *scene.light_flags, *scene.sky_flags]
        report = answer(self.program, "bake", scene.file, "-o", result, *flags)["report"]
        return Run(sum(report["cpu_seconds"].values()), self.error_of(result, scene))

    def bake_rival(self, scene: Scene, ours: Path, samples: int) -> Run:
        runs = json.loads(self.record.read_text()) if self.record.exists() else {}
        key = f"{scene.name} {fingerprint(ours)} {samples}"
        if not (self.reuses and key in runs):
            result = ours.with_name(f"rival-{samples}")
            told = answer(self.tools / "rival", ours, result, "--samples", samples, *scene.sky_flags)
            runs[key] = asdict(Run(told["cpu_seconds"], self.error_of(result, scene), samples))
            self.record.write_text(json.dumps(runs, indent=2) + "\n")
        return Run(**runs[key])

    def hold_contest(self, scene: Scene) -> Contest:
        with tempfile.TemporaryDirectory() as scratch:
            result = Path(scratch) / "ours"
            ours = self.bake(scene, result)
            full = matched = self.bake_rival(scene, result, FULL_SAMPLES)
            while matched.error <= ours.error and matched.samples > 1:
                fewer = self.bake_rival(scene, result, matched.samples // 2)
                if fewer.error > ours.error:
                    break
                matched = fewer
        return Contest(scene.name, ours, full, matched)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_contest(c: Contest) -> None:
    def cells(run: Run) -> list[str]:
        return [f"{run.cpu_seconds:.1f}", f"{run.error:.4f}"]

    print_row(c.scene, *cells(c.ours), *cells(c.full), f"{c.lead_over(c.full):.1f}",
              c.matched.samples, *cells(c.matched), f"{c.lead_over(c.matched):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="scenes of the corpus; all if none is named")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has beambake, and gets rival.json")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has reference/ and scenes/")
    parser.add_argument("--reuse", action="store_true", help="take the rival's runs from rival-runs.json")
    options = parser.parse_args()

    tools = options.shared / "reference"
    if not (tools / "rival").exists():
        print(f"There is no {tools / 'rival'}, so there is no path tracer to compare with.", file=sys.stderr)
        return
    corpus = read_corpus(options.shared / "scenes" / "real")
    for name in set(options.names) - corpus.keys():
        parser.error(f"there is no scene {name}; the corpus has {', '.join(corpus)}")
    referee = Referee(options.build / "beambake", tools, options.build / "rival-runs.json", options.reuse)

    print_row("Scene", "CPU seconds", "Error", f"Rival at {FULL_SAMPLES} samples", "Its error", "Lead",
              "Samples that match", "Rival at those", "Its error", "Lead")
    print("|---|" + "--:|" * 9)
    contests = []
    for name in options.names or corpus:
        contests.append(referee.hold_contest(corpus[name]))
        print_contest(contests[-1])
    full = statistics.geometric_mean(c.lead_over(c.full) for c in contests)
    matched = statistics.geometric_mean(c.lead_over(c.matched) for c in contests)
    print_row("Geometric mean", *[""] * 4, f"{full:.1f}", *[""] * 3, f"{matched:.1f}")
    (options.build / "rival.json").write_text(json.dumps([asdict(c) for c in contests], indent=2) + "\n")


if __name__ == "__main__":
    main()
