"""A real `workup up`, with its web server and worker, on a folder of its own."""

import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

WORKUP = (sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py"))
# Straight to loopback, whatever proxy the environment names.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def environment(home, **more):
    inherited = {
        k: v
        for k, v in os.environ.items()
        if k not in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "CELERY_BROKER_URL", "WORKUP_URL")
    }
    return inherited | {"WORKUP_HOME": str(home)} | more


def workup(home, *arguments, program=WORKUP, cwd=None, **variables):
    command = [*program, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(home, **variables), cwd=cwd, capture_output=True, text=True, timeout=300
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.1)
    return result


@dataclass
class Site:
    url: str
    home: Path
    process: subprocess.Popen
    log: Path

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return DIRECT.open(f"{self.url}/healthz", timeout=5).status == 200
        except OSError:
            return False

    def link(self, label):
        """The address that `up` printed after this label."""
        return wait_until(lambda: re.search(rf"{label}[^\n]*?\s+(http://\S+)", self.log.read_text()), 20)[1]


@contextmanager
def running_site(home, *flags, program=WORKUP, cwd=None, port=None, **variables):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = port or probe.getsockname()[1]
    home.parent.mkdir(parents=True, exist_ok=True)
    log = home.parent / f"up-{port}.log"
    with log.open("w") as output:
        command = [*program, "up", "--port", str(port), *flags]
        process = subprocess.Popen(
            command, env=environment(home, **variables), cwd=cwd, stdout=output, stderr=output
        )
    try:
        site = Site(f"http://127.0.0.1:{port}", home, process, log)
        wait_until(site.is_ready)
        yield site
    finally:
        process.terminate()
        process.wait(timeout=30)
