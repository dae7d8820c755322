#!/usr/bin/python3 -B
"""Draws what rival.py and speed.py last measured, with gnuplot: the default bake, and then direct light."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

# A scene's label, our CPU seconds and the other's.
Pair = tuple[str, float, float]


def default_bakes(contests: Any) -> list[Pair]:
    return [(f"{c['scene'].replace('_', ' ')}\\n{c['matched']['samples']} samples",
             c["ours"]["cpu_seconds"], c["matched"]["cpu_seconds"]) for c in contests]


def direct_light(rows: Any) -> list[Pair]:
    ours, rays = ([row for row in rows if row["measure"] == f"{name}, CPU seconds"]
                  for name in ("direct", "Embree at 16 samples"))
    return [(a["scene"], a["value"], b["value"]) for a, b in zip(ours, rays)]


def panel(title: str, ours: str, theirs: str, pairs: list[Pair], table: str) -> tuple[str, str]:
    """Its data, and the commands that draw them."""
    rows = "".join(f'"{label}" {a} {b} "{b / a:.{0 if b >= 10 * a else 1}f} ×"\n' for label, a, b in pairs)
    return f"{table} << END\n{rows}END\n", f"""
        set title "{title}"; set xrange [-0.6:{len(pairs) - 0.4}]
        set yrange [0.1:{4 * max(max(a, b) for _, a, b in pairs)}]
        plot {table} using 2:xtic(1) title "{ours}" linecolor "#d9730d", \
             {table} using 3 title "{theirs}" linecolor "#8a8f98", \
             {table} using 0:($2 > $3 ? $2 : $3):4 with labels offset 0,0.6 notitle
    """


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the SVG file to write")
    parser.add_argument("--build", type=Path, default=Path("build"), help="has rival.json and bench.json")
    options = parser.parse_args()

    def measured(name: str) -> Any:
        path = options.build / name
        return json.loads(path.read_text()) if path.exists() else []

    bakes, direct = default_bakes(measured("rival.json")), direct_light(measured("bench.json"))
    if not bakes or not direct:
        raise SystemExit("Run make bench first, with the reference tools in SHARED.")
    data, commands = zip(panel("The default bake", "beambake", "Path tracer and denoiser", bakes, "$bakes"),
                         panel("Direct light alone", "beambake, exact", "Embree, 16 samples", direct, "$lit"))
    script = "".join(data) + """
        set encoding utf8; set terminal svg size 860,720 noenhanced font "sans,13" background "white"
        set logscale y; set ylabel "CPU seconds"; set grid ytics; set key below; set lmargin 10
        set style data histograms; set style fill solid noborder; set border 3; set tics nomirror
        set multiplot layout 2,1
    """ + "".join(commands) + "unset multiplot\n"
    options.picture.write_bytes(subprocess.check_output(["gnuplot"], input=script.encode()))


if __name__ == "__main__":
    main()
