import io

import pytest
from rich import box
from rich.console import Console
from rich.table import Table

from projects.terminal_tables import table_text

HEADER = ("case", "subject", "n")
ROWS = [
    ("c1", "a long subject, which has to be wrapped where there is little room", "1"),
    ("王伟", "[bold]as typed[/bold] :smile:", ""),
    ("Müller", "two\nlines\r and a " + "x" * 50, "12"),
]


@pytest.mark.parametrize("width", [40, 240])
@pytest.mark.parametrize("rows", [ROWS, []])
def test_a_table_is_laid_out_as_rich_does_it(width, rows):
    console = Console(file=io.StringIO(), markup=False, emoji=False, width=width)
    table = Table(*HEADER, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*row)
    console.print(table)
    assert table_text(console, HEADER, rows) == console.file.getvalue()
