#!/usr/bin/python3 -B
"""Measures each compact format's error, size and cost, with decoders that are not ours.

OpenImageIO (Debian's python3-openimageio) reads the EXR, the PNG and the DDS, and three.js's ktx-parse and
Zstandard read the KTX2. The scenes are not part of this project: without them, nothing is measured.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from rival import answer, print_row

FORMATS = ["rgbm", "ktx2", "dds", "glb"]
LIGHT = {
    "hotel": ["--sun", "20,25,50000", "--sky", "2000,2500,3500"],
    "dungeon": ["--sun", "130,45,5", "--sky", "0.3,0.5,1"],
}
KTX2_READER = Path(__file__).parent.parent / "validator" / "ktx2_level.js"


def read_with_oiio(file: Path) -> Any:
    oiio = importlib.import_module("OpenImageIO")
    as_stored = oiio.ImageSpec()
    as_stored.attribute("oiio:UnassociatedAlpha", 1)
    return oiio.ImageBuf(str(file), 0, 0, as_stored).get_pixels(oiio.FLOAT)


def read_lux(folder: Path, page: Any, name: str) -> Any:
    image = next(i for i in page["images"] if i["format"] == name)
    if name == "ktx2":
        with tempfile.NamedTemporaryFile() as floats:
            subprocess.run(["node", KTX2_READER, folder / image["file"], "0", floats.name], check=True)
            texels = np.fromfile(floats.name, np.float32).reshape(-1, 3)
    else:
        stored = read_with_oiio(folder / image["file"])
        texels = (8 * stored[..., 3:] * stored[..., :3]) ** 2 if name == "rgbm" else stored[..., :3]
    return texels.reshape(-1, 3).astype(float) * image["intensity"]


def errors_of(folder: Path, name: str) -> Any:
    """For each texel that is not black, its worst channel's error as a share of its brightest channel."""
    errors = []
    for page in json.loads((folder / "manifest.json").read_text())["pages"]:
        truth, found = read_lux(folder, page, "exr"), read_lux(folder, page, name)
        is_lit = truth.max(axis=1) > 0
        errors.append(abs(found - truth)[is_lit].max(axis=1) / truth[is_lit].max(axis=1))
    return np.concatenate(errors)


def time_formats(program: Path, source: Path, scratch: Path, rounds: int) -> dict[str, float]:
    """What each adds to the default bake's CPU time, as a share of it. Only the stage that writes differs."""
    writing: dict[str, list[float]] = {name: [] for name in ["exr", *FORMATS]}
    whole = []
    for _ in range(rounds):
        for name, runs in writing.items():
            told = answer(program, "bake", source, "-o", scratch / name, "--server=", "--threads", "1",
                          "--quiet", "--json", "--formats", name, *LIGHT[source.stem])
            runs.append(told["report"]["cpu_seconds"]["write"])
            if name == "exr":
                whole.append(sum(told["report"]["cpu_seconds"].values()))
    return {name: (statistics.median(runs) - statistics.median(writing["exr"])) / statistics.median(whole)
            for name, runs in writing.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(LIGHT), help="hotel, dungeon or both")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has beambake")
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="has scenes/")
    parser.add_argument("--rounds", type=int, default=3, help="how often each bake is timed")
    options = parser.parse_args()

    scenes = options.shared / "scenes" / "real"
    if not scenes.exists():
        print(f"There is no {scenes}, so there are no scenes.", file=sys.stderr)
        return
    print_row("Scene", "Format", "MB", "Added CPU time", "Median error", "99th percentile")
    print("|---|---|" + "--:|" * 4)
    for scene in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            added = time_formats(options.build / "beambake", scenes / f"{scene}.glb", Path(scratch),
                                 options.rounds)
            for name, share in added.items():
                folder = Path(scratch) / name
                files = folder.glob("lit.glb" if name == "glb" else f"lightmap-*.{name}*")
                errors = [] if name in ("exr", "glb") else np.percentile(errors_of(folder, name), [50, 99])
                print_row(scene, name, f"{sum(file.stat().st_size for file in files) / 1e6:.2f}",
                          f"{share:.1%}", *([f"{error:.2%}" for error in errors] or ["", ""]))


if __name__ == "__main__":
    main()
