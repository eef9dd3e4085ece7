"""What one clause of a diagnosis names: diseases, sites, a side and further words."""

from functools import lru_cache
from itertools import pairwise

from scoring.judging.diagnosis_words import (
    Words,
    contradicts,
    descriptors,
    is_qualifier,
    lexicon,
    negates,
    optional_words,
)
from scoring.judging.diseases import CELL, Disease, Kind, catalogue, organs_by_word

SIDES = frozenset({"left", "right"})
_SPECIFIC = (Kind.ENTITY, Kind.FAMILY, Kind.PROCESS)
_NOTHING: frozenset[str] = frozenset()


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
