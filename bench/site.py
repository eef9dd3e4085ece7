"""A real `workup up` on throwaway servers, and a small client for it."""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import servers
from bench.scratch import use_home

WORKUP = (sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py"))
STACKS = ("sqlite", "postgresql")


@dataclass(frozen=True)
class Stack:
    folder: Path
    redis: servers.Server | None


@contextmanager
def stack(name: str) -> Iterator[Stack]:
    """Points this process's environment at it. Django is for new processes: see `in_new_process`."""
    with ExitStack() as held:
        folder, redis = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="workup-bench-"))), None
        use_home(folder / "home")
        if name == "postgresql":
            redis = held.enter_context(servers.redis())
            os.environ["CELERY_BROKER_URL"] = f"redis://{servers.HOST}:{redis.port}/0"
            os.environ["DATABASE_URL"] = servers.new_database(held.enter_context(servers.postgresql()))
        yield Stack(folder, redis)


def command(*arguments: object) -> str:
    done = subprocess.run([*WORKUP, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"workup {arguments[0]} failed: {done.stderr}")
    return done.stdout


def create_database() -> None:
    command("shell", "--no-imports", "-c", "pass")


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    location: str

    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    def __init__(self, port: int, headers: Mapping[str, str] | None = None) -> None:
        self._server, self._headers = (
            http.client.HTTPConnection(servers.HOST, port, timeout=60),
            headers or {},
        )
        self._last_used = time.monotonic()

    def send(self, path: str, body: bytes | None = None, content_type: str = "application/json") -> Reply:
        """The status is 0 if no answer came."""
        # The server closes a connection that has been idle, and a browser would open another.
        if time.monotonic() - self._last_used > 10:
            self._server.close()
        self._last_used = time.monotonic()
        try:
            method = "GET" if body is None else "POST"
            self._server.request(method, path, body, {**self._headers, "Content-Type": content_type})
            response = self._server.getresponse()
            return Reply(response.status, response.read(), response.getheader("Location", ""))
        except (OSError, http.client.HTTPException):
            self._server.close()
            return Reply(0, b"", "")

    def upload(self, path: str, file: Path) -> Reply:
        boundary = uuid.uuid4().hex
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{file.name}"\r\n\r\n'
        body = head.encode() + file.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
        return self.send(path, body, f"multipart/form-data; boundary={boundary}")


@dataclass(frozen=True)
class Site:
    port: int
    process: "subprocess.Popen[bytes]"
    log: Path

    def wait_for(self, path: str = "/healthz", text: bytes = b"") -> None:
        deadline = time.monotonic() + 120
        while (reply := Client(self.port).send(path)).status != 200 or text not in reply.body:
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"The site does not answer: {self.log.read_text()[-2000:]}")
            time.sleep(0.02)

    def processes(self) -> dict[int, str]:
        """The command line of `up` and of each process that it has started. It needs Linux."""
        found, waiting = {}, [self.process.pid]
        while waiting:
            with suppress(OSError):
                folder = Path("/proc", str(pid := waiting.pop()))
                found[pid] = (folder / "cmdline").read_text()
                waiting += [
                    int(n) for each in folder.glob("task/*/children") for n in each.read_text().split()
                ]
        return found


@contextmanager
def running(log: Path, workup: tuple[str, ...] = WORKUP, **variables: str) -> Iterator[Site]:
    port = servers.free_port()
    with log.open("ab") as output:
        arguments = [*workup, "up", "--port", str(port)]
        process = subprocess.Popen(arguments, env=os.environ | variables, stdout=output, stderr=output)
    try:
        (site := Site(port, process, log)).wait_for()
        yield site
    finally:
        process.terminate()
        process.wait()
