"""Splits the text of a CSV or TSV file into rows."""

import csv
import io
import re
from collections.abc import Iterator

from cases.formats.grid import GridRow

_DELIMITERS = (",", ";", "\t", "|")
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t ]*(?:\r\n|\r|\n|\Z)', re.IGNORECASE)
_QUOTE_FAULT = (
    'a quotation mark (") opens a cell and is not closed at its end. Close it, and double any '
    "quotation mark inside the cell; if this is the last row, check that the file is not cut off."
)

# The default of 128 kB would refuse a long cell, and hide an unclosed quote behind another error.
csv.field_size_limit(2**31 - 1)


def possible_delimiters(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the text without Excel's `sep=` line, which Excel does not number, and the delimiters to try."""
    if declared := _SEP_LINE.match(text):
        return text[declared.end() :], (declared[1], *_DELIMITERS)
    return text, _DELIMITERS


def split_rows(text: str, delimiter: str) -> Iterator[GridRow]:
    """Yield the rows, numbered as a spreadsheet program does: a quoted line break starts no new row."""
    # The csv module's strict mode refuses a space after a closing quote, and its lenient mode lets an
    # unclosed quote swallow the following rows. So read leniently, and check the quotes of each row.
    escaped = re.escape(delimiter)
    cell = rf' *+(?:"(?>(?:[^"]++|"")*)"[^\S\r\n{escaped}]*+|(?!")[^{escaped}\r\n]*+)'
    well_quoted = re.compile(rf"{cell}(?>(?:{escaped}{cell})*)[\r\n]*")
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            consumed.append(line)
            yield line

    for number, cells in enumerate(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True), 1):
        source = "".join(consumed)
        consumed.clear()
        is_sound = '"' not in source or well_quoted.fullmatch(source)
        yield GridRow(number, cells, fault="" if is_sound else _QUOTE_FAULT)
