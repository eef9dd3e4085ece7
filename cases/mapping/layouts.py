"""How one file's columns were read. It is apart from its storage, since formats load without Django."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cases.formats.grid import title_key

# What a project remembers layouts for.
CASES, EVIDENCE, ANSWERS = "cases", "evidence", "answers"


class Layout(NamedTuple):
    """Titles are compared by their keys, so a change of letter case or punctuation does not matter."""

    titles: list[str]
    # By field. A field that was given no column on purpose has "".
    columns: dict[str, str]
    # Of a sheet with a column for each model: those that someone picked.
    picked: Sequence[str] = ()

    def has(self, title: str) -> bool:
        return title_key(title) in title_keys(self.titles)


def title_keys(titles: Iterable[str]) -> set[str]:
    return set(map(title_key, titles))
