#!/usr/bin/env python3
"""Measures a real beambaked under many clients, a large upload and many jobs, and prints the figures."""
import argparse
import asyncio
import contextlib
import http.client
import json
import os
import random
import re
import resource
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

STREAMS, POLLERS, STALLED = 500, 64, 100
POLL_PAUSE_S = 0.05
MB = 10**6


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self.pid, self.port = pid, port
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, method: str, path: str, body: bytes | Iterable[bytes] | None = None) -> Any:
        self.connection.request(method, path, body)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise SystemExit(f"{method} {path}: {content!r}")
        return json.loads(content)

    def submit(self, scene: str, **settings: object) -> str:
        order = json.dumps({"scene": scene, "settings": settings}).encode()
        return "/v1/jobs/" + str(self.call("POST", "/v1/jobs", order)["id"])

    def memory_mb(self, field: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(field + ":")[1].split()[0]) * 1024 / MB

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))


@contextlib.contextmanager
def serve(build: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        command = [str(build / "beambaked"), "--listen", "127.0.0.1:0", "--data", f"{folder}/data"]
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


async def poll(port: int, job: str, until: float) -> list[float]:
    """The time of each request. Any error ends the benchmark."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    times = []
    while time.monotonic() < until:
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


async def poll_together(port: int, job: str, seconds: float) -> list[float]:
    until = time.monotonic() + seconds
    lists = await asyncio.gather(*(poll(port, job, until) for _ in range(POLLERS)))
    return sorted(t for times in lists for t in times)


def crowd(server: Server, scene: str, seconds: float) -> None:
    """The kernel holds the streams' events until the end, so that reading them delays no poller's clock."""
    job = server.submit(scene, texel_size=0.005, quality="exact", light_radius=0.2, bounces=8)
    sockets = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(STREAMS + STALLED)]
    for i, s in enumerate(sockets):
        s.sendall(request(job + "/events") if i < STREAMS else b"GET /hea")
    for s in sockets[:STREAMS]:
        s.recv(1, socket.MSG_PEEK)
    times = asyncio.run(poll_together(server.port, job, seconds))
    if server.call("GET", job)["state"] != "running":
        raise SystemExit("the bake did not last: pass a heavier scene")
    events = min(s.recv(1 << 24).count(b"\nevent: ") for s in sockets[:STREAMS])
    for s in sockets:
        s.close()
    p50, p99, worst = (1000 * times[int(share * (len(times) - 1))] for share in (0.5, 0.99, 1))
    print(f"During a bake, with {STREAMS} streams (at least {events} events each) and {STALLED} stalled "
          f"clients, {POLLERS} pollers made {len(times)} requests in {seconds:g} s with no error: "
          f"median {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms")


def upload(server: Server, size_mb: int) -> None:
    before, start = server.memory_mb("VmRSS"), time.monotonic()
    server.call("POST", "/v1/scenes", (bytes(MB) for _ in range(size_mb)))
    print(f"An upload of {size_mb} MB took {time.monotonic() - start:.1f} s, and the server's memory peaked "
          f"{server.memory_mb('VmHWM') - before:.1f} MB above its {before:.1f} MB")


def many_jobs(server: Server, scene: str, count: int) -> None:
    """Each job's settings differ, so each is really baked."""
    batch = 10
    for done in range(batch, count + 1, batch):
        jobs = [server.submit(scene, texel_size=2 + (done + i) * 1e-6, bounces=0) for i in range(batch)]
        for job in jobs:
            ended = server.call("GET", job + "?wait=600")
            if ended["state"] != "done" or ended["cached"]:
                raise SystemExit(f"not baked: {ended}")
        if done % max(count // 5, batch) == 0:
            print(f"After {done} jobs: {server.memory_mb('VmRSS'):.1f} MB, {server.descriptors()} open files")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--scene", type=Path, default=Path("build/hall.glb"), help="for the long bake")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--upload-mb", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=10000)
    args = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    small = Path(__file__).parent.parent / "fixtures/blender.glb"

    with serve(args.build) as server:
        crowd(server, server.call("POST", "/v1/scenes", args.scene.read_bytes())["id"], args.seconds)
    with serve(args.build) as server:
        upload(server, args.upload_mb)
    with serve(args.build) as server:
        many_jobs(server, server.call("POST", "/v1/scenes", small.read_bytes())["id"], args.jobs)


if __name__ == "__main__":
    main()
