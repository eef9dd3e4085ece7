"""The text of a case's file, and the limits that hold for Office documents."""

import io
import zipfile
from typing import IO

from defusedxml import ElementTree

from cases.formats.archive import ZIP_DAMAGE
from cases.formats.encodings import decode_text
from cases.imaging.sources import Source
from scoring.errors import InputError

TEXT_ENDINGS = (".txt", ".md", ".markdown", ".docx")
MAX_TEXT_BYTES = 10**6
MAX_DOCUMENT_BYTES = 10**9
MAX_MARKUP_BYTES = 100 * 10**6
_MAX_PARTS = 30_000
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BREAKS = {f"{_WORD}br": "\n", f"{_WORD}tab": "\t"}


def opened_document(source: Source, name: str) -> IO[bytes]:
    """Its reader holds all of it in memory, so it is judged by its listing first."""
    too_large = InputError(
        f"{name} is larger than 1 GB, packed or unpacked. Split it, or compress its pictures."
    )
    if source.size > MAX_DOCUMENT_BYTES:
        raise too_large
    try:
        with source.open() as file:
            whole = io.BytesIO(file.read())
        with zipfile.ZipFile(whole) as archive:
            parts = archive.infolist()
    except (*ZIP_DAMAGE, OSError):
        raise damaged(name) from None
    if sum(part.file_size for part in parts) > MAX_DOCUMENT_BYTES:
        raise too_large
    markup = sum(part.file_size for part in parts if part.filename.endswith((".xml", ".rels")))
    if markup > MAX_MARKUP_BYTES or len(parts) > _MAX_PARTS:
        raise InputError(
            f"{name} has more than 100 MB of text and shapes, or {_MAX_PARTS:,} parts. Split it."
        )
    return whole


def damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged, or has a password. Open it, and save it again without one.")


def text_of(source: Source, name: str) -> str:
    too_long = InputError(f"{name} has more than 1 MB of text. Keep only the case's own text in it.")
    if source.name.lower().endswith(".docx"):
        text = _word_text(opened_document(source, name), name)
    elif source.size > MAX_TEXT_BYTES:
        raise too_long
    else:
        try:
            with source.open() as file:
                data = file.read()
        except (*ZIP_DAMAGE, OSError):
            raise InputError(f"{name} cannot be read. Check its permissions, or copy it again.") from None
        text = decode_text(data, name=name) if data.strip() else ""
    if len(text) > MAX_TEXT_BYTES:
        raise too_long
    if text.startswith("{\\rtf"):
        raise InputError(f"{name} is rich text. Save it as plain text, or as .docx.")
    return text


def _word_text(file: IO[bytes], name: str) -> str:
    """A line for each paragraph, those in tables too. Deleted and hidden text is left out."""
    try:
        with zipfile.ZipFile(file) as archive:
            document = ElementTree.fromstring(archive.read("word/document.xml"))
    except (*ZIP_DAMAGE, KeyError, SyntaxError, RuntimeError):
        raise damaged(name) from None
    lines = []
    for paragraph in document.iter(f"{_WORD}p"):
        runs = (run for run in paragraph.iter(f"{_WORD}r") if run.find(f"{_WORD}rPr/{_WORD}vanish") is None)
        pieces = (each for run in runs for each in run)
        line = "".join(
            (each.text or "") if each.tag == f"{_WORD}t" else _BREAKS.get(each.tag, "") for each in pieces
        )
        style = paragraph.find(f"{_WORD}pPr/{_WORD}pStyle")
        is_heading = style is not None and style.get(f"{_WORD}val", "").startswith(("Heading", "Title"))
        lines.append(f"# {line}" if is_heading and line else line)
    return "\n".join(lines)
