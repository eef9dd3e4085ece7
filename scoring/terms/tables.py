"""The tables under ``data/``, as they are written."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from scoring.words import stem

_DATA = Path(__file__).parent / "data"


class DiseaseEntry(NamedTuple):
    names: list[str]
    mark: str
    families: list[str]
    organs: list[str]


def read_lines(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line.strip() and not line.startswith("#")]


def split_bars(line: str) -> list[str]:
    return [entry.strip() for entry in line.split("|")]


@cache
def equivalent_stems() -> dict[str, str]:
    groups = map(split_bars, read_lines(_DATA / "equivalent_words.txt"))
    return {stem(word): stem(group[0]) for group in groups for word in group}


def look_alikes() -> list[str]:
    return " ".join(read_lines(_DATA / "look_alikes.txt")).split()


def organ_words() -> list[tuple[list[str], list[str]]]:
    """The names of each organ, and the words for its parts."""
    lines = "\n".join(read_lines(_DATA / "organs.txt")).replace("\n ", " ").splitlines()
    return [(names.split(), parts.split()) for names, parts in (line.split(":") for line in lines)]


@cache
def disease_entries() -> list[DiseaseEntry]:
    entries = []
    above: list[DiseaseEntry] = []
    for line in read_lines(_DATA / "diseases.txt"):
        text = line.lstrip()
        del above[len(line) - len(text) :]
        text, _, organs = text.partition("@")
        text, _, further = text.partition("<")
        mark = text[0] if text[0] in "*=+~" else ""
        families = [entry.names[0] for entry in above[-1:]]
        families += [name.strip() for name in further.split(",") if name]
        inherited = above[-1].organs if above else []
        entries.append(
            DiseaseEntry(split_bars(text[len(mark) :]), mark, families, organs.split() or inherited)
        )
        above.append(entries[-1])
    return entries
