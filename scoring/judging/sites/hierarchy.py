"""The sites in anatomy.txt, and how they lie to each other. The file's header explains its signs."""

import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from scoring.words import without_accents

_ENDING = re.compile(r"(?<=...)(?:ies|als?|ar|ic|u[sm]|ae|[aeo]s|(?<![si])s|[aeioy])$")

VAST, OFFERED, FAMILY, EXCLUSIVE, WIDESPREAD, UNPAIRED, MEETING, SUM, BORDERS = _SIGNS = "^*+!%=&:~"

# Stems in alphabetical order, so that "neck of the femur" is "femoral neck".
Phrase = tuple[str, ...]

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


@cache
def _lines() -> list[tuple[str, str, str]]:
    text = Path(__file__).with_name("words.txt").read_text(encoding="utf-8")
    return [line.partition(":") for line in text.splitlines()]


def lines_of_kind(kind: str) -> list[list[str]]:
    return [words.split() for name, _, words in _lines() if name == kind]


@cache
def words_of_kind(kind: str) -> frozenset[str]:
    return frozenset(word for line in lines_of_kind(kind) for word in line)


@cache
def _irregular_forms() -> dict[str, str]:
    return {form: forms[0] for forms in lines_of_kind("same") for form in forms}


def fold(text: str) -> str:
    """Lower case, without accents, and with plain dashes and apostrophes."""
    if not text.isascii():
        text = re.sub("[\u2010-\u2015]", "-", without_accents(text)).replace("\u2019", "'")
    return text.casefold()


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """Empty for a word that says nothing about place."""
    if word in words_of_kind("filler"):
        return ""
    if len(word) > 5 and not word.endswith("ae"):
        word = word.replace("ae", "e").replace("oe", "e")
    return _ENDING.sub("", _irregular_forms().get(word, word))


@cache
def opposed_positions() -> list[frozenset[str]]:
    return [frozenset(map(stem, words)) for words in lines_of_kind("opposed")]


@cache
def position_words() -> frozenset[str]:
    return frozenset().union(*opposed_positions())


class Site:
    def __init__(self, name: str) -> None:
        self.name = name
        self.names: list[str] = []
        self.signs = ""
        self.parents: list[Site] = []
        self.parts: list[Site] = []
        self.borders: list[Site] = []

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def lineage(self) -> frozenset["Site"]:
        """This site and everything that contains it."""
        return frozenset({self}).union(*(parent.lineage for parent in self.parents))

    @cached_property
    def families(self) -> frozenset["Site"]:
        return frozenset(site for site in self.lineage if FAMILY in site.signs)

    @cached_property
    def conditions(self) -> frozenset["Site"]:
        """What must meet for this site to be meant."""
        return frozenset(site for site in self.lineage if MEETING not in site.signs)

    def in_line_with(self, other: "Site") -> bool:
        return self in other.lineage or other in self.lineage

    def touches(self, other: "Site") -> bool:
        pairs = ((self, other), (other, self))
        return any(edge in b.lineage and WIDESPREAD not in edge.signs for a, b in pairs for edge in a.borders)


class Hierarchy(NamedTuple):
    sites: dict[str, Site]
    phrases: dict[Phrase, list[Site]]
    stems: frozenset[str]
    meetings: list[Site]


@cache
def hierarchy() -> Hierarchy:
    sites = _read_outline(Path(__file__).with_name("anatomy.txt").read_text(encoding="utf-8"))
    phrases: dict[Phrase, list[Site]] = {}
    for site in sites.values():
        for name in site.names:
            phrase = tuple(sorted(filter(None, map(stem, fold(name).replace("-", " ").split()))))
            senses = phrases.setdefault(phrase, [])
            if site not in senses:
                senses.append(site)
    stems = frozenset(word for phrase in phrases for word in phrase)
    return Hierarchy(sites, phrases, stems, [site for site in sites.values() if MEETING in site.signs])


def implied_by(sites: Iterable[Site]) -> frozenset[Site]:
    """Everything that contains the sites. The cervical spine and the cord imply the cervical cord."""
    implied: frozenset[Site] = frozenset().union(*[site.lineage for site in sites])
    return implied.union([site for site in hierarchy().meetings if site.conditions <= implied])


def narrowest(sites: Iterable[Site]) -> list[Site]:
    distinct = list(dict.fromkeys(sites))
    if len(distinct) < 2:
        return distinct
    wider = {above for site in distinct for parent in site.parents for above in parent.lineage}
    return [site for site in distinct if site not in wider]


def _read_outline(text: str) -> dict[str, Site]:
    sites: dict[str, Site] = {}
    path: list[Site] = []
    for line in text.splitlines():
        if line.startswith("#"):
            continue
        signed = line.lstrip()
        unsigned = signed.lstrip(_SIGNS)
        names = unsigned.split(" | ")
        site = sites.get(names[0]) or sites.setdefault(names[0], Site(names[0]))
        del path[len(line) - len(signed) :]
        if signed.startswith(BORDERS):
            path[-1].borders.append(site)
            continue
        site.signs += signed[: len(signed) - len(unsigned)]
        site.names += names[1:] if site.names else names
        if path:
            site.parents.append(path[-1])
            path[-1].parts.append(site)
        path.append(site)
    return sites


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
