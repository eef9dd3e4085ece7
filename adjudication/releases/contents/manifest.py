"""The names and encodings of a release's files, and what its manifest says of its kind and window."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, Literal, Self

from pydantic import BaseModel, NonNegativeInt

from cases.benchmark_types import DEFAULT_KIND, REGISTRY, BenchmarkType, benchmark_type
from cases.formats.json_file import as_json
from scoring.dates import PublicationWindow, days_of
from scoring.errors import InputError

FORMAT_VERSION = 3
VERSION_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,39}"
_ENCODER = json.JSONEncoder(allow_nan=False, check_circular=False)
MANIFEST, SUMS, README = "manifest.json", "SHA256SUMS", "README.md"
SCORES = "scores.json"
COCO, REPORT_ENDING = "lesions.coco.json", ".sr.dcm"
PLAYED_PICTURES = "images/_tools/"
CROISSANT, FLOW, CHANGES, SCHEMAS = "croissant.json", "flow.svg", "changes.json", "schemas/"
REMEDY = "This is not the release as it was frozen; get a fresh copy."

NO_WINDOW = PublicationWindow()
Absence = Literal["outside", "undated", "vague"]
_REASONS: dict[Absence, str] = {
    "outside": "published outside the window",
    "undated": "without a date of publication",
    "vague": "dated too vaguely to place",
}


def benchmark_in(manifest: Mapping[str, Any]) -> BenchmarkType:
    """Format 1 does not name its kind."""
    if (name := str(manifest.get("benchmark", DEFAULT_KIND))) not in REGISTRY:
        raise InputError(
            f"The release is a benchmark of the kind “{name[:40]}”, which this Workup does not have. "
            f"It has: {', '.join(REGISTRY)}. Use a Workup that has that kind."
        )
    return benchmark_type(name)


def is_own_words(path: str) -> bool:
    """These only repeat other files, amid Workup's own words, of which "Cohen" is a surname too."""
    return path in (README, CROISSANT, FLOW) or path.startswith(SCHEMAS)


# These raise ValueError for what JSON cannot hold.


def encoded_lines(rows: Iterable[object]) -> bytes:
    return "".join([_ENCODER.encode(row) + "\n" for row in rows]).encode()


def encoded_files(rows_by_path: Mapping[str, Iterable[object]]) -> dict[str, bytes]:
    return {path: encoded_lines(rows) for path, rows in rows_by_path.items()}


def encoded_member(item: object) -> bytes:
    """As it stands in an indented list."""
    return as_json([item]).removeprefix(b"[").removesuffix(b"\n]\n")


def list_of(members: Iterable[bytes]) -> Iterator[bytes]:
    is_empty = True
    for member in members:
        yield (b"[" if is_empty else b",") + member
        is_empty = False
    yield as_json([]) if is_empty else b"\n]\n"


def encoded_in_parts(value: object, depth: int) -> Iterator[bytes]:
    """What ``json.dumps`` gives, in a part for each value at that depth."""
    if not depth or not value or not isinstance(value, dict | list):
        yield _ENCODER.encode(value).encode()
        return
    is_object = isinstance(value, dict)
    for place, each in enumerate(value):
        yield b", " if place else b"{" if is_object else b"["
        if is_object:
            yield f"{json.dumps(each)}: ".encode()
        yield from encoded_in_parts(value[each] if is_object else each, depth - 1)
    yield b"}" if is_object else b"]"


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a key that occurs twice, another reader may take the other value."""
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("A key occurs twice.")
    return found


# `json.loads` would build one for each line.
_DECODER = json.JSONDecoder(object_pairs_hook=_unambiguous)


def parsed(data: bytes) -> Any:
    """Raises ValueError unless it is JSON that every reader takes alike."""
    try:
        return _DECODER.decode(data.decode(json.detect_encoding(data), "surrogatepass"))
    except RecursionError:
        raise ValueError("It is nested too deeply.") from None


def lines_in(file: IO[bytes]) -> Iterator[bytes]:
    """With their endings, of which a lone carriage return is one."""
    for line in file:
        yield from line.splitlines(keepends=True) if b"\r" in line else (line,)


def from_lines(data: bytes) -> list[Any]:
    return [json.loads(line) for line in data.splitlines()]


def checksum_lines(files: dict[str, str]) -> bytes:
    """The format that ``sha256sum --check`` reads."""
    return "".join(f"{sha256}  {path}\n" for path, sha256 in sorted(files.items())).encode()


def document_in(data: bytes, ending: str) -> object:
    if ending == ".json":
        return json.loads(data)
    return from_lines(data) if ending == ".jsonl" else data.decode(errors="replace")


class StatedWindow(BaseModel, strict=True, extra="forbid"):
    """Its ends, of which one may be empty, and how many cases it kept out."""

    published_from: str
    published_to: str
    outside: NonNegativeInt
    undated: NonNegativeInt
    vague: NonNegativeInt

    @classmethod
    def of(cls, window: PublicationWindow, absent: Mapping[Absence, int]) -> Self:
        counts = {name: absent.get(name, 0) for name in _REASONS}
        return cls.model_validate({"published_from": window.start, "published_to": window.end} | counts)

    @property
    def window(self) -> PublicationWindow:
        return PublicationWindow(self.published_from, self.published_to)

    @property
    def reasons(self) -> dict[str, int]:
        return {reason: count for name, reason in _REASONS.items() if (count := getattr(self, name))}


def window_between(published_from: str = "", published_to: str = "") -> PublicationWindow:
    return PublicationWindow(published_from.strip(), published_to.strip())


def window_in(options: Mapping[str, Any]) -> PublicationWindow:
    return window_between(options.get("published_from", ""), options.get("published_to", ""))


def absence_of(published: str, window: PublicationWindow) -> Absence | None:
    """A year or a month that an edge of the window cuts through is vague."""
    if window.holds(published):
        return None
    if not (days := days_of(published)):
        return "undated"
    start, end = days_of(window.start), days_of(window.end)
    return "outside" if (start and days[1] < start[0]) or (end and days[0] > end[1]) else "vague"


def in_words(window: PublicationWindow) -> str:
    if not window:
        return ""
    if window.start and window.end:
        return f"published from {window.start} to {window.end}"
    return f"published from {window.start} on" if window.start else f"published up to {window.end}"


def kept_out(manifest: Mapping[str, object]) -> dict[str, int]:
    """How many cases a release's window kept out, by the reason in words."""
    return StatedWindow.model_validate(manifest["window"]).reasons if "window" in manifest else {}
