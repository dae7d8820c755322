#!/usr/bin/env python3
"""Measures a real beambaked under many clients, a large upload and many jobs, and prints the figures."""
import argparse
import asyncio
import contextlib
import ctypes
import http.client
import json
import os
import random
import re
import resource
import socket
import sqlite3
import statistics
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

STREAMS, POLLERS, STALLED = 500, 64, 100
POLL_PAUSE_S = 0.05
MB = 10**6
SO_ATTACH_FILTER = 26
QUEUED = 'beambake_jobs{state="queued"}'
SMALL_SCENE = Path(__file__).parent.parent / "fixtures/blender.glb"


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.port = pid, port
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def fetch(self, method: str, path: str, body: bytes | Iterable[bytes] | None = None) -> bytes:
        self.connection.request(method, path, body)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise SystemExit(f"{method} {path}: {content!r}")
        return content

    def call(self, method: str, path: str, body: bytes | Iterable[bytes] | None = None) -> Any:
        return json.loads(self.fetch(method, path, body))

    def upload(self, scene: Path) -> str:
        return str(self.call("POST", "/v1/scenes", scene.read_bytes())["id"])

    def open(self, first_words: bytes) -> socket.socket:
        s = socket.create_connection(("127.0.0.1", self.port))
        s.sendall(first_words)
        return s

    def metric(self, name: str) -> int:
        return int(self.fetch("GET", "/metrics").split(f"\n{name} ".encode())[1].split()[0])

    def bakes_cpu_seconds(self) -> float:
        bakes = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        ticks = (field for pid in bakes for field in Path(f"/proc/{pid}/stat").read_text().split()[13:15])
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def submit(self, scene: str, **settings: object) -> str:
        order = json.dumps({"scene": scene, "settings": settings}).encode()
        return "/v1/jobs/" + str(self.call("POST", "/v1/jobs", order)["id"])

    def memory_mb(self, field: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(field + ":")[1].split()[0]) * 1024 / MB

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))


@contextlib.contextmanager
def serve(build: Path, *flags: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        command = [str(build / "beambaked"), "--listen", "127.0.0.1:0", "--data", f"{folder}/data", *flags]
        with subprocess.Popen(command, stderr=log) as process:
            try:
                while not (found := re.search(r"url=\S+:(\d+)", Path(log.name).read_text())):
                    if process.poll() is not None:
                        raise SystemExit(Path(log.name).read_text())
                    time.sleep(0.01)
                yield Server(process.pid, int(found[1]))
            finally:
                process.terminate()


def request(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


async def poll(port: int, job: str, is_over: Callable[[], bool]) -> list[float]:
    """The time of each request. Any error ends the benchmark."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    times = []
    while not is_over():
        await asyncio.sleep(random.uniform(0, 2 * POLL_PAUSE_S))
        start = time.monotonic()
        writer.write(request(job))
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise SystemExit(head.decode())
        await reader.readexactly(int(head.split(b"Content-Length:")[1].split()[0]))
        times.append(time.monotonic() - start)
    writer.close()
    return times


def poll_during(server: Server, job: str, action: Callable[[], object]) -> str:
    async def together(is_over: Callable[[], bool]) -> list[list[float]]:
        return await asyncio.gather(*(poll(server.port, job, is_over) for _ in range(POLLERS)))

    with ThreadPoolExecutor() as pool:
        acting = pool.submit(action)
        times = sorted(t for each in asyncio.run(together(acting.done)) for t in each)
        acting.result()
    p50, p99, worst = (1000 * times[int(share * (len(times) - 1))] for share in (0.5, 0.99, 1))
    return (f"{POLLERS} pollers made {len(times)} requests with no error: "
            f"median {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms")


def start_long_bake(server: Server, scene: Path) -> str:
    """Long by its penumbrae and bounces. More texels would take gigabytes."""
    return server.submit(server.upload(scene), texel_size=0.02, quality="exact", light_radius=0.5, bounces=8)


def latency(args: argparse.Namespace) -> None:
    """The kernel holds the streams' events until the end, so that reading them delays no poller's clock."""
    with serve(args.build) as server:
        job = start_long_bake(server, args.scene)
        streams = [server.open(request(job + "/events")) for _ in range(STREAMS)]
        stalled = [server.open(b"GET /hea") for _ in range(STALLED)]
        while (state := server.call("GET", job))["stage"] in (None, "load", "atlas"):
            if state["finished_at"]:
                raise SystemExit(f"the bake did not last: {state}")
            time.sleep(0.1)

        before, start = server.bakes_cpu_seconds(), time.monotonic()
        polls = poll_during(server, job, lambda: time.sleep(args.seconds))
        cores = (server.bakes_cpu_seconds() - before) / (time.monotonic() - start)
        if server.call("GET", job)["state"] != "running":
            raise SystemExit("the bake did not last: pass a heavier scene")
        if server.metric("beambake_http_waiting") != STREAMS:
            raise SystemExit("streams were dropped")
        events = min(s.recv(1 << 24).count(b"\nevent: ") for s in streams)
        print(f"While a bake used {cores:.2f} of {len(os.sched_getaffinity(0))} cores, with {STREAMS} "
              f"streams (at least {events} events each) and {STALLED} stalled clients, {polls}")

        def submit_jobs() -> None:
            until = time.monotonic() + args.seconds / 4
            while time.monotonic() < until:
                server.submit(state["scene"], texel_size=random.uniform(1, 2))
                time.sleep(0.01)

        polls = poll_during(server, job, submit_jobs)
        print(f"With {server.metric(QUEUED)} jobs coming in as well, {polls}")
        for s in streams + stalled:
            s.close()


def vanish(s: socket.socket) -> None:
    """From now on the socket drops every packet, as a machine that has lost power would."""
    drop_all = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
    s.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(drop_all)))


def laggards(args: argparse.Namespace) -> None:
    """Together they are more than the server takes, and a new client comes ten times a second."""
    each, idle_seconds = 50, 3
    limits = ["--max-connections", str(2 * each), "--idle-seconds", str(idle_seconds)]
    with serve(args.build, *limits) as server:
        job = start_long_bake(server, args.scene)
        vanished = [server.open(request(job + "/events")) for _ in range(each)]
        for s in vanished:
            s.recv(1)
            vanish(s)
        slow = [server.open(b"GET /healthz HTTP/1.1\r\nDrip: ") for _ in range(each)]
        stalled = [server.open(b"GET /hea") for _ in range(each)]
        start, longest, left = time.monotonic(), 0.0, 3 * each
        while left:
            if time.monotonic() - start > 20 * idle_seconds:
                raise SystemExit(f"{left} clients were never dropped")
            time.sleep(0.1)
            for s in slow:
                with contextlib.suppress(OSError):
                    s.send(b"x")
            server.connection.close()
            asked = time.monotonic()
            left = server.metric("beambake_http_connections") - 1
            longest = max(longest, time.monotonic() - asked)
        print(f"With {' '.join(limits)}, {each} slow, {each} stalled and {each} vanished clients were all "
              f"dropped in {time.monotonic() - start:.1f} s. Every new client was served, "
              f"the slowest in {longest:.1f} s")
        for s in vanished + slow + stalled:
            s.close()


def upload(args: argparse.Namespace) -> None:
    with serve(args.build) as server:
        job = server.submit(server.upload(SMALL_SCENE), texel_size=2, bounces=0)
        server.call("GET", job + "?wait=600")
        before, start = server.memory_mb("VmRSS"), time.monotonic()
        body = (bytes(MB) for _ in range(args.upload_mb))
        polls = poll_during(server, job, lambda: server.call("POST", "/v1/scenes", body))
        print(f"An upload of {args.upload_mb} MB took {time.monotonic() - start:.1f} s, and the server's "
              f"memory peaked {server.memory_mb('VmHWM') - before:.1f} MB above its {before:.1f} MB. "
              f"Meanwhile {polls}")


def jobs(args: argparse.Namespace) -> None:
    """Each job's settings differ, so each is really baked."""
    batch = 10
    with serve(args.build) as server:
        scene = server.upload(SMALL_SCENE)
        for done in range(batch, args.jobs + 1, batch):
            sizes = (2 + (done + i) * 1e-6 for i in range(batch))
            for job in [server.submit(scene, texel_size=size, bounces=0) for size in sizes]:
                ended = server.call("GET", job + "?wait=600")
                if ended["state"] != "done" or ended["cached"]:
                    raise SystemExit(f"not baked: {ended}")
            if done % max(args.jobs // 5, batch) == 0:
                memory = server.memory_mb("VmRSS")
                print(f"After {done} jobs: {memory:.1f} MB, {server.descriptors()} open files", flush=True)


def copy_job(database: str, copies: int) -> None:
    """Copies the only job. They are in series of ten, and one in a thousand has failed."""
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        db.execute("""
            WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ?)
            INSERT INTO jobs (id, series, label, state,
                              scene, priority, created_at, finished_at, bake, document)
            SELECT printf('%032x', n), printf('%032x', n / 10), printf('levels/harbour-%d.glb', n / 10),
                   iif(n % 1000, 'done', 'failed'), scene, priority, created_at, finished_at, bake, document
            FROM counter, jobs WHERE number = 1""", (copies,))


def lists(args: argparse.Namespace) -> None:
    """The last query is the slowest kind: a label that is not there."""
    with tempfile.TemporaryDirectory() as data:
        with serve(args.build, "--data", data) as server:
            job = server.submit(server.upload(SMALL_SCENE), texel_size=2, bounces=0)
            server.call("GET", job + "?wait=600")
        copy_job(f"{data}/jobs.sqlite", args.listed_jobs - 1)
        with serve(args.build, "--data", data) as server:
            for query in ("", "?newest=true", "?newest=true&state=failed", "?label=harbour", "?label=tower"):
                times = []
                for _ in range(21):
                    start = time.monotonic()
                    server.fetch("GET", "/v1/jobs" + query)
                    times.append(1000 * (time.monotonic() - start))
                print(f"Of {args.listed_jobs} jobs, /v1/jobs{query} took {statistics.median(times):.1f} ms")


def main() -> None:
    parts = {part.__name__: part for part in (latency, laggards, upload, jobs, lists)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--scene", type=Path, default=Path("build/hall.glb"), help="for the long bake")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--upload-mb", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=10000)
    parser.add_argument("--listed-jobs", type=int, default=100000)
    args = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for name in args.only:
        parts[name](args)


if __name__ == "__main__":
    main()
