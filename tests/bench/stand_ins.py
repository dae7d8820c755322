"""Workers that say to NATS and a server all that real ones do, but only wait, and send a stored result."""
import asyncio
import contextlib
import ctypes
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

HEARTBEAT_S, PROGRESS_S = 1, 0.5


class JobTimes(NamedTuple):
    idle: float
    fetching: float
    baking: float
    sending: float


class StoredFile:
    def __init__(self, content: bytes) -> None:
        xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        xxh3.restype, xxh3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]
        self.size, self.checksum = len(content), f"{xxh3(content, len(content)):016x}"
        self.file: IO[bytes] = tempfile.TemporaryFile()
        self.file.write(content)
        self.file.flush()


@dataclass
class Http:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def begin(self, method: str, path: str, size: int, header: str = "") -> bytes:
        head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n"
        return f"{head}{header}\r\n".encode()

    async def answer(self) -> bytes:
        head = await self.reader.readuntil(b"\r\n\r\n")
        size = head.partition(b"Content-Length: ")[2].partition(b"\r")[0]
        body = await self.reader.readexactly(int(size or 0))
        if not head.startswith(b"HTTP/1.1 2"):
            raise SystemExit(f"the server refused a stand-in: {body!r}")
        return body

    async def call(self, method: str, path: str, message: object = None) -> Any:
        body = json.dumps(message).encode() if message else b""
        self.writer.write(self.begin(method, path, len(body)) + body)
        return json.loads(await self.answer() or "null")

    async def put_file(self, path: str, stored: StoredFile) -> None:
        self.writer.write(self.begin("PUT", path, stored.size, f"Beambake-Checksum: {stored.checksum}\r\n"))
        await asyncio.get_running_loop().sendfile(self.writer.transport, stored.file, 0, stored.size)
        await self.answer()


@dataclass
class Nats:
    """As little of the protocol as a pull consumer needs."""
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    inbox: str

    def greet(self) -> None:
        self.writer.write(f'CONNECT {{"verbose": false}}\r\nSUB {self.inbox} 1\r\n'.encode())

    def publish(self, subject: str, text: str) -> None:
        self.writer.write(f"PUB {subject} {len(text)}\r\n{text}\r\n".encode())

    async def request(self, subject: str, message: object) -> tuple[str, str]:
        """Returns the answer, and the subject for replying to that."""
        self.publish(f"{subject} {self.inbox}", json.dumps(message))
        while (words := (await self.reader.readuntil(b"\n")).decode().split())[0] != "MSG":
            if words[0] == "PING":
                self.writer.write(b"PONG\r\n")
        return (await self.reader.readexactly(int(words[-1]) + 2)).decode().strip(), words[-2]


class Crew:
    def __init__(self, server_port: int, nats_port: int, build: str, count: int, job_seconds: float,
                 result: dict[str, bytes]) -> None:
        self.server_port, self.nats_port, self.build = server_port, nats_port, build
        self.count, self.job_seconds = count, job_seconds
        self.files = {name: StoredFile(content) for name, content in result.items()}
        self.result_bytes = sum(stored.size for stored in self.files.values())
        self.times: list[JobTimes] = []

    async def connect(self) -> Http:
        return Http(*await asyncio.open_connection("127.0.0.1", self.server_port))

    @contextlib.asynccontextmanager
    async def at_work(self) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(StandIn(self, number).live()) for number in range(self.count)]
            yield
            for task in tasks:
                task.cancel()


class StandIn:
    def __init__(self, crew: Crew, number: int) -> None:
        self.crew, self.number, self.id = crew, number, secrets.token_hex(16)
        self.held: dict[str, int] = {}

    async def check_in(self, server: Http, ready: bool) -> Any:
        return await server.call("PUT", f"/v1/farm/workers/{self.id}", {
            "name": f"stand-in:{self.number}", "build": self.crew.build, "threads": 1, "memory_mb": 1024,
            "ready": ready, "assignments": self.held})

    async def keep_lease(self, server: Http) -> None:
        while True:
            await self.check_in(server, ready=True)
            await asyncio.sleep(HEARTBEAT_S)

    async def do_job(self, server: Http, assignment: str, idle: float) -> None:
        path, began = f"/v1/farm/assignments/{assignment}", time.monotonic()
        self.held = {assignment: 0}
        await server.call("GET", path)
        fetched = time.monotonic()
        while (done := time.monotonic() - fetched) < self.crew.job_seconds:
            await server.call("POST", f"{path}/reports",
                              {"stage": "direct", "progress": done / self.crew.job_seconds})
            await asyncio.sleep(min(PROGRESS_S, fetched + self.crew.job_seconds - time.monotonic()))
        for name, stored in self.crew.files.items():
            await server.put_file(f"{path}/files/{name}", stored)
        await server.call("POST", f"{path}/reports", {"ending": {"status": 0}, "files": len(self.crew.files)})
        sending = time.monotonic() - fetched - self.crew.job_seconds
        self.crew.times.append(JobTimes(idle, fetched - began, self.crew.job_seconds, sending))

    async def take_orders(self, nats: Nats, stream: str) -> None:
        server = await self.crew.connect()
        while True:
            began = time.monotonic()
            order, receipt = await nats.request(f"$JS.API.CONSUMER.MSG.NEXT.{stream}.{self.id}", {"batch": 1})
            nats.publish(receipt, "+ACK")
            verb, assignment = order.split()
            if verb == "take":
                await self.do_job(server, assignment, time.monotonic() - began)

    async def live(self) -> None:
        await asyncio.sleep(self.crew.job_seconds * self.number / self.crew.count)
        server = await self.crew.connect()
        farm = (await self.check_in(server, ready=False))["farm"]
        stream = f"beambake-{farm}"
        nats = Nats(*await asyncio.open_connection("127.0.0.1", self.crew.nats_port), f"_INBOX.{self.id}")
        nats.greet()
        await nats.request(f"$JS.API.CONSUMER.DURABLE.CREATE.{stream}.{self.id}", {
            "stream_name": stream,
            "config": {"durable_name": self.id, "filter_subject": f"beambake.{farm}.orders.{self.id}",
                       "ack_policy": "explicit"}})
        await asyncio.gather(self.keep_lease(server), self.take_orders(nats, stream))
