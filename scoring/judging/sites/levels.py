"""Spinal levels, numbered from C1 down."""

import re

from scoring.judging.sites.hierarchy import Site, hierarchy

_COUNTS = {"c": 7, "t": 12, "l": 5, "s": 5}
_PARTS = {"c": "Cervical spine", "t": "Thoracic spine", "l": "Lumbar spine", "s": "Sacrum"}
_LEVELS = [f"{letter}{number}" for letter, count in _COUNTS.items() for number in range(1, count + 1)]
# There is a C8 root, and some people have a sixth lumbar vertebra.
_NUMBERS = {name: number for number, name in enumerate(_LEVELS)} | {"c8": 6, "l6": 23}
_SPAN = re.compile(
    r"\b([ctls])h?(\d\d?)(?:\s*(?:[-/\u2010-\u2015]|to|through)\s*([ctls]?)h?(\d\d?))?\b"
    r"(?![- ]?(?:weighted|hyper|hypo|signal|flair|bright))",
    re.IGNORECASE,
)


def take_levels(text: str) -> tuple[str, frozenset[int]]:
    """The text without its levels, and every level that they span."""
    found: set[int] = set()

    def take(match: re.Match[str]) -> str:
        letter, number, last_letter, last_number = (group.lower() for group in match.groups(""))
        first = _NUMBERS.get(letter + number)
        if first is None:
            return match[0]
        last = _NUMBERS.get((last_letter or letter) + last_number, first)
        found.update(range(min(first, last), max(first, last) + 1))
        return " "

    return _SPAN.sub(take, text), frozenset(found)


def parts_of_spine(levels: frozenset[int]) -> list[Site]:
    letters = {_LEVELS[level][0] for level in levels}
    return [hierarchy().sites[name] for letter, name in _PARTS.items() if letter in letters]
