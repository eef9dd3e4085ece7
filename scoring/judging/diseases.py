"""Finding what a diagnosis names: listed diseases with their families and organs, sites and a side."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property, lru_cache
from itertools import pairwise

from scoring.judging.lexicon import (
    Words,
    contradicts,
    data_lines,
    descriptors,
    is_qualifier,
    lexicon,
    negates,
    optional_words,
)
from scoring.terms import tables

CELL = "cell"

SIDES = frozenset({"left", "right"})
_NOTHING: frozenset[str] = frozenset()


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


_SPECIFIC = (Kind.ENTITY, Kind.FAMILY, Kind.PROCESS)


class Mention:
    __slots__ = (
        *("diseases", "features", "implied", "is_specific", "keys", "letters", "lineage", "organs", "order"),
        *("loose", "principal"),
        *("sides", "sites", "words"),
    )

    def __init__(self, order: Words) -> None:
        self.order = order
        self.words = frozenset(order)
        self.diseases, named = catalogue().find(order)
        self.sides = self.words & SIDES
        # The words outside any listed name.
        self.loose = rest = self.words - named - SIDES
        anatomy = organs_by_word()
        self.sites = frozenset(rest & anatomy.keys())
        # What is left must be said too, as "infected" must in "infected dermoid cyst".
        self.keys = rest - self.sites - optional_words()
        if CELL in rest:  # In "basal cell" and "large cell", the first word is no site or size.
            kinds = rest.intersection(word for word, following in pairwise(order) if following == CELL)
            self.keys, self.sites = self.keys | kinds, self.sites - kinds
        only = "" if self.diseases or len(self.keys) != 1 else min(self.keys)
        # An unlisted short word on its own may be an acronym.
        self.letters = only if 3 <= len(only) <= 7 and only not in lexicon().known else ""
        self.features: frozenset[Disease | str] = rest.union(self.diseases)
        self.lineage: frozenset[Disease] = frozenset()
        self.implied = self.words
        # In "ruptured aneurysm", the aneurysm is the disease and the rupture is a finding.
        specific = tuple([disease for disease in self.diseases if disease.kind in _SPECIFIC])
        self.is_specific = bool(specific)
        self.principal = specific or self.diseases
        usual = _NOTHING
        for disease in self.diseases:
            self.lineage |= disease.lineage
            self.implied |= disease.implied_words
            usual |= disease.organs
        self.organs = _NOTHING.union(*[anatomy[site] for site in self.sites]) or usual

    @property
    def is_broad(self) -> bool:
        """Whether it names no more than a category, such as a tumour."""
        return all(disease.kind is Kind.CATEGORY for disease in self.diseases)

    @property
    def is_fragment(self) -> bool:
        """Whether it only qualifies a neighbouring clause, as "papillary type" does."""
        return not self.diseases and all(map(is_qualifier, self.keys - descriptors()))

    def is_contradicted_by(self, said: "Mention") -> bool:
        further = (said.words - self.words) | (said.implied - self.implied)
        return bool(further) and (
            contradicts(said.words, further, self.words)
            or (bool(self.loose) and negates(said.loose & further, self.loose - said.words))
        )

    def is_elsewhere(self, other: "Mention") -> bool:
        return bool(self.organs and other.organs and self.organs.isdisjoint(other.organs))


mention = lru_cache(maxsize=32768)(Mention)
