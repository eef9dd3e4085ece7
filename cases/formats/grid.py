"""The cells of a CSV file or a worksheet, before any row is known to be the header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


@dataclass(frozen=True, slots=True)
class GridRow:
    """Faults are carried and not raised, since they do no harm in a title or an unused column."""

    number: int
    cells: Sequence[str]
    fault: str = ""
    cell_faults: Mapping[int, str] = field(default_factory=dict)


def unescape_controls(text: str) -> str:
    """A workbook writes a control character such as a carriage return as `_x000D_`."""
    return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), text)
