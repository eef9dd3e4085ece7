"""A table of results as CSV, xlsx, LaTeX or JSON. Each says which judge and gold it rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from cases.formats.spreadsheet import MEDIA_TYPES as SHEET_TYPES
from cases.formats.spreadsheet import clean_cell, write_sheet
from scoring.intervals import Estimate

Plain = str | int | float | None
Cell = Plain | Estimate
MEDIA_TYPES = SHEET_TYPES | {"tex": "application/x-tex; charset=utf-8"}

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the end of a row, these would be read as its options.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)


@dataclass(frozen=True)
class ResultTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    # The columns that a printed page has no room for, and what it says in their place.
    details: Sequence[str] = ()
    notes: Sequence[str] = ()
    # How many rows, at the end, are of runs that have no rank.
    apart: int = 0


def write_table(table: ResultTable, ending: str, caption: str) -> bytes:
    if ending == "tex":
        return _latex(table, caption).encode()
    spread = [
        any(isinstance(row[place], Estimate) for row in table.rows) for place in range(len(table.columns))
    ]
    header = [
        f"{name}{suffix}"
        for name, is_spread in zip(table.columns, spread, strict=True)
        for suffix in (("", " low", " high", " n") if is_spread else ("",))
    ]
    rows = [[*_plain(row), caption] for row in table.rows]
    return write_sheet([[*header, "source"], *rows], "xlsx" if ending == "xlsx" else "csv")


def table_document(table: ResultTable, caption: str) -> dict[str, Any]:
    rows = [
        {
            name: asdict(cell) if isinstance(cell, Estimate) else cell
            for name, cell in zip(table.columns, row, strict=True)
        }
        for row in table.rows
    ]
    return {"title": table.title, "source": caption, "rows": rows}


def _plain(row: Sequence[Cell]) -> Iterator[Plain]:
    for cell in row:
        yield from (cell.mean, cell.low, cell.high, cell.n) if isinstance(cell, Estimate) else (cell,)


def _latex(table: ResultTable, caption: str) -> str:
    shown = [place for place, name in enumerate(table.columns) if name not in table.details]
    aligned = "".join(
        "l" if any(isinstance(row[place], str) for row in table.rows) else "c" for place in shown
    )

    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(_latex_cell(cells[place]) for place in shown) + r" \\"

    has_intervals = any(isinstance(cell, Estimate) for row in table.rows for cell in row)
    intervals = ["Below each mean are its 95% interval and its number of cases."] * has_intervals
    body = list(map(line, table.rows))
    if table.apart:
        heading = rf"\multicolumn{{{len(shown)}}}{{l}}{{\textit{{Not ranked}}}} \\"
        body[-table.apart : -table.apart] = [r"\midrule"] * (table.apart < len(body)) + [heading]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\scriptsize",
        rf"\caption{{{_latex_cell(' '.join([f'{table.title}.', caption, *intervals, *table.notes]))}}}",
        rf"\begin{{tabular}}{{{aligned}}}",
        *(r"\toprule", line(table.columns), r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        if cell.mean is None:
            return "--"
        interval = rf"\\ ${cell.low:z.2f}, {cell.high:z.2f}$" if cell.low is not None else ""
        return rf"\shortstack{{${cell.mean:z.2f}${interval}\\ $n={cell.n}$}}"
    if isinstance(cell, str):
        return " ".join(clean_cell(cell).split()).translate(_LATEX)
    return "--" if cell is None else str(cell) if isinstance(cell, int) else f"${cell:z.2f}$"
