"""Common given names, for the check for identifiers and for the purge."""

from functools import cache
from pathlib import Path

from scoring.terms.tables import read_lines


@cache
def given_names() -> frozenset[str]:
    """In lower case, and without accents."""
    return frozenset(" ".join(read_lines(Path(__file__).with_suffix(".txt"))).split())
