#!/usr/bin/python3 -B
"""Times `beambake inspect`, and compares its estimates of time and memory with a real bake.

Usage: foresight.py BEAMBAKE SCENE [SETTING...]
"""

import json
import subprocess
import sys
import tempfile
import time
from typing import Any


def answer(*command: str) -> Any:
    return json.loads(subprocess.check_output([*command, "--json", "--quiet"]))


def main(program: str, scene: str, *settings: str) -> None:
    started = time.monotonic()
    told = answer(program, "inspect", scene, *settings)
    seconds = time.monotonic() - started
    with tempfile.TemporaryDirectory() as folder:
        report = answer(program, "bake", scene, "--server=", "-o", folder + "/out", *settings)["report"]
    estimate, peak = told["memory_bytes"] / 2**20, report["peak_memory_bytes"] / 2**20
    print(f"inspect {seconds:.2f} s; {told['texels']} texels, {told['counts']['triangles']} triangles")
    print(f"estimate {estimate:.0f} MiB, peak {peak:.0f} MiB, ratio {estimate / peak:.2f}")
    foretold, used = sum(told["cpu_seconds"].values()), sum(report["cpu_seconds"].values())
    print(f"estimate {foretold:.1f} CPU s, used {used:.1f} CPU s, ratio {foretold / used:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
