"""Tables for the terminal. Rich's own take most of a millisecond a row, and `gold` prints very many."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

_GAP = "   "


def table_text(console: Console, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The widest columns are wrapped, until the table fits the console."""
    body = list(rows)
    widths = [max(_width(console, cell) for cell in set(cells)) for cells in zip(header, *body, strict=True)]
    while _whole(widths) > console.width and max(widths) > 1:
        widths[widths.index(max(widths))] -= 1
    with console.capture() as titles:
        for line in _lines(console, header, widths):
            console.out(line, style="bold", highlight=False)
    rule = ("-" if console.options.ascii_only else "─") * _whole(widths)
    lines = (line for row in body for line in _lines(console, row, widths))
    return titles.get() + "\n".join([rule, *lines, ""])


def _whole(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * len(widths) - 1


def _is_plain(cell: str) -> bool:
    return cell.isascii() and cell.isprintable()


def _width(console: Console, cell: str) -> int:
    return len(cell) if _is_plain(cell) else console.measure(Text(cell)).maximum


def _lines(console: Console, row: Sequence[str], widths: Sequence[int]) -> Iterator[str]:
    cells = [_wrapped(console, cell, width) for cell, width in zip(row, widths, strict=True)]
    for parts in zip_longest(*cells):
        yield f" {_GAP.join([part or ' ' * width for part, width in zip(parts, widths, strict=True)])} "


def _wrapped(console: Console, cell: str, width: int) -> list[str]:
    if len(cell) <= width and _is_plain(cell):
        return [cell.ljust(width)]
    return [line.plain for line in Text(cell).wrap(console, width, justify="left", overflow="ellipsis")]
