"""The kinds of benchmark. All the cases of a project are of one kind."""

from typing import Literal

Benchmark = Literal["workup", "staged", "explained", "tools"]

TITLES: dict[Benchmark, str] = {
    "workup": "Diagnostic workups",
    "staged": "Staged questions",
    "explained": "Explained differentials",
    "tools": "Tool-using agents",
}
