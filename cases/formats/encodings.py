"""Turning the bytes of a user's file into text, and telling the user how it was read."""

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

# What spreadsheet programs save text in, besides Unicode.
LEGACY_ENCODINGS = {
    "windows-1252": "Western",
    "mac-roman": "Western, from a Mac",
    "windows-1250": "Central European",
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
UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_NAMES = {codecs.lookup(name).name: name for name in LEGACY_ENCODINGS} | {"ascii": "utf-8"}
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{40})[\x01-\x7f]+([\x01-\x7f]{40})")
# A log's colour codes and a closing Ctrl-Z are no sign of binary data.
_HARMLESS = bytes.maketrans(b"\x1a\x1b", b"  ")
# What a line in UTF-8 has, and one in another encoding all but never gives by chance.
_SURELY_UTF8 = re.compile(
    "[°±µ×\u2010-\u2265]|[A-Za-z][\xc0-\u017f]|[\xc0-\u017f][a-z]|[\u0370-\u04ff]{4}|[\u3040-\ud7af]{3}"
)

_NOT_FOR_FILES = ("unicode-escape", "raw-unicode-escape", "idna", "punycode", "utf-7", "charmap")
_MOST_WORDS, _WORDS_SHOWN = 500, 5
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}+[^\x00-\x7f\s](?:[A-Za-z]|[^\x00-\x7f\s]){0,20}")

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CODE_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])(.*[\r\n])```\s*", re.DOTALL)


@dataclass
class Decodings:
    """The encoding that a user chose for an import, if any, and how its text files were read."""

    chosen: str = ""
    # By the file's name.
    used: dict[str, str] = field(default_factory=dict)
    # Words outside ASCII, from the files that are not in Unicode and so may have been misread.
    words: dict[str, None] = field(default_factory=dict)

    def note(self, name: str, encoding: str, text: str) -> None:
        self.used[name] = encoding
        if encoding not in UNICODE:
            lines = (line for line in text.split("\n") if not line.isascii())
            words = (word for line in lines for word in _FOREIGN_WORD.findall(line))
            self.words |= dict.fromkeys(islice(words, _MOST_WORDS))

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
        doubtful = {name: encoding for name, encoding in self.used.items() if encoding not in UNICODE}
        if not doubtful:
            return []
        encodings = ", ".join(map(_label, sorted(set(doubtful.values()))))
        gives = ", which gives " + ", ".join(f"“{word}”" for word in sample) if sample else ""
        remedy = "save it as UTF-8, or choose its encoding for the import (--encoding NAME)."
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


def _active_decodings() -> Decodings:
    return _active.get(None) or Decodings()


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
    """The result has no leading mark and no NUL."""
    decodings = _active_decodings()
    encoding = _encoding_of(data, name, decodings.chosen)
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, name) from None
    decodings.note(name, encoding, text)
    # Some programs pad a file with NULs, or end it with Ctrl-Z.
    text = text.rstrip("\x00\x1a")
    if (hole := text.find("\x00" * 8)) >= 0:
        line = text.count("\n", 0, hole) + 1
        raise InputError(f"{name}, line {line}: part of the file is blanked out. Copy or export it again.")
    text = _COLOUR_CODE.sub("", text.replace("\x00", ""))
    # Text pasted from a chat. The fence's line stays, empty, so that line numbers hold.
    return fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text


def _usual_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    return _NAMES.get(name, name)


def _encoding_of(data: bytes, name: str, chosen: str) -> str:
    import chardet

    # Its preamble of NULs would pass for a hole in a text.
    if data[128:132] == b"DICM" and b"\0" in data[132:140]:
        raise InputError(f"{name} is a DICOM image, not text. To add images, drop them on a case's editor.")
    # A byte-order mark outranks a choice, and holds for a damaged file. Only a mark gives these names.
    marked = chardet.detect(data, max_bytes=4, compat_names=False)["encoding"]
    if marked in ("utf-8-sig", "utf-16", "utf-32"):
        return _usual_name(marked)
    if chosen:
        return chosen
    # chardet weighs only the first 16 kB, where English rows would crowd out or outvote the foreign ones.
    # Of 144 model-written English sheets with a few foreign rows, it misread 72 whole, and 10 so shortened.
    sample = _LONG_ASCII.sub(rb"\1\2", data.rstrip(b"\0")).translate(_HARMLESS)
    found = chardet.detect(
        sample,
        compat_names=False,
        include_encodings=("ascii", *UNICODE, *LEGACY_ENCODINGS),
        # English sheets from Windows pass for Baltic, and their curly quotes for Mac Roman's letters. A
        # "Macintosh" CSV ends its lines with CR alone.
        exclude_encodings=["windows-1257", *["mac-roman"] * (b"\n" in data)],
    )
    if found["encoding"] is None:
        what = "" if found["mime_type"] == "application/octet-stream" else f" ({found['mime_type']})"
        raise InputError(f"{name} holds binary data{what}, not text. Check that it is the right file.")
    encoding = _usual_name(found["encoding"])
    # No one encoding reads a file that was joined from two. As UTF-8 it is refused, with the line.
    return "utf-8" if encoding not in UNICODE and any(map(_is_utf8, data.splitlines())) else encoding


def _is_utf8(line: bytes) -> bool:
    text = "" if line.isascii() else line.decode("utf-8", "replace")
    return "\ufffd" not in text and _SURELY_UTF8.search(text) is not None


def _undecodable(error: UnicodeDecodeError, encoding: str, name: str) -> InputError:
    if error.end == len(error.object) and re.search("end of data|truncated|incomplete", error.reason):
        return InputError(
            f"{name} looks cut off: it ends in the middle of a character. Copy or export it again."
        )
    line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
    return InputError(
        f"{name}, line {line}: this is not text in the encoding {encoding}. The file may be damaged, "
        "or joined from files in different encodings. Save it as UTF-8, or choose its encoding for the "
        "import (--encoding NAME)."
    )
