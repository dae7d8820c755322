#!/usr/bin/env python3
"""Measures a farm: twelve jobs on one worker and on two, and then a simulation of many workers."""
import argparse
import asyncio
import contextlib
import hashlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from load import Server
from stand_ins import Crew

# The longest come first. Each is baked at two scales, which share nothing in a cache.
SCENES = ["classic/wooden_staircase", "real/hotel", "real/town", "levels/bleach", "levels/oacmpdm3",
          "levels/darkzone"]
SCALES = [1.0, 1.1]

Job = tuple[Path, float]
Hashes = dict[str, str]


@dataclass
class Program:
    pid: int
    said: str

    def cpu_seconds(self) -> float:
        """Its own, and its children's, ended or not."""
        def ticks(pid: int | str) -> int:
            return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        return (ticks(self.pid) + sum(map(ticks, children))) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def running(command: list[str], log: Path, pattern: str) -> Iterator[Program]:
    """Waits until the program has logged the pattern."""
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as program:
        try:
            while not (found := re.search(pattern, log.read_text())):
                if program.poll() is not None:
                    raise SystemExit(log.read_text())
                time.sleep(0.05)
            yield Program(program.pid, found[1])
        finally:
            program.terminate()


@dataclass
class Farm:
    nats: Program
    server: Program
    workers: list[Program]
    api: Server


@contextlib.contextmanager
def farm_of(build: Path, workers: int, *flags: str) -> Iterator[Farm]:
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, daemon = Path(name), str(build / "beambaked")
        nats = stack.enter_context(running(
            ["nats-server", "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", f"{name}/nats"],
            folder / "nats.log", r"(?s)127\.0\.0\.1:(\d+).*is ready"))
        queue = f"--nats=nats://127.0.0.1:{nats.said}"
        server = stack.enter_context(running(
            [daemon, queue, "--listen=127.0.0.1:0", f"--data={name}/data", *flags],
            folder / "server.log", r"http://127\.0\.0\.1:(\d+)"))
        crew = [stack.enter_context(running(
            [daemon, "worker", queue, f"--server=http://127.0.0.1:{server.said}", "--threads=1",
             f"--data={name}/workers"], folder / f"worker-{number}.log", "(msg=joined)"))
            for number in range(workers)]
        yield Farm(nats, server, crew, Server(server.pid, int(server.said)))


def hash_result(files: dict[str, bytes]) -> Hashes:
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items() if name != "report.json"}


def bake_locally(build: Path, job: Job) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([build / "beambake", "bake", job[0], "-o", f"{folder}/out", f"--scale={job[1]}",
                        "--threads=1", "--server=", "--quiet"], check=True, stderr=subprocess.DEVNULL)
        return {file.name: file.read_bytes() for file in Path(folder, "out").iterdir()}


def bake_on_farm(build: Path, jobs: list[Job], workers: int, expected: list[Hashes]) -> float:
    """Returns the seconds from the first upload to the last job's end."""
    with farm_of(build, workers) as farm:
        api, began = farm.api, time.monotonic()
        paths = [api.submit(api.upload(scene), scale=scale) for scene, scale in jobs]
        ends = [api.call("GET", f"{path}?wait=3600") for path in paths]
        seconds = time.monotonic() - began
        serving, working = farm.server.cpu_seconds(), sum(worker.cpu_seconds() for worker in farm.workers)
        print(f"{workers} worker(s): {seconds:.1f} s. CPU seconds: workers {working:.1f}, NATS "
              f"{farm.nats.cpu_seconds():.2f}, server {serving:.2f}, which is {serving / working:.4f} of the "
              "workers'", flush=True)
        for job, end, hashes in zip(jobs, ends, expected):
            files = {file["name"]: api.fetch("GET", file["url"]) for file in end["files"]}
            if hash_result(files) != hashes:
                raise SystemExit(f"{job[0]} differs from its local bake: {end['error']}")
    return seconds


def measure_jobs(build: Path, jobs: list[Job]) -> None:
    print(f"{len(jobs)} jobs, on one-thread workers that share {len(os.sched_getaffinity(0))} CPUs with the "
          "server and NATS:", flush=True)
    with ThreadPoolExecutor(2) as pool:
        expected = list(pool.map(lambda job: hash_result(bake_locally(build, job)), jobs))
    one, two = (bake_on_farm(build, jobs, workers, expected) for workers in (1, 2))
    print(f"Two workers are {one / two:.2f} times as fast as one. Every result has a local bake's bytes.\n")


async def watch(farm: Farm, crew: Crew, seconds: float) -> None:
    """The workers join over the time of one job, and are watched from when all are at work."""
    async with crew.at_work():
        await asyncio.sleep(1.2 * crew.job_seconds)
        crew.times.clear()
        began, own = time.monotonic(), time.process_time()
        serving, queueing = farm.server.cpu_seconds(), farm.nats.cpu_seconds()
        await asyncio.sleep(seconds)
        serving, queueing = farm.server.cpu_seconds() - serving, farm.nats.cpu_seconds() - queueing
        seconds, own = time.monotonic() - began, time.process_time() - own
    count = len(crew.times)
    if count == 0:
        raise SystemExit("no job has ended")
    idle, fetching, baking, sending = (sum(part) / count for part in zip(*crew.times))
    print(f"They are baking for {100 * baking / (idle + fetching + baking + sending):.1f}% of the time, and "
          f"end {count / seconds:.1f} jobs a second, or {count * crew.result_bytes / seconds / 1e6:.0f} MB.")
    print(f"For each job a worker waits {1000 * idle:.0f} ms for the order, {1000 * fetching:.0f} ms for the "
          f"task, and {1000 * sending:.0f} ms until the result is stored.")
    print(f"CPUs in use: server {serving / seconds:.2f}, or {1000 * serving / count:.1f} ms a job; NATS "
          f"{queueing / seconds:.2f}; the stand-ins {own / seconds:.2f}. The server holds "
          f"{farm.api.memory_mb('VmHWM'):.0f} MB at most.")


def simulate(build: Path, scene: Path, workers: int, job_seconds: float) -> None:
    result, seconds = bake_locally(build, (scene, 1.0)), 3 * job_seconds
    # The quota keeps the disk from filling, and so the server removes results as fast as they come.
    with farm_of(build, 0, "--max-disk-mb=2048", "--keep-at-least=1s") as farm:
        upload = farm.api.upload(scene)
        for number in range(6 * workers):
            farm.api.submit(upload, scale=1 + number / 10000)
        crew = Crew(farm.api.port, int(farm.nats.said), farm.api.call("GET", "/healthz")["build"], workers,
                    job_seconds, result)
        print(f"A simulation: {workers} stand-in workers wait {job_seconds:g} s and send the result of "
              f"{scene.stem}, {crew.result_bytes / 1e6:.1f} MB.", flush=True)
        asyncio.run(watch(farm, crew, seconds))
        if farm.api.metric('beambake_jobs_ended_total{state="failed"}'):
            raise SystemExit("some jobs failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="holds the usual scenes")
    parser.add_argument("--only", choices=["jobs", "simulation"])
    parser.add_argument("--workers", type=int, default=200, help="in the simulation")
    parser.add_argument("--job-seconds", type=float, default=10, help="in the simulation")
    parser.add_argument("scenes", nargs="*", type=Path, help="the first also gives the simulation's result")
    args = parser.parse_args()
    os.environ["PATH"] += ":/usr/sbin"

    scenes = args.scenes or [args.shared / f"scenes/{name}.glb" for name in SCENES]
    if args.only != "simulation":
        measure_jobs(args.build, [(scene, scale) for scene in scenes for scale in SCALES])
    if args.only != "jobs":
        stored = scenes[0] if args.scenes else args.shared / "scenes/levels/bleach.glb"
        simulate(args.build, stored, args.workers, args.job_seconds)


if __name__ == "__main__":
    main()
