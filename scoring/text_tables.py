"""Tables that are pasted as text, with tabs, bars or runs of spaces between their columns."""

import re
from itertools import groupby

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[|+\s]*+(?>(?::?-++:?[|+\s]*+)+)")
# Two spaces after a sentence are a habit of typing.
_GAP = re.compile(r"[^\s.?!:]  ++\S|\S   ++\S")
# A longer line is a paragraph, which must wrap.
_WIDEST = 160
# A spreadsheet puts a cell that has a line break in quotation marks.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?>(?:[^"\t\n]++|"")*)\n(?>(?:[^"\t]++|"")*))"(?![^\t\n])')


def trimmed(text: str) -> str:
    """Without the white space around it, except where that is a table's empty first or last cells."""
    bare = text.strip()
    if "\n" not in bare or not ("\t" in bare or _GAP.search(bare)):
        return bare
    before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
    indent = before[before.rfind("\n") + 1 :]
    ending = after.partition("\n")[0].rstrip(" \r") if "\t" in bare else ""
    return (indent if "\t" in indent or len(indent) > 1 else "") + bare + ending


def under_heading(heading: str, text: str) -> list[str]:
    """The parts of a message. Some servers trim each part, which would cost a table its empty corner."""
    return [f"{heading}\n\n{text}"] if text[:1].isspace() else list(filter(None, (heading, text)))


def is_aligned_by_spaces(text: str) -> bool:
    lines = _lines(text)
    if any(_separator(line) or len(line) > _WIDEST for line in lines):
        return False
    return sum(bool(_GAP.search(line)) for line in lines) > 1


def rows_of(text: str) -> list[list[str]]:
    """Each line's cells. A line outside a table has one, and the rule under a Markdown header is dropped."""
    return [row for table in _tables(text) for row in _padded(table)]


def has_short_header(text: str) -> bool:
    """Whether the text opens with a table whose header may have lost its empty corner."""
    header, *body = next(iter(_tables(text)), [[]])
    # The last row may have lost its empty cells too.
    widths = [len(row) for row in body[:-1] or body]
    return "\t" in text and bool(widths) and len(header) < min(widths)


def _lines(text: str) -> list[str]:
    text = re.sub("\r\n?", "\n", text)
    if "\t" in text:
        text = _QUOTED_CELL.sub(lambda cell: cell[1].replace("\n", " ").replace('""', '"'), text)
    return text.split("\n")


def _separator(line: str) -> str:
    """Beside a bar, a tab only pads."""
    if "\t" in line and not re.search(r"\t\||\|\t|^\|", line):
        return "\t"
    return "|" if _BAR.search(line) else ""


def _tables(text: str) -> list[list[list[str]]]:
    tables = []
    for separator, group in groupby(_lines(text), _separator):
        some = [
            line
            for at, line in enumerate(group)
            if line.strip("| \t") and not _is_rule(line, under_header=separator == "|" and at == 1)
        ]
        rows = _at_bars(some) if separator == "|" else [line.split("\t") for line in some]
        tables.append([[cell.strip() for cell in row] for row in rows])
    return list(filter(None, tables))


def _is_rule(line: str, *, under_header: bool) -> bool:
    """Further down, one dash in each cell is a row of results."""
    return bool(_RULE.fullmatch(line)) and ("--" in line or (under_header and "+" not in line))


def _at_bars(lines: list[str]) -> list[list[str]]:
    """A first bar is a border, unless its row needs it for an empty cell to be as wide as the others."""
    rows = [[cell.replace(r"\|", "|") for cell in _BAR.split(line.strip())] for line in lines]
    width = max((len(row) for row in rows if row[0]), default=0)
    rows = [row if row[-1] else row[:-1] for row in rows]
    return [row[1:] if not row[0] and len(row) > width else row for row in rows]


def _padded(table: list[list[str]]) -> list[list[str]]:
    width = max(map(len, table))
    return [row + [""] * (width - len(row)) for row in table]
