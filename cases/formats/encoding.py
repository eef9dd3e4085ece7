"""Turns the bytes of a text file into text, and tells its user how it was read."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from scoring.errors import InputError
from scoring.wording import some_of

# What spreadsheet programs save text in, besides Unicode. Each further candidate makes a guess less sure.
LEGACY_ENCODINGS = {
    "windows-1252": "Western",
    "mac-roman": "Western, from a Mac",
    "windows-1250": "Central European",
    "iso-8859-2": "Central European",
    "windows-1257": "Baltic",
    "windows-1254": "Turkish",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese",
    "cp932": "Japanese, Shift-JIS",
    "cp949": "Korean",
}
_UNICODE = ("ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_NAMES = {codecs.lookup(name).name: name for name in LEGACY_ENCODINGS} | {"ascii": "utf-8"}
# chardet takes all as equally likely. In a few words, these pass for Turkish, Russian, Chinese and Polish.
_RARER = {"is": 0.9, "he": 0.8, "ko": 0.55, "iso8859-2": 0.95}
# Below this, it has seen only signs such as ° and µ, which say nothing of an alphabet.
_SOME_EVIDENCE = 0.02
_NOT_FOR_FILES = ("unicode-escape", "raw-unicode-escape", "idna", "punycode", "utf-7", "charmap")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HEAD, _MOST_CELLS, _MOST_WORDS, _WORDS_SHOWN = 4096, 2000, 500, 5
# The lookbehind keeps a long stretch of ASCII from being scanned once for each of its letters.
_FOREIGN_CELL = re.compile(rb'(?<![^\r\n\t,;"])[^\r\n\t,;"\x80-\xff]*+[\x80-\xff][^\r\n\t,;"]*+')
# Two or three Chinese characters can be valid UTF-8 by chance.
_TELLING = re.compile(rb"[a-z]|.{7}")
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}+[^\x00-\x7f\s](?:[A-Za-z]|[^\x00-\x7f\s]){0,20}")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CODE_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])(.*[\r\n])```\s*", re.DOTALL)
_REMEDY = "Save it as UTF-8, or choose its encoding for the import (--encoding NAME)."


@dataclass
class Decodings:
    """The encoding that a user chose for an import, if any, and how its text files were read."""

    chosen: str = ""
    # By the file's name.
    used: dict[str, str] = field(default_factory=dict)
    # Words outside ASCII, from the files that are not in Unicode and so may have been misread.
    words: dict[str, None] = field(default_factory=dict)

    @property
    def encoding(self) -> str | None:
        """A workbook has none."""
        return ", ".join(sorted(set(self.used.values()))) or None

    def sample(self, imported: Iterable[str], *, is_blind: bool = False) -> list[str]:
        """Only words that are imported, as others may name a patient. A blind reader gets mere letters."""
        text = "\n".join(imported) if self.words else ""
        words = (word for word in self.words if word in text)
        if is_blind:
            return sorted({letter for word in words for letter in word if not letter.isascii()})[
                :_WORDS_SHOWN
            ]
        return list(islice(words, _WORDS_SHOWN))

    def notes(self, sample: list[str]) -> list[str]:
        doubtful = {name: encoding for name, encoding in self.used.items() if encoding not in _UNICODE}
        if not doubtful:
            return []
        encodings = ", ".join(map(_label, sorted(set(doubtful.values()))))
        gives = ", which gives " + ", ".join(f"“{word}”" for word in sample) if sample else ""
        remedy = _REMEDY[0].lower() + _REMEDY[1:]
        return [f"{some_of(list(doubtful))}: read as {encodings}{gives}. If that is wrong, {remedy}"]

    def added_to(
        self, report: dict[str, Any], imported: Iterable[str], *, is_blind: bool = False
    ) -> dict[str, Any]:
        sample = self.sample(imported, is_blind=is_blind)
        warnings = [*self.notes(sample), *report["warnings"]]
        return report | {"encoding": self.encoding, "encoding_sample": sample, "warnings": warnings}


_active: ContextVar[Decodings] = ContextVar("decodings")


@contextmanager
def decoding(chosen: str = "") -> Iterator[Decodings]:
    """Covers each file that is read in the block, as Django's ``override`` does for a language."""
    decodings = Decodings(checked_encoding(chosen))
    token = _active.set(decodings)
    try:
        yield decodings
    finally:
        _active.reset(token)


def checked_encoding(name: str) -> str:
    if not name.strip():
        return ""
    # Encoding a letter refuses the codecs that are not for text, such as zlib.
    with suppress(LookupError, ValueError):
        if "a".encode(name) and codecs.lookup(name).name not in _NOT_FOR_FILES:
            return _usual_name(name)
    raise InputError(f"“{name[:40]}” is not an encoding. Give one such as utf-8, windows-1250 or gb18030.")


def encoding_choices() -> dict[str, str]:
    names = sorted(LEGACY_ENCODINGS, key=LEGACY_ENCODINGS.__getitem__)
    return {"utf-8": "UTF-8"} | {name: f"{LEGACY_ENCODINGS[name]} ({name})" for name in names}


def _label(encoding: str) -> str:
    return f"{encoding} ({LEGACY_ENCODINGS[encoding]})" if encoding in LEGACY_ENCODINGS else encoding


def decode_text(data: bytes, *, name: str) -> str:
    """The result has no leading mark and no NUL. A byte-order mark outranks a chosen encoding."""
    decodings = _active.get(None) or Decodings()
    text = None
    if data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"
    elif decodings.chosen and not data.startswith(_WIDE_MARKS):
        encoding = decodings.chosen
    else:
        # Valid UTF-8 proves itself, and chardet would take a log with colour codes for binary data.
        text = _as_utf8(data)
        encoding = _guessed(data, name) if text is None else "utf-8"
    try:
        text = data.decode(encoding) if text is None else text
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, name) from None
    decodings.used[name] = encoding
    if encoding not in _UNICODE:
        lines = (line for line in text.split("\n") if not line.isascii())
        words = (word for line in lines for word in _FOREIGN_WORD.findall(line))
        decodings.words |= dict.fromkeys(islice(words, _MOST_WORDS))
    return _without_wrapping(text, name)


def _as_utf8(data: bytes) -> str | None:
    """UTF-16 without a mark can be valid too, but is full of NULs."""
    head = data[:_HEAD].rstrip(b"\0")
    try:
        return data.decode() if head.count(0) <= 1 + len(head) // 100 else None
    except UnicodeDecodeError:
        return None


def _guessed(data: bytes, name: str) -> str:
    import chardet

    evidence = data
    if b"\0" not in data[:_HEAD].rstrip(b"\0") and not data.startswith(_WIDE_MARKS):
        # It weighs only the first 16 kB, in which English headers and rows would outvote the foreign cells.
        lines = (line for line in data.splitlines() if not line.isascii())
        found = (cell for line in lines for cell in _FOREIGN_CELL.findall(line))
        cells = dict.fromkeys(islice(found, _MOST_CELLS))
        # A file that is damaged, or joined to another, is refused: a guess would garble its sound part.
        if 20 * sum(bool(_TELLING.search(cell) and _as_utf8(cell)) for cell in cells) >= len(cells):
            return "utf-8"
        evidence = b"\n".join(cells)
    guesses = chardet.detect_all(
        evidence, ignore_threshold=True, compat_names=False, include_encodings=(*_UNICODE, *LEGACY_ENCODINGS)
    )
    best = max(
        guesses,
        key=lambda each: (
            each["confidence"] * (_RARER.get(each["language"] or "") or _RARER.get(each["encoding"] or "", 1))
        ),
    )
    if best["encoding"] is None:
        raise _binary(name, best["mime_type"])
    is_vague = best["confidence"] < _SOME_EVIDENCE and best["language"] not in ("zh", "ja", "ko")
    return "windows-1252" if is_vague else _usual_name(best["encoding"])


def _usual_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    return _NAMES.get(name, name)


def _without_wrapping(text: str, name: str) -> str:
    # Some programs pad a file with NULs, or end it with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x00\x1a")
    head = _COLOUR_CODE.sub("", text[:_HEAD])
    if len(_CONTROL.findall(head)) > max(2, len(head) // 50):
        raise _binary(name)
    if (hole := text.find("\x00" * 8)) >= 0:
        line = text.count("\n", 0, hole) + 1
        raise InputError(f"{name}, line {line}: part of the file is blanked out. Copy or export it again.")
    text = _COLOUR_CODE.sub("", text.replace("\x00", ""))
    # Text pasted from a chat. The fence's line stays, empty, so that line numbers hold.
    return fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text


def _undecodable(error: UnicodeDecodeError, encoding: str, name: str) -> InputError:
    if error.end == len(error.object) and re.search("end of data|truncated|incomplete", error.reason):
        return InputError(
            f"{name} looks cut off: it ends in the middle of a character. Copy or export it again."
        )
    line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
    return InputError(
        f"{name}, line {line}: this is not text in the encoding {encoding}. The file may be damaged, "
        f"or joined from files in different encodings. {_REMEDY}"
    )


def _binary(name: str, media_type: str | None = None) -> InputError:
    what = "" if media_type in (None, "application/octet-stream") else f" ({media_type})"
    return InputError(f"{name} holds binary data{what}, not text. Check that it is the right file.")
