"""Turns the bytes of a text file into text, whichever way it was saved."""

import codecs
import re

from scoring.errors import InputError

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip or a workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"%PDF-": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}
_SAMPLE_SIZE = 4096
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CODE_FENCE = re.compile(r"\s*+```\w*+ *+(?=[\r\n])(.*[\r\n])```\s*", re.DOTALL)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
# Windows-1252 can form valid UTF-8 by chance (ß before a closing quote), but then a lone, rare letter.
_MEANT_AS_UTF8 = re.compile("[\xa0-\u017f\u0370-\u03ff\u2000-\u22ff\ufeff]|[^\x00-\x7f\udc80-\udcff]{2}")
# Bytes that Windows-1252 lacks, or more accented letters in a row than Western words have.
_NOT_WESTERN = re.compile(rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}|(?:[\xa1-\xff][\xc0-\xff]){3}")


def decode_text(data: bytes, *, name: str) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252. The result has no leading mark and no NUL."""
    for signature, description in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"{name} is {description}, not a text file. Choose the data file itself.")
    wide_encoding = _wide_encoding(data)
    if wide_encoding:
        text = _decode_wide(data, wide_encoding, name)
    else:
        _refuse_binary(data[:_SAMPLE_SIZE].decode("latin-1"), name)
        text = _decode_narrow(data.removeprefix(codecs.BOM_UTF8), name)
    # Some programs pad a file with NULs, or end it with Ctrl-Z.
    text = text.lstrip("\ufeff").rstrip("\x00\x1a")
    _refuse_binary(text[:_SAMPLE_SIZE], name)
    if (hole := text.find("\x00" * 8)) >= 0:
        line = text.count("\n", 0, hole) + 1
        raise InputError(f"{name}, line {line}: part of the file is blanked out. Copy or export it again.")
    text = _COLOUR_CODE.sub("", text.replace("\x00", ""))
    # Text pasted from a chat. The fence's line stays, empty, so that line numbers hold.
    return fenced[1] if (fenced := _CODE_FENCE.fullmatch(text)) else text


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, delimiters and Latin letters give it away by where their zero bytes fall.
    sample = data[:_SAMPLE_SIZE].rstrip(b"\x00")
    if b"\x00" not in sample:
        return None
    for encoding, high_bytes in (("utf-32-le", (2, 3)), ("utf-32-be", (0, 1))):
        if all(_zero_share(sample[start::4]) > 0.9 for start in high_bytes):
            return encoding
    even, odd = _zero_share(sample[0::2]), _zero_share(sample[1::2])
    if abs(even - odd) > 0.2:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _zero_share(sample: bytes) -> float:
    return sample.count(0) / max(len(sample), 1)


def _decode_wide(data: bytes, encoding: str, name: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if error.end == len(data):
            raise _cut_off(name) from None
        raise InputError(
            f"{name} is not readable as text at byte {error.start}. Save it again as UTF-8."
        ) from None


def _decode_narrow(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data" and (
            error.end - error.start > 1 or not data[: error.start].isascii()
        ):
            raise _cut_off(name) from None
    text = data.decode("utf-8", "surrogateescape")
    # Joined files can mix the two. Otherwise, every byte outside ASCII is Windows-1252.
    if 100 * len(_MEANT_AS_UTF8.findall(text)) < len(_STRAY_BYTE.findall(text)):
        text = data.decode("ascii", "surrogateescape")

    def as_windows_1252(run: re.Match[str]) -> str:
        stray = run[0].encode("ascii", "surrogateescape")
        if _NOT_WESTERN.search(stray):
            line = text.count("\n", 0, run.start()) + 1
            raise InputError(
                f"{name}, line {line}: the text encoding is not UTF-8, UTF-16 or Windows-1252. "
                "Save the file again as UTF-8."
            )
        return stray.decode("cp1252")

    return re.sub(f"{_STRAY_BYTE.pattern}+", as_windows_1252, text)


def _refuse_binary(sample: str, name: str) -> None:
    sample = _COLOUR_CODE.sub("", sample.rstrip("\x00\x1a"))
    if len(_CONTROL.findall(sample)) > max(2, len(sample) // 50):
        raise InputError(f"{name} holds binary data, not text. Check that it is the right file.")


def _cut_off(name: str) -> InputError:
    return InputError(f"{name} looks cut off: it ends in the middle of a character. Copy or export it again.")
