"""A table of figures from one run, with their ratios and targets."""

import os
from collections import defaultdict

from rich import box
from rich.console import Console
from rich.table import Table

# Every figure that was taken, by its row and then its column.
Figures = dict[str, dict[str, list[float]]]


def new_figures() -> Figures:
    return defaultdict(lambda: defaultdict(list))


class Ratios:
    def __init__(self, title: str, *columns: str) -> None:
        self._table = Table("", *columns, "Ratio", "Target", "", title=title, box=box.MARKDOWN)
        self._is_met = True

    def add(
        self, name: str, *figures: float | None, ratio: float | None = None, least: float = 0, most: float = 0
    ) -> None:
        """Without ``least`` or ``most``, the ratio has no target."""
        target = f"≥ {least:g}" if least else f"≤ {most:g}" if most else ""
        is_met = not target or (ratio is not None and least <= ratio <= (most or ratio))
        self._is_met &= is_met
        verdict = target and ("met" if is_met else "MISSED")
        self._table.add_row(name, *map(_rounded, (*figures, ratio)), target, verdict)

    def print(self, note: str = "") -> bool:
        """Returns whether every target is met."""
        Console(width=140).print(self._table, f"{note} Load average: {os.getloadavg()[0]:.1f}.".strip())
        return self._is_met


def _rounded(value: float | None) -> str:
    """To three significant digits, or to a whole number."""
    return "" if value is None else f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
