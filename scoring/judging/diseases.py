"""Finding listed diseases among words, with their families and organs."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from itertools import pairwise

from scoring.judging.data_files import data_lines
from scoring.judging.diagnosis_words import Words, lexicon
from scoring.terms import tables

CELL = "cell"


class Kind(Enum):
    CATEGORY = "*"
    FAMILY = "="
    PROCESS = "+"
    FINDING = "~"
    ENTITY = ""


@dataclass(eq=False)
class Disease:
    name: str
    words: Words
    kind: Kind
    organs: frozenset[str]
    families: list["Disease"]
    has_kinds: bool = False

    @cached_property
    def lineage(self) -> frozenset["Disease"]:
        """Itself, and all that it is a kind of."""
        return frozenset([self]).union(*(family.lineage for family in self.families))

    @cached_property
    def implied_words(self) -> frozenset[str]:
        return frozenset(word for each in self.lineage for word in each.words)

    @property
    def needs_site(self) -> bool:
        return self.kind is Kind.PROCESS or (self.kind in (Kind.CATEGORY, Kind.FINDING) and not self.organs)

    def is_related(self, other: "Disease") -> bool:
        return other in self.lineage or self in other.lineage


_Match = tuple[frozenset[str], Disease]


class Catalogue:
    def __init__(self) -> None:
        entries = tables.disease_entries()
        self.by_name: dict[str, Disease] = {}
        self._names: dict[str, list[_Match]] = defaultdict(list)
        for entry in entries:
            names = [lexicon().words(name.lower()) for name in entry.names]
            disease = Disease(entry.names[0], names[0], Kind(entry.mark), frozenset(entry.organs), [])
            self.by_name[disease.name] = disease
            for words in names:
                # Filing a name under its least used word keeps every list short.
                min([self._names[word] for word in words], key=len).append((frozenset(words), disease))
        for entry in entries:
            self.by_name[entry.names[0]].families += [self.by_name[name] for name in entry.families]
            for name in entry.families:
                self.by_name[name].has_kinds = True

    def find(self, words: Words) -> tuple[tuple[Disease, ...], frozenset[str]]:
        """The diseases that these words name, in any order, and the words that their names use."""
        present = frozenset(words)
        found = self._named_by(present)
        if len(found) > 1:
            found = _best(found, words)
        if len(found) == 1 and len(present) > len(found[0][0]):
            found = self._narrowed(*found[0], present) or found
        diseases = sorted({disease for _, disease in found}, key=lambda disease: disease.name)
        return tuple(diseases), frozenset().union(*(name for name, _ in found))

    def _named_by(self, present: frozenset[str]) -> list[_Match]:
        return [match for word in present for match in self._names.get(word, ()) if match[0] <= present]

    def _narrowed(self, name: frozenset[str], disease: Disease, present: frozenset[str]) -> list[_Match]:
        """A synonym may stand inside a longer name, as in "trigeminal neurinoma"."""
        if present.issuperset(disease.words):
            return []
        longer = self._named_by(present.union(disease.words))
        kinds = [(name | other, kind) for other, kind in longer if disease.lineage < kind.lineage]
        return sorted(kinds, key=lambda match: (-len(match[0]), match[1].name))[:1]


def _best(found: list[_Match], words: Words) -> list[_Match]:
    # The longest name wins: an "osteoid osteoma" is no osteoma.
    found = [match for match in found if not any(match[0] < name for name, _ in found)]
    if len(found) == 1:
        return found
    # Beside a disease, "congenital" or "traumatic" is a qualifier.
    found = [match for match in found if match[1].kind is not Kind.CATEGORY] or found
    # A cell belongs to the word before it: a "transitional cell carcinoma of the kidney" has no renal cell.
    cells = {word for word, following in pairwise(words) if following == CELL}
    if any(CELL in name and name & cells for name, _ in found):
        found = [match for match in found if CELL not in match[0] or match[0] & cells]
    unbroken = [match for match in found if _stand_together(match[0], words)]
    return [
        (name, disease)
        for name, disease in found
        if (name, disease) in unbroken
        or not any(name & other and rival not in disease.lineage for other, rival in unbroken)
    ]


def _stand_together(name: frozenset[str], words: Words) -> bool:
    return any(name.issubset(words[start : start + len(name)]) for start in range(len(words)))


@cache
def catalogue() -> Catalogue:
    return Catalogue()


@cache
def _hallmarks() -> dict[Disease, list[Disease]]:
    named = catalogue().by_name
    lines = map(tables.split_bars, data_lines("hallmarks"))
    return {named[disease]: [named[name] for name in shown.split(", ")] for disease, shown in lines}


def hallmarks_of(lineage: frozenset[Disease]) -> frozenset[Disease]:
    """The lesions that a disease shows itself by, and its common consequences."""
    return frozenset(each for disease in lineage for each in _hallmarks().get(disease, ()))


@cache
def organs_by_word() -> dict[str, frozenset[str]]:
    organs: dict[str, frozenset[str]] = {}
    for names, parts in tables.organ_words():
        for written in names + parts:
            if len(words := lexicon().words(written.lower())) == 1:
                organs[words[0]] = organs.get(words[0], frozenset()).union(names[:1])
    return organs


@cache
def organ_names() -> frozenset[str]:
    return frozenset(lexicon().root(name) for names, _ in tables.organ_words() for name in names)
