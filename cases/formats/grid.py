"""The cells of a CSV file or a worksheet, before any row is known to be the header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class GridRow:
    """Faults are carried and not raised, since they do no harm in a title or an unused column."""

    number: int
    cells: Sequence[str]
    fault: str = ""
    cell_faults: Mapping[int, str] = field(default_factory=dict)
