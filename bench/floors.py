"""The bare cost of what the commands do: SQLite, JSON, hashing and copying, with no rules applied.

`python -m bench.floors NAME PATH...` runs one, so that its time includes Python's start, as a command's does.
"""

import csv
import hashlib
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path


def start() -> None:
    import django.core.management  # noqa: F401


def store_answers(database: Path, sheet: Path) -> None:
    with closing(sqlite3.connect(database)) as connection, connection, sheet.open(newline="") as file:
        connection.execute("CREATE TABLE IF NOT EXISTS answer (case_id, reader, question, subject, value)")
        connection.execute("CREATE INDEX IF NOT EXISTS by_question ON answer (case_id, question, subject)")
        rows = (row for row in csv.reader(file, delimiter="\t") if row[0] != "case_id")
        connection.executemany("INSERT INTO answer VALUES (?, ?, ?, ?, ?)", rows)


def dump_answers(database: Path) -> None:
    with closing(sqlite3.connect(database)) as connection:
        connection.row_factory = sqlite3.Row
        json.dumps([dict(row) for row in connection.execute("SELECT * FROM answer")])


def read_project(database: Path, files: Path) -> None:
    for path in (files / "cases/cases.json", *files.glob("runs/*/*.json")):
        json.loads(path.read_bytes())
    dump_answers(database)


def write_release(database: Path, files: Path, release: Path, copy: Path) -> None:
    read_project(database, files)
    _hash_files(Path(shutil.copytree(release, copy)))


def read_release(release: Path) -> None:
    _hash_files(release)
    for path in release.glob("*.json"):
        json.loads(path.read_bytes())
    for path in release.glob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            json.loads(line)


def _hash_files(folder: Path) -> None:
    for path in (path for path in folder.rglob("*") if path.is_file()):
        hashlib.sha256(path.read_bytes())


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
