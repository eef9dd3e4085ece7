"""A question for a column of answers, from its title, its values and the instructions above the header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from cases.formats.fields import as_number
from cases.formats.grid import title_key
from cases.formats.tabs import Tab
from scoring.digests import digest
from scoring.text import normalise
from scoring.words import plain_letters

_CODE = re.compile(r"(?:q|question)[ _.-]?(\d{1,3}[a-z]?)(?![^\W_])[\s:.)_–—-]*", re.IGNORECASE)
_YES_OR_NO = ("yes", "no", "y", "n", "true", "false")
_RANGE = re.compile(r"(?<![\w.])([01])\s*(?:-|–|to)\s*(10|[2-9])(?!\w|\.\d)")
_MOST_OPTIONS = 12
# By a scale's lowest step.
_USUAL_TOPS = {0: (2, 3, 4, 5, 10), 1: (3, 5, 7, 10)}
# What a rater writes in place of an answer.
NO_ANSWER = re.compile(r"n/?a|nan|[-–—?.]+|(cannot|can not|can['’]t)[ _-]judge")


def split_title(title: str) -> tuple[str, str]:
    """“Q1: All key facts?” has the name Q1, and those words."""
    if code := _CODE.match(title):
        return f"Q{code[1].lower()}", title[code.end() :].strip()
    head, colon, words = title.partition(":")
    name = "_".join(re.findall(r"[a-z0-9]+", plain_letters(head).lower()))
    if len(name) > 30 or not name[:1].isalpha() or not head.isascii():
        # Two long titles may begin alike.
        name = f"{name if name[:1].isalpha() else f'q_{name}'}"[:25].rstrip("_") + f"_{_mark(head)}"
    return name, words.strip() if colon else ""


def _mark(title: str) -> str:
    return digest(title_key(title))[:4]


def instructions_for(name: str, tabs: Iterable[Tab]) -> dict[str, Tab]:
    """Each wording that a line such as “Q1: …” gives it, with the first tab that has it."""
    found: dict[str, tuple[str, Tab]] = {}
    for tab in tabs:
        notes = [] if tab.table.titles[2:] else [list(row.cells.values()) for row in tab.table.rows]
        for cells in (*tab.above, *([tab.table.titles, *notes] if notes else ())):
            for line in ": ".join(cell.rstrip(": ") for cell in cells if cell).splitlines():
                named, words = split_title(line.strip())
                if words and named.lower() == name.lower():
                    found.setdefault(title_key(words), (words, tab))
    return dict(found.values())


def proposed_question(
    name: str, titles: Sequence[str], cells: Sequence[str], tabs: Sequence[Tab]
) -> dict[str, Any]:
    wordings = [
        *instructions_for(name, tabs),
        *filter(None, (split_title(each)[1] for each in titles)),
        *titles,
    ]
    return {"prompt": wordings[0][:1000]} | _type_of(answers_among(cells), " ".join([*wordings, *titles]))


def answers_among(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell and not NO_ANSWER.fullmatch(normalise(cell))]


def _type_of(answers: Sequence[str], wording: str) -> dict[str, Any]:
    """Most of the answers decide, so that a slip is refused and does not become an option."""
    most = 0.6 * len(answers)
    if sum(normalise(each) in _YES_OR_NO for each in answers) >= most:
        return {"type": "yes_no"}
    numbers = [number for each in answers if (number := as_number(each)) is not None]
    if len(numbers) >= most:
        if stated := _RANGE.search(wording):
            return {"type": "scale", "options": list(map(str, range(int(stated[1]), int(stated[2]) + 1)))}
        if set(numbers) <= {0, 1}:
            return {"type": "yes_no"}
        if set(numbers) <= set(range(11)):
            lowest, highest = int(min(1, *numbers)), int(max(numbers))
            # The next rater may use a step that this one did not, and new options would ask it all again.
            top = next(each for each in _USUAL_TOPS[lowest] if each >= highest)
            steps = range(lowest, top + 1)
            return {"type": "scale", "options": list(map(str, steps))}
        return {"type": "number"}
    parts = Counter(part.strip() for each in answers for part in each.split(";") if part.strip())
    options: dict[str, str] = {}
    for part, _ in parts.most_common():
        options.setdefault(normalise(part), part)
    is_prose = len(options) == parts.total() and max(map(len, options), default=0) > 25
    if is_prose or not 1 < len(options) <= _MOST_OPTIONS or max(map(len, options)) > 60:
        return {"type": "text"}
    kind = "multiple" if any(";" in each for each in answers) else "choice"
    return {"type": kind, "options": sorted(options.values(), key=normalise)}
