"""Loading JSON and JSON Lines into values that a database can store, and writing them."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cases.formats.encodings import decode_text
from scoring.errors import InputError

MAX_BYTES = 1_000_000_000
MAX_DEPTH = 100
_BETWEEN_DOCUMENTS = re.compile(r"[\s\ufeff]*")  # Joined files keep their byte-order marks.
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNFINISHED_NUMBER_OR_ESCAPE = re.compile(r"\.|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}")
_LOGGED_OBJECT = re.compile(
    r"""^(?=\{\s*")|^[^\n{]*+(?=\{"(?:question_id|case_id|task_id)":)|(?<=\})(?=\{")""", re.MULTILINE
)
_WORDS = ("true", "false", "null", "NaN", "Infinity", "-Infinity")


class _TooDeep(Exception):
    pass


def load_json(path: Path, *, name: str = "") -> Any:
    """Return the document, or a list of the objects where several follow one another (JSON Lines)."""
    documents = [document for _, document in load_documents(path, name or path.name)]
    return documents[0] if len(documents) == 1 else documents


def load_entries(path: Path) -> list[tuple[str, Any]]:
    """The lines of JSON Lines, or the members of one array, each after the place that names it."""
    documents = load_documents(path, path.name)
    if documents and isinstance(array := documents[0][1], list):
        return [(f"{path.name}, entry {number}", entry) for number, entry in enumerate(array, 1)]
    return [(f"{path.name}, line {line}", document) for line, document in documents]


def parse_json(text: str, *, name: str) -> Any:
    """For JSON inside something else, such as a cell."""
    documents = [document for _, document in _documents(text, name)]
    return documents[0] if len(documents) == 1 else documents


def log_objects(path: Path, name: str) -> Iterator[tuple[int, Any]]:
    """The objects that start a line, or follow a logger's prefix, each after the number of its line."""
    text = re.sub("\r\n?", "\n", decode_text(_read_bytes(path), name=name)).replace("\n\ufeff", "\n")
    # The lines of a damaged list are no log.
    position = len(text) if re.match(r"\s*\[\s*\{", text) else 0
    counted, line = 0, 1
    while found := _LOGGED_OBJECT.search(text, position):
        line, counted = line + text.count("\n", counted, found.end()), found.end()
        with _explained(name):
            document, position = json.JSONDecoder().raw_decode(text, found.end())
            stored = _storable(document, depth=0)
        yield line, stored


def load_documents(path: Path, name: str) -> list[tuple[int, Any]]:
    """Each document, after the number of the line on which it starts."""
    return _documents(decode_text(_read_bytes(path), name=name), name)


def _documents(text: str, name: str) -> list[tuple[int, Any]]:
    text = text.rstrip()
    if not text:
        raise InputError(f"{name} is empty. Export or copy it again.")
    with _explained(name):
        return [(line, _storable(document, depth=0)) for line, document in _parse(text)]


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise _malformed(error, name) from None
    except (RecursionError, _TooDeep):
        raise InputError(
            f"{name} is nested more than {MAX_DEPTH} levels deep. Check that it is the right file."
        ) from None
    except ValueError:  # Python's limit on the digits of an integer.
        raise InputError(
            f"{name} holds a number with thousands of digits. Put it in quotation marks, or remove it."
        ) from None


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path.name} is a folder. Choose the JSON file inside it.")
        if path.stat().st_size <= MAX_BYTES:
            with path.open("rb") as stream:
                # A pipe states no size, so the limit is applied while reading too.
                data = bytearray()
                while len(data) <= MAX_BYTES and (chunk := stream.read(1 << 20)):
                    data += chunk
            if len(data) <= MAX_BYTES:
                return bytes(data)
    except FileNotFoundError:
        raise InputError(f"{path.name} was not found. Check its name and folder.") from None
    except OSError as error:
        raise InputError(
            f"{path.name} cannot be read ({error.strerror}). Check its folder and permissions."
        ) from None
    raise InputError(f"{path.name} is larger than {MAX_BYTES / 10**9:g} GB. Split it into smaller files.")


def _parse(text: str) -> list[tuple[int, Any]]:
    """Each document, after the number of the line on which it starts."""
    decoder = json.JSONDecoder()
    documents: list[tuple[int, Any]] = []
    line_end = "\n" if "\n" in text else "\r"
    position, counted, line = _next_document(text, 0), 0, 1
    while position < len(text):
        if documents and not (isinstance(documents[0][1], dict) and text[position] == "{"):
            raise json.JSONDecodeError("Extra data", text, position)
        line, counted = line + text.count(line_end, counted, position), position
        document, end = decoder.raw_decode(text, position)
        documents.append((line, document))
        position = _next_document(text, end)
    return documents


def _next_document(text: str, position: int) -> int:
    gap = _BETWEEN_DOCUMENTS.match(text, position)
    return gap.end() if gap else position


def _storable(value: Any, *, depth: int) -> Any:
    if isinstance(value, str):
        # The decoder has joined every valid pair, so the surrogates that remain are lone ones.
        return (value if value.isascii() else _SURROGATE.sub("\ufffd", value)).replace("\x00", "")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, list | dict):
        return value
    if depth >= MAX_DEPTH:
        raise _TooDeep
    if isinstance(value, list):
        return [_storable(member, depth=depth + 1) for member in value]
    return {_storable(key, depth=depth): _storable(member, depth=depth + 1) for key, member in value.items()}


def _malformed(error: json.JSONDecodeError, name: str) -> InputError:
    place = f"{name}, line {error.lineno}, column {error.colno}"
    if _is_cut_off(error):
        return InputError(f"{place}: the file looks cut off before the JSON ends. Export or copy it again.")
    return InputError(
        f"{place}: this is not valid JSON ({_problem(error)}). Correct it there, or export the file again."
    )


def _problem(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 2]
    if rest.startswith(("//", "/*", "#")):
        return "comments are not allowed"
    if rest.startswith("'"):
        return "text needs double quotation marks"
    if rest.startswith(("]", "}")) and error.doc[: error.pos].rstrip().endswith(","):
        return "no comma may come before a closing bracket"
    if error.msg == "Extra data":
        return "more follows the end of the document"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at")


def _is_cut_off(error: json.JSONDecodeError) -> bool:
    if error.pos == 0 or error.msg == "Extra data":
        return False
    rest = error.doc[error.pos : error.pos + 20]
    return (
        error.msg.startswith("Unterminated string")
        or any(word.startswith(rest) for word in _WORDS)
        or _UNFINISHED_NUMBER_OR_ESCAPE.fullmatch(rest) is not None
    )


def as_json(document: object) -> bytes:
    return (json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def json_line(row: object) -> bytes:
    return f"{json.dumps(row, allow_nan=False)}\n".encode()
