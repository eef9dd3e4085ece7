"""Written parts of a reference, which a reader edits line by line: a list, or a rubric."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

from scoring.errors import InputError
from scoring.text import UNSTORABLE, normalise
from scoring.values import NOTHING, Keys, Value, ValueType

MOST_LINES, LONGEST_LINE = 200, 20_000
_QUOTES = str.maketrans("“”‘’", "\"\"''")
# Signs and decimal points carry meaning, as in "CD20-" and "1.5 cm", so they stay.
_TRIVIAL = re.compile(r"(?<=[^\W\d])-(?=[^\W\d])|[.,;](?= |$)")
_GRADED = re.compile(r"([0-3]) ?[:=] ?(.*)")


def spelt_plainly(line: str) -> str:
    return " ".join(_TRIVIAL.sub(" ", normalise(line).translate(_QUOTES)).split())


@dataclass(frozen=True)
class Entries(ValueType):
    """They keep their writer's order, though neither that nor punctuation makes a dispute."""

    # What parts them in a spreadsheet's cell that has no line break.
    separators: str = "|"

    def clean(self, value: object, keys: Keys) -> list[str]:
        if not isinstance(value, list) or len(value) > MOST_LINES:
            raise InputError(f"Give a list of at most {MOST_LINES} lines.")
        distinct: dict[str, str] = {}
        for line in value:
            if not isinstance(line, str) or len(line) > LONGEST_LINE or UNSTORABLE.search(line):
                raise InputError(f"Each line must be text, of at most {LONGEST_LINE:,} characters.")
            distinct.setdefault(spelt_plainly(line), " ".join(line.split()))
        return [line for plain, line in distinct.items() if plain]

    def parse(self, text: str, keys: Keys) -> list[str]:
        if not (text := text.strip()):
            raise InputError("the cell is empty. Write the corrected lines, “confirmed” or “none”.")
        lines = text.splitlines()
        lines = lines if len(lines) > 1 else re.split(f"[{self.separators}]", text)
        return self.clean([] if normalise(text) in NOTHING else lines, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return " | ".join(value) or "None"

    def identity(self, value: Value) -> Hashable:
        return tuple(sorted(set(map(spelt_plainly, value)) - {""}))


class RubricLines(Entries):
    """A line for each grade, best first, as in ``2: High-grade glioma.``"""

    def clean(self, value: object, keys: Keys) -> list[str]:
        by_grade: dict[str, str] = {}
        for line in super().clean(value, keys):
            if not (found := _GRADED.fullmatch(line)):
                raise InputError(f"Begin each line with its grade, as in “2: {line[:40]}”.")
            if found[1] in by_grade:
                raise InputError(f"Grade {found[1]} has two lines. Join them into one.")
            by_grade[found[1]] = found[2]
        return rubric_lines(by_grade)


def rubric_lines(rubric: dict[str, str]) -> list[str]:
    return [f"{grade}: {' '.join(rubric[grade].split())}" for grade in "3210" if rubric.get(grade)]


def rubric_in(lines: list[str]) -> dict[str, str]:
    return {line[0]: line[3:] for line in lines}
