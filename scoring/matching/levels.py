"""Spinal levels, such as T9-T11 and L4/5, told apart from T1 and T2 weighting."""

import re

# Vertebrae are numbered from the top, across the segments.
SEGMENTS = {
    "cervical spine": range(1, 8),
    "thoracic spine": range(8, 20),
    "lumbar spine": range(20, 25),
    "sacrum": range(25, 30),
}
_NAMES = [
    f"{letter}{number}"
    for letter, segment in zip("ctls", SEGMENTS.values(), strict=True)
    for number in range(1, len(segment) + 1)
]
_NUMBERS = {name: number for number, name in enumerate(_NAMES, 1)} | {"c8": 7}
_WEIGHTINGS = {"t1", "t2"}

# The one word that `with_spans` makes of a level or a range.
SPAN = r"[ctls]\d+to[ctls]\d+"

_LEVEL = r"(?:c[1-8]|(?:th?|d)(?:1[0-2]|[3-9])|th?[12]|l[1-5]|s[1-5])\b(?![- ]?(?:weighted|wi?\b|\*))"
_NUMBER = r"(?:1[0-2]|[1-9])\b(?![.,]\d|[- ]?(?:[cm]m|t|tesla|d)\b)"
_TO = r" (?:(?:down |up )?to|through(?: to)?|thru) (?:the )?"
# In "T2 - L4/5" the dash is punctuation.
_DASH = r"(?<!t[12]) ?[-/] ?(?!t[12]\b)|(?<=c7) - "
_RUN = re.compile(
    rf"(?P<lead>\bbetween (?=\w+ and {_LEVEL})|\blevel of )?\b"
    rf"(?P<run>{_LEVEL}(?:(?:[-/]|{_DASH}|{_TO}| and (?=\d)){_NUMBER}|(?:[-/]|{_DASH}|{_TO}){_LEVEL})*)"
    rf"(?(lead)(?: and (?P<end>{_LEVEL}))?)(?=(?P<noun> (?:levels?|vertebra[es]?|vertebral bod\w+)\b)?)"
)


def with_spans(text: str) -> str:
    return _RUN.sub(_span, text)


def _span(found: re.Match[str]) -> str:
    names, letter = [], ""
    for written, number in re.findall(r"([cdtls]?)h?(\d+)", f"{found['run']} {found['end'] or ''}"):
        letter = written.replace("d", "t") or letter
        names.append(letter + number)
    if _WEIGHTINGS.issuperset(names) and not (found["noun"] or found["lead"] == "level of "):
        return found[0]
    known = sorted((name for name in names if name in _NUMBERS), key=_NUMBERS.__getitem__)
    return f"{known[0]}to{known[-1]}"


def levels_in(word: str) -> dict[str, frozenset[int]]:
    """The vertebrae that a span covers, by segment. Any other word has none."""
    first, _, last = word.partition("to")
    if first not in _NUMBERS or last not in _NUMBERS:
        return {}
    covered = frozenset(range(_NUMBERS[first], _NUMBERS[last] + 1))
    return {name: own for name, segment in SEGMENTS.items() if (own := covered.intersection(segment))}


def describe(levels: frozenset[int]) -> str:
    ends = (
        (n, next(m for m in range(n, 30) if m + 1 not in levels))
        for n in sorted(levels)
        if n - 1 not in levels
    )
    return " and ".join("-".join(_NAMES[n - 1] for n in sorted(set(pair))).upper() for pair in ends)
