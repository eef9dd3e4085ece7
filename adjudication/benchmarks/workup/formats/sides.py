"""Finding the side in free text."""

import re

from adjudication.benchmarks.workup.records import Side
from scoring.text import normalise

_WORDS: dict[Side, re.Pattern[str]] = {
    "bilateral": re.compile(r"\b(bilat\w*|both|bihemispheric)\b|^b/l$"),
    "midline": re.compile(r"\b(mid-? ?line|median|central)\b"),
    "left": re.compile(r"\b(left|lt)\b|^l$"),
    "right": re.compile(r"\b(right|rt)\b|^r$"),
    "not_applicable": re.compile(r"^(n/?a|none|not[ _]applicable)\b"),
}


def parse_side(wording: str) -> Side | None:
    """The side that the wording names, or None when it is unclear and a reader must say."""
    text = normalise(wording)
    named = [side for side, words in _WORDS.items() if words.search(text)]
    if len(named) == 1:
        return named[0]
    if "bilateral" in named and "midline" not in named:
        return "bilateral"
    if named == ["left", "right"] and re.fullmatch(r"\w+ ?(and|&|\+) ?\w+", text):
        return "bilateral"
    return None
