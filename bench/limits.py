"""Sends input past each stated limit to a site whose memory is capped. Exits with 1 on a miss."""

import io
import json
import re
import resource
import struct
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlencode
from zipfile import ZIP_DEFLATED, ZipFile

from rich.console import Console
from rich.table import Table

from bench import reading_project as project
from bench.load import API, prepare
from bench.scratch import in_new_process
from bench.site import Client, Reply, running, stack

SECONDS, CAP_MEGABYTES, RATE = 3, 700, 200


def _zipped(files: dict[str, bytes]) -> bytes:
    with ZipFile(data := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def _zip_bomb() -> bytes:
    """Six members that each claim 4 GB."""
    data = _zipped({f"{number}.png": bytes(1000) for number in range(6)})
    return data.replace(struct.pack("<I", 1000), struct.pack("<I", 4 * 10**9))


def _workbook(sheet: bytes) -> bytes:
    import openpyxl

    openpyxl.Workbook().save(empty := io.BytesIO())
    with ZipFile(empty) as parts:
        return _zipped({name: sheet if "sheet1" in name else parts.read(name) for name in parts.namelist()})


def _huge_picture() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**7))) + chunk(b"IEND", b"")


def files(folder: Path) -> Iterator[tuple[str, str, bytes]]:
    case = json.loads((folder / "cases/cases.json").read_text())[0] | {"case_id": "new"}
    case["imaging_examinations"][0]["image_paths"] = ["huge.png"]
    rows = b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>%b</sheetData>%b</worksheet>'
    far_apart = b'<row r="1"><c r="A1"><v>1</v></c></row><row r="999999999"><c r="A999999999"/></row>'
    yield "A JSON file a million deep", "cases.json", b"[" * 10**6 + b"]" * 10**6
    yield "A zip that claims 24 GB", "cases.zip", _zip_bomb()
    yield "A zip with folders 500 deep", "cases.zip", _zipped({"a/" * 500 + "cases.json": b"[]"})
    yield "A workbook that unpacks to 300 MB", "cases.xlsx", _workbook(rows % (b" " * 300 * 10**6, b""))
    yield (
        "A workbook that spans a billion rows",
        "cases.xlsx",
        _workbook(rows % (far_apart, b"")),
    )
    picture = {"cases.json": json.dumps([case]).encode(), "huge.png": _huge_picture()}
    yield "A picture of 2.5 billion pixels", "cases.zip", _zipped(picture)


def requests(port: int, team: project.Team) -> Iterator[tuple[str, Callable[[], Reply], int]]:
    lead, reader = Client(port, team.lead), Client(port, team.readers[0])
    claiming = Client(port, team.lead | {"Content-Length": str(11 * 2**30)})
    form, guess = (
        "application/x-www-form-urlencoded",
        urlencode({"username": "lead", "password": "x"}).encode(),
    )
    yield (
        "An upload that claims 11 GB",
        lambda: claiming.send(f"{API}/imports/cases/", b"", "multipart/form-data; boundary=x"),
        413,
    )
    too_long = Client(port, team.lead | {"Content-Length": str(10**7)})
    yield "A JSON body that claims 10 MB", lambda: too_long.send(f"{API}/match/", b""), 413
    yield "A JSON body a million deep", lambda: lead.send(f"{API}/match/", b"[" * 10**6), 400
    yield "A form with 100,000 fields", lambda: reader.send("/account/", b"a=1&" * 10**5, form), 400
    for _ in range(5):
        reader.send("/sign-in/", guess, form)
    yield "A sixth wrong password", lambda: reader.send("/sign-in/", guess, form), 429


def measure() -> bool:
    table, verdicts = Table("Input", "Answer", "Seconds", ""), []

    def add(name: str, started: float, answer: str, is_refused: bool) -> None:
        seconds = time.perf_counter() - started
        verdicts.append(is_refused and seconds < SECONDS)
        table.add_row(name, answer[:90], f"{seconds:.2f}", "met" if verdicts[-1] else "MISSED")

    with stack("sqlite") as servers:
        prepare(servers.folder, 2, 1, spare_runs=0)
        team = in_new_process(project.add_team, 1)
        with running(servers.folder / "up.log", WORKUP_API_REQUESTS_PER_MINUTE=str(RATE)) as site:
            site.wait_for("/readyz", b'"ok"')
            for pid in (processes := site.processes()):
                resource.prlimit(pid, resource.RLIMIT_DATA, (CAP_MEGABYTES * 10**6,) * 2)
            for name, send, status in requests(site.port, team):
                started, reply = time.perf_counter(), send()
                add(name, started, str(reply.status), reply.status == status)
            lead = Client(site.port, team.lead)
            for name, file_name, data in files(servers.folder):
                (servers.folder / file_name).write_bytes(data)
                started, address = (
                    time.perf_counter(),
                    lead.upload(f"{API}/imports/cases/", servers.folder / file_name).location,
                )
                while (job := lead.send(address).json())["state"] not in ("done", "failed"):
                    time.sleep(0.2)
                add(
                    name,
                    started,
                    job["error"],
                    bool(re.search("more than|too many|too long|deep", job["error"])),
                )
            for _ in range(RATE + 1):
                started, reply = time.perf_counter(), lead.send("/api/v1/projects/")
                if reply.status != 200:
                    break
            add(f"More than {RATE} requests a minute", started, str(reply.status), reply.status == 429)
            verdicts.append(site.processes() == processes)
    Console(markup=False).print(
        table, f"Each process was capped at {CAP_MEGABYTES} MB. All lived: {verdicts[-1]}."
    )
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if measure() else 1)
