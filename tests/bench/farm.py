#!/usr/bin/env python3
"""Bakes a scene on one one-thread worker and then on two, and estimates larger farms from the first run."""
import argparse
import contextlib
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

STEP_NAMES = {1: "direct", 2: "indirect"}


@dataclass
class Step:
    number: int
    tasks: int
    wall: float
    work: float
    first: float
    longest: float
    size: float

    @property
    def catching_up(self) -> float:
        """What every worker does for itself before its first task of the step."""
        usual = (self.work - self.first) / (self.tasks - 1) if self.tasks > 1 else self.first
        return max(self.first - usual, 0)


@dataclass
class Run:
    seconds: float
    steps: list[Step]
    bytes_in: float
    bytes_out: float
    manifest: bytes
    cpu: dict[str, float]  # seconds, by kind of process


@dataclass
class Program:
    pid: int
    said: str

    def cpu_seconds(self) -> tuple[float, float]:
        """Its own, and those of its children, which it waits to see end."""
        while Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text():
            time.sleep(0.05)
        ticks = [int(field) for field in Path(f"/proc/{self.pid}/stat").read_text().split()[13:17]]
        return sum(ticks[:2]) / os.sysconf("SC_CLK_TCK"), sum(ticks[2:]) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def running(command: list[str], log: Path, pattern: str) -> Iterator[Program]:
    """Waits until the program has logged the pattern."""
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as program:
        try:
            while not (found := re.search(pattern, log.read_text())):
                if program.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.05)
            yield Program(program.pid, found[0])
        finally:
            program.terminate()


def records(log: Path, message: str) -> list[dict[str, str]]:
    lines = [line for line in log.read_text().splitlines() if f'msg="{message}"' in line]
    return [dict(field.split("=", 1) for field in shlex.split(line)) for line in lines]


def bake(build: Path, scene: Path, flags: list[str], workers: int) -> Run:
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, daemon = Path(name), str(build / "beambaked")
        queue = stack.enter_context(running(
            ["nats-server", "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", f"{name}/nats"],
            folder / "nats.log", r"127\.0\.0\.1:\d+"))
        nats, log = f"nats://{queue.said}", folder / "server.log"
        server = stack.enter_context(running(
            [daemon, "--nats", nats, "--listen", "127.0.0.1:0", "--data", f"{name}/data"],
            log, r"http://127\.0\.0\.1:\d+"))
        url = server.said
        crew = [stack.enter_context(running(
            [daemon, "worker", "--nats", nats, "--server", url, "--threads=1", f"--data={name}/workers"],
            folder / f"worker-{number}.log", "msg=joined")) for number in range(workers)]

        began = time.monotonic()
        subprocess.run([build / "beambake", "bake", scene, "-o", folder / "out", "--server", url, "--quiet",
                        *flags], check=True)
        seconds = time.monotonic() - began
        steps = [Step(int(r["step"]), int(r["tasks"]),
                      *(float(r[key]) for key in ("wall_s", "work_s", "first_s", "longest_s", "bytes")))
                 for r in records(log, "step done")]
        end = records(log, "run ended")[0]
        serving, leading = server.cpu_seconds()
        fetching, helping = map(sum, zip(*(worker.cpu_seconds() for worker in crew)))
        cpu = {"helpers": helping, "workers": fetching, "leader": leading, "server": serving,
               "NATS": queue.cpu_seconds()[0]}
        manifest = (folder / "out/manifest.json").read_bytes()
    return Run(seconds, steps, float(end["bytes_in"]), float(end["bytes_out"]), manifest, cpu)


def estimate(one: Run, two: Run, workers: int, bytes_per_second: float) -> tuple[float, float]:
    """Seconds of computing, and seconds more on the server's link, as if the two never overlapped."""
    seconds = one.seconds - sum(step.wall for step in one.steps)
    for step in one.steps:
        seconds += step.catching_up + max((step.wall - step.catching_up) / workers, step.longest)
    # One worker fetches only what the server makes. A second adds that again, and each half of the rest.
    shared = max(two.bytes_out - 2 * one.bytes_out, 0)
    moved = one.bytes_in + workers * one.bytes_out + (workers - 1) * shared
    return seconds, moved / bytes_per_second


def describe(run: Run, workers: int) -> None:
    print(f"\n{workers} worker(s): {run.seconds:.1f} s, of which the server alone takes "
          f"{run.seconds - sum(step.wall for step in run.steps):.1f}; "
          f"{run.bytes_in / 1e6:.0f} MB to the server and {run.bytes_out / 1e6:.0f} MB from it")
    print("CPU seconds: " + ", ".join(f"{kind} {seconds:.1f}" for kind, seconds in run.cpu.items()))
    print("step            tasks  wall s  catch-up s  mean ms  longest ms     MB")
    for s in run.steps:
        print(f"{s.number} {STEP_NAMES[s.number // 1000]:<10} {s.tasks:5} {s.wall:7.2f} {s.catching_up:11.2f}"
              f" {1000 * (s.work - s.catching_up) / s.tasks:8.0f} {1000 * s.longest:11.0f}"
              f" {s.size / 1e6:6.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--gigabits", type=float, default=10, help="the server's link, for the estimate")
    parser.add_argument("scene", type=Path)
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="for beambake bake")
    args = parser.parse_args()
    os.environ["PATH"] += ":/usr/sbin"

    runs = []
    for workers in (1, 2):
        runs.append(bake(args.build, args.scene, args.flags, workers))
        describe(runs[-1], workers)
    one, two = runs
    if one.manifest != two.manifest:
        raise SystemExit("the two results differ")
    print(f"\nTwo workers are {one.seconds / two.seconds:.2f} times as fast as one. "
          f"All shared {len(os.sched_getaffinity(0))} CPUs, and the server had its default threads.")
    print(f"Estimates, for one-thread workers with cores of their own and a {args.gigabits:g} Gbit/s server:")
    for workers in (2, 10, 100):
        computing, moving = estimate(one, two, workers, args.gigabits * 1e9 / 8)
        print(f"{workers:4} workers: {computing:.1f} s + {moving:.1f} s moving data, "
              f"{one.seconds / (computing + moving):.1f} times as fast as one")


if __name__ == "__main__":
    main()
