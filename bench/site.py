"""A real `workup up` on throwaway servers, and a small client for it."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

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

    def send(
        self,
        path: str,
        body: bytes | None = None,
        content_type: str = "application/json",
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """The status is 0 if no answer came."""
        # The server closes a connection that has been idle, and a browser would open another.
        if time.monotonic() - self._last_used > 10:
            self._server.close()
        self._last_used = time.monotonic()
        try:
            sent = {
                **self._headers,
                **(headers or {}),
                **({} if body is None else {"Content-Type": content_type}),
            }
            self._server.request("GET" if body is None else "POST", path, body, sent)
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

    @property
    def url(self) -> str:
        return f"http://{servers.HOST}:{self.port}"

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

    def processor_seconds(self) -> float:
        """Of all its processes, those that have ended included."""
        times = (text.rpartition(")")[2].split()[11:15] for text in self._of_each_process("stat"))
        return sum(int(ticks) for each in times for ticks in each) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, measure: Literal["Pss", "Rss"]) -> float:
        """PSS divides a shared page among the processes that have it, and RSS counts it in each."""
        text = "".join(self._of_each_process("smaps_rollup"))
        return sum(map(int, re.findall(rf"^{measure}: +(\d+)", text, re.M))) * 1024 / 10**6

    def wait_until_idle(self, seconds: float = 0.25) -> None:
        """Until it has used under a tenth of a core for that long."""
        deadline, used = time.monotonic() + 180, self.processor_seconds()
        while time.monotonic() < deadline:
            time.sleep(seconds)
            before, used = used, self.processor_seconds()
            if used - before < seconds / 10:
                return
        sys.exit(f"The site does not come to rest: {self.log.read_text()[-2000:]}")

    def _of_each_process(self, name: str) -> Iterator[str]:
        for pid in self.processes():
            with suppress(OSError):
                yield Path("/proc", str(pid), name).read_text()


def plain_environment() -> dict[str, str]:
    """Without this machine's settings, so that a program runs with its defaults and writes its bytecode."""
    return {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR") if name in os.environ}


@contextmanager
def serving(command: Sequence[str], log: Path, environment: Mapping[str, str], page: str) -> Iterator[Site]:
    """Runs the command with a free `--port`, in the log's folder, and waits for that page."""
    port = servers.free_port()
    with log.open("ab") as output:
        arguments = [*command, "--port", str(port)]
        process = subprocess.Popen(arguments, cwd=log.parent, env=environment, stdout=output, stderr=output)
    try:
        (site := Site(port, process, log)).wait_for(page)
        yield site
    finally:
        process.terminate()
        process.wait()


def running(log: Path, **variables: str) -> AbstractContextManager[Site]:
    return serving([*WORKUP, "up"], log, os.environ | variables, "/healthz")
