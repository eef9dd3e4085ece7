"""Turns the bytes of a text file into text."""

import codecs
import re

from scoring.errors import InputError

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
# UTF-32's little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NAMES = {codecs.lookup(name).name: name for name in LEGACY_ENCODINGS} | {"ascii": "utf-8"}
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{40})[\x01-\x7f]+([\x01-\x7f]{40})")
# A log's colour codes and a closing Ctrl-Z are no sign of binary data.
_HARMLESS = bytes.maketrans(b"\x1a\x1b", b"  ")


def decode(data: bytes, *, name: str, chosen: str = "") -> tuple[str, str]:
    """The text and its encoding. A byte-order mark outranks a chosen encoding."""
    marked = next((encoding for mark, encoding in _MARKS.items() if data.startswith(mark)), "")
    encoding = marked or chosen or _detected(data, name)
    try:
        return data.decode(encoding).lstrip("\ufeff"), encoding
    except UnicodeDecodeError as error:
        raise _undecodable(error, encoding, name) from None


def usual_name(encoding: str) -> str:
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    return _NAMES.get(name, name)


def _detected(data: bytes, name: str) -> str:
    import chardet

    # chardet weighs only the first 16 kB, where English rows would crowd out or outvote the foreign ones.
    sample = _LONG_ASCII.sub(rb"\1\2", data.rstrip(b"\0")).translate(_HARMLESS)
    found = chardet.detect(
        sample,
        compat_names=False,
        include_encodings=("ascii", *UNICODE, *LEGACY_ENCODINGS),
        # Windows' curly quotes pass for Mac Roman's letters. A "Macintosh" CSV ends its lines with CR alone.
        exclude_encodings=["mac-roman"] if b"\n" in data else None,
    )
    if found["encoding"] is None:
        what = "" if found["mime_type"] == "application/octet-stream" else f" ({found['mime_type']})"
        raise InputError(f"{name} holds binary data{what}, not text. Check that it is the right file.")
    return usual_name(found["encoding"])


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
