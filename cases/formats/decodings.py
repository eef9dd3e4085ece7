"""The encodings that a user can choose for an import, and telling them how their files were read."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from cases.formats.encoding import LEGACY_ENCODINGS, UNICODE, usual_name
from scoring.errors import InputError
from scoring.wording import some_of

_NOT_FOR_FILES = ("unicode-escape", "raw-unicode-escape", "idna", "punycode", "utf-7", "charmap")
_MOST_WORDS, _WORDS_SHOWN = 500, 5
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}+[^\x00-\x7f\s](?:[A-Za-z]|[^\x00-\x7f\s]){0,20}")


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


def active_decodings() -> Decodings:
    return _active.get(None) or Decodings()


def checked_encoding(name: str) -> str:
    if not name.strip():
        return ""
    # Encoding a letter refuses the codecs that are not for text, such as zlib.
    with suppress(LookupError, ValueError):
        if "a".encode(name) and codecs.lookup(name).name not in _NOT_FOR_FILES:
            return usual_name(name)
    raise InputError(f"“{name[:40]}” is not an encoding. Give one such as utf-8, windows-1250 or gb18030.")


def encoding_choices() -> dict[str, str]:
    names = sorted(LEGACY_ENCODINGS, key=LEGACY_ENCODINGS.__getitem__)
    return {"utf-8": "UTF-8"} | {name: f"{LEGACY_ENCODINGS[name]} ({name})" for name in names}


def _label(encoding: str) -> str:
    return f"{encoding} ({LEGACY_ENCODINGS[encoding]})" if encoding in LEGACY_ENCODINGS else encoding
