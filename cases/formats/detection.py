"""Telling a spreadsheet from JSON or a zip, by its content."""

import re
import zipfile
from pathlib import Path
from typing import IO

SHEET_ENDINGS = (".csv", ".tsv", ".xlsx")
JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(rb"""(```\w*\s*)?(\{\s*["}]|\[\s*[{\]])""")
# A log may open with lines of plain text.
_LOGGED_OBJECT = re.compile(rb'[\r\n]\{\s*"\w+":|\{"(question|task)_id":')


def is_sheet(path: Path) -> bool:
    """The name decides only where the content does not, so that a damaged file gets the right message."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return holds_sheet(stream, path.name)


def holds_sheet(stream: IO[bytes], name: str) -> bool:
    ending, start = Path(name).suffix.lower(), stream.read(2**16)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        try:
            with zipfile.ZipFile(stream) as archive:
                return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            return ending == ".xlsx"
    # Without the zeros of the wide encodings, and any byte-order mark.
    start = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _JSON_START.match(start) or (ending not in SHEET_ENDINGS and _LOGGED_OBJECT.search(start)):
        return False
    if ending in (*JSON_ENDINGS, ".zip"):
        return re.match(rb'"?\w[\w ]*"?[,;\t][^\r\n{]*[\r\n]', start) is not None
    return True


def only_sheet_in(source: Path) -> Path | None:
    """The source itself, or the one spreadsheet in a folder that has no JSON."""
    if not source.is_dir():
        return source if is_sheet(source) else None
    files = [file for file in source.rglob("*") if file.is_file() and not file.name.startswith((".", "~$"))]
    sheets = [file for file in files if file.suffix.lower() in SHEET_ENDINGS]
    has_json = any(file.suffix.lower() in JSON_ENDINGS for file in files)
    return sheets[0] if len(sheets) == 1 and not has_json else None
