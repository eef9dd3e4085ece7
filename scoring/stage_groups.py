"""The part of a patient's course that a stage belongs to, told from its free-text label."""

import re
from functools import cache, lru_cache
from pathlib import Path

from scoring.terms.tables import read_lines, split_bars
from scoring.text import normalise

OTHER = "other"


@cache
def _lines() -> list[list[str]]:
    return list(map(split_bars, read_lines(Path(__file__).parent / "terms" / "data" / "stage_groups.txt")))


def stage_groups() -> list[str]:
    """In the order of a patient's course."""
    return [*dict.fromkeys(line[0] for line in _lines()), OTHER]


@lru_cache(maxsize=4096)
def stage_group(label: str) -> str:
    """The latest group that one of its words marks, so that "Initial treatment" is treatment."""
    words = " " + " ".join(re.findall(r"[^\W_]+", normalise(label)))
    marked = (group for group, *starts in reversed(_lines()) if any(f" {each}" in words for each in starts))
    return next(marked, OTHER)
