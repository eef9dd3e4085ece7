"""A differential that was typed as one text: on lines, with bullets or numbers, or as a run of commas."""

import re
from itertools import pairwise

# Word's bullets arrive from a private range.
_DOTS = "•·▪●◦■‣\uf0a7\uf0b7\uf0d8"
_BULLET = re.compile(rf"^(?:\s*(?:[{_DOTS}*>\u2013\u2014-]+|\(?\d\d?[.)](?!\d)|\(?[a-z]\)(?=\s)|o\t))+\s*")
_NUMBER = re.compile(r"(?<!\S)\(?(\d\d?)[.)]\s")
_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_BRACKETED = re.compile(r"\([^()\n]*\)|\[[^\[\]\n]*\]")
# What follows such a comma belongs to the entry before it.
_GOES_ON = re.compile(
    r"(?i)\s*(?:including|such as|e\.?g\b|i\.?e\b|especially|particularly|which|given|because|since|but|with"
    r"|or did|(?:less |most |more |un)likely\W*$|(?:who )?grade\b|type [\div]|nos\b|etc\b)"
)


def without_bullet(entry: str) -> str:
    return _BULLET.sub("", entry).strip()


def entries_in(text: str, whole: str = "") -> list[str]:
    """Brackets and ``whole`` are never split. The commas of an entry with a bullet are its own."""
    masked = re.sub(re.escape(whole), _blank, text, flags=re.IGNORECASE) if "," in whole else text
    # Twice, for brackets inside brackets.
    masked = _BRACKETED.sub(_blank, _BRACKETED.sub(_blank, masked))
    cuts = [found.start() for found in re.finditer(rf"[\r\n;{_DOTS}]", masked)]
    numbers = [*_NUMBER.finditer(text)]
    if len(numbers) > 1 and [int(each[1]) for each in numbers] == [*range(1, len(numbers) + 1)]:
        cuts += (each.start() for each in numbers)
    for start, end in pairwise([0, *sorted(cuts), len(text)]):
        if not _BULLET.match(text[start:end].lstrip(";")):
            commas = _COMMA.finditer(masked, start, end)
            cuts += (each.start() for each in commas if not _GOES_ON.match(text, each.end(), end))
    return _cut(text, cuts)


def _blank(found: re.Match[str]) -> str:
    return "x" * len(found[0])


def _cut(text: str, cuts: list[int]) -> list[str]:
    parts = (text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)]))
    return [entry for part in parts if (entry := without_bullet(part.strip().strip(",;")))]
