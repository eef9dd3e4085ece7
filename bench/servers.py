"""Throwaway PostgreSQL, Redis, S3 and DICOMweb servers on loopback, for the tests and the benchmarks."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

HOST = "127.0.0.1"
_DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


class NotInstalledError(Exception):
    pass


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def program(name: str) -> str:
    """Debian keeps PostgreSQL's server programs, and for most users nginx, off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if not (
        found := shutil.which(
            name, path=os.pathsep.join([os.environ["PATH"], *map(str, debian), "/usr/sbin"])
        )
    ):
        raise NotInstalledError(f"{name} is not installed.")
    return found


@dataclass
class Server:
    command: Sequence[str]
    port: int
    folder: Path
    user: str | None = None
    is_ready: Callable[[], bool] = lambda: True
    process: "subprocess.Popen[bytes]" = field(init=False)

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, user=self.user, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 60
        while not (self._listens() and self.is_ready()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"{self.command[0]} did not start: {log.read_text()}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        self.process.send_signal(how)
        self.process.wait(60)

    @contextmanager
    def running(self, ended_by: signal.Signals = signal.SIGINT) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop(ended_by)

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


@contextmanager
def postgresql(*, durable: bool = True) -> Iterator[str]:
    """Yields its address, without a database's name."""
    # PostgreSQL refuses to run as root.
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory(prefix="workup-postgresql-") as folder:
        if user:
            shutil.chown(folder, user)
        initdb = Path(program("initdb")).resolve()
        subprocess.run(
            [
                initdb,
                "-D",
                "data",
                "-U",
                "workup",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--locale=C.UTF-8",
                "--no-sync",
            ],
            cwd=folder,
            user=user,
            check=True,
            capture_output=True,
        )
        options = [] if durable else ["-c", "fsync=off", "-c", "synchronous_commit=off"]
        command = [
            str(initdb.with_name("postgres")),
            "-D",
            "data",
            "-h",
            HOST,
            "-p",
            str(port),
            "-k",
            "",
            *options,
        ]
        probe = [str(initdb.with_name("pg_isready")), "-q", "-h", HOST, "-p", str(port)]
        with Server(command, port, Path(folder), user, lambda: subprocess.call(probe) == 0).running():
            yield f"postgresql://workup@{HOST}:{port}"


def new_database(server: str) -> str:
    """Returns a value for DATABASE_URL."""
    import psycopg

    name = f"workup_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@contextmanager
def redis() -> Iterator[Server]:
    """It saves nothing, so a restart loses every message."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="workup-redis-") as folder:
        server = Server(
            [program("redis-server"), "--bind", HOST, "--port", str(port), "--save", ""], port, Path(folder)
        )
        with server.running():
            yield server


@contextmanager
def s3() -> Iterator[Server]:
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="workup-s3-") as folder:
        server = Server(
            [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)], port, Path(folder)
        )
        with server.running():
            yield server


@contextmanager
def orthanc(user: str, password: str) -> Iterator[str]:
    """Yields its address, under which DICOMweb is at /dicom-web. Its DICOM port is off."""
    port, server = free_port(), program("Orthanc")
    if not _DICOMWEB_PLUGIN.exists():
        raise NotInstalledError("orthanc-dicomweb is not installed.")
    with tempfile.TemporaryDirectory(prefix="workup-orthanc-") as name:
        folder = Path(name)
        settings = {
            "HttpPort": port,
            "DicomServerEnabled": False,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {user: password},
            "SyncStorageArea": False,
            "HttpThreadsCount": 4,
            "Plugins": [str(_DICOMWEB_PLUGIN)],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
        }
        (folder / "orthanc.json").write_text(json.dumps(settings))
        command = ["env", f"LD_PRELOAD={loopback_library(folder)}", server, "orthanc.json"]
        # It takes seconds to stop by itself.
        with Server(command, port, folder).running(ended_by=signal.SIGKILL):
            yield f"http://{HOST}:{port}"


def loopback_library(folder: Path) -> Path:
    library, source = folder / "loopback.so", Path(__file__).with_name("loopback.c")
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
    # The loader only warns of a library that it cannot use, so see that it works. This socket never listens.
    probe = f"import socket; s = socket.socket(); s.bind(('', 0)); assert s.getsockname()[0] == '{HOST}'"
    subprocess.run([sys.executable, "-c", probe], env=os.environ | {"LD_PRELOAD": str(library)}, check=True)
    return library


def new_bucket(server: Server) -> str:
    """Returns a value for WORKUP_STORAGE_URL."""
    import boto3

    name, endpoint = f"workup-{uuid.uuid4().hex}", f"http://{HOST}:{server.port}"
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret"}
    boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys).create_bucket(Bucket=name)
    return f"s3://key:secret@{name}/site?endpoint_url={endpoint}&region=us-east-1"
