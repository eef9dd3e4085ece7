"""A project's own names for diseases and sites, indexed so that their number does not slow a search."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from scoring.text import normalise
from scoring.words import spell, without_accents

# Thai, Lao, Japanese and Chinese put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Accents, and the vowel signs of Hebrew, Arabic and the Indic scripts, which are no letters to `re`.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0971-\u0dff"
TOKEN = re.compile(rf"[{_UNSPACED}+]|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+(?:['’][sS]\b)?")
_LONGEST_ABBREVIATION = 5


@lru_cache(maxsize=65536)
def _folded(token: str) -> str:
    word = normalise(token).removesuffix("'s").removesuffix("’s")
    if not (plain := without_accents(word)).isascii():
        return word
    # Respelling would merge abbreviations, such as AKI and ACI.
    if len(plain) <= _LONGEST_ABBREVIATION and plain.strip("iv"):
        return plain
    return spell(plain)


def key_of(name: str) -> str:
    """The same whatever its letter case, accents, punctuation and British or American spelling."""
    return " ".join(map(_folded, TOKEN.findall(name)))


def is_abbreviation(name: str) -> bool:
    return len(name) <= _LONGEST_ABBREVIATION and sum(map(str.isupper, name)) >= 2


class Edit(NamedTuple):
    term: str
    synonym: str
    removes: bool = False


class Named(NamedTuple):
    concept: str
    start: int
    end: int


class Synonyms:
    """A concept is known by the key of its term. A name that two concepts share names neither."""

    def __init__(self, terms: Iterable[tuple[str, Sequence[str]]] = (), edits: Iterable[Edit] = ()) -> None:
        self.titles: dict[str, str] = {}
        self._listed: dict[str, tuple[str, ...]] = {}
        self._by_hand: dict[str, tuple[str, ...]] = {}
        self._abbreviations: set[str] = set()
        # By a name's first word, the most words that it may have.
        self._reach: dict[str, int] = {}
        for term, synonyms in terms:
            if concept := self._indexed(term):
                self.titles.setdefault(concept, term)
                for key in map(self._indexed, synonyms):
                    self._listed[key] = _with(self._listed.get(key, ()), concept)
        self._listed |= {concept: (concept,) for concept in self.titles}
        for edit in edits:
            self._apply(edit)

    def __bool__(self) -> bool:
        return bool(self.titles)

    def _indexed(self, name: str) -> str:
        words = [*map(_folded, TOKEN.findall(name))]
        key = " ".join(words)
        if words and self._reach.get(words[0], 0) < len(words):
            self._reach[words[0]] = len(words)
        if is_abbreviation(name):
            self._abbreviations.add(key)
        return key

    def _apply(self, edit: Edit) -> None:
        key, concept = self._indexed(edit.synonym), self.concept_of(edit.term)
        if edit.removes:
            for names in (self._by_hand, self._listed):
                names[key] = tuple(
                    each for each in names.get(key, ()) if each == key or self._merged(each) != concept
                )
            return
        if concept is None:
            concept = self._indexed(edit.term)
            self.titles.setdefault(concept, edit.term)
            self._listed[concept], self._by_hand[concept] = (concept,), ()
        if concept != key:
            self._by_hand[key] = _with(self._by_hand.get(key, ()), concept)

    def _merged(self, concept: str) -> str:
        """A term that the lead has made a synonym takes its own synonyms along."""
        seen = {concept}
        while len(into := self._by_hand.get(concept, ())) == 1 and into[0] not in seen:
            seen.add(concept := into[0])
        return concept

    def _concepts(self, key: str) -> set[str]:
        """The lead's own word goes before any list's."""
        return set(map(self._merged, self._by_hand.get(key) or self._listed.get(key, ())))

    def concepts_of(self, name: str) -> set[str]:
        return self._concepts(key_of(name))

    def concept_of(self, name: str) -> str | None:
        concepts = self.concepts_of(name)
        return concepts.pop() if len(concepts) == 1 else None

    def find(self, text: str) -> Iterator[Named]:
        """From the left, taking the longest name at each place."""
        tokens = list(TOKEN.finditer(text)) if self else []
        words, at = [_folded(token[0]) for token in tokens], 0
        while at < len(words):
            taken = 1
            for count in range(min(self._reach.get(words[at], 0), len(words) - at), 0, -1):
                key, start, end = (
                    " ".join(words[at : at + count]),
                    tokens[at].start(),
                    tokens[at + count - 1].end(),
                )
                concepts = self._concepts(key)
                if concepts and (count == len(words) or self._may_stand(key, text[start:end])):
                    if len(concepts) == 1:
                        yield Named(concepts.pop(), start, end)
                    taken = count
                    break
            at += taken

    def _may_stand(self, key: str, written: str) -> bool:
        """Among other words, "all" is not ALL, and one letter is no name."""
        if key in self._abbreviations:
            return sum(map(str.isupper, written)) >= 2
        return len(key) > 1 or not key.isascii()


def _with(concepts: tuple[str, ...], concept: str) -> tuple[str, ...]:
    return concepts if concept in concepts else (*concepts, concept)


NO_SYNONYMS = Synonyms()


@dataclass(frozen=True)
class Thesaurus:
    """One version of a project's synonyms."""

    number: int = 0
    fingerprint: str = ""
    diseases: Synonyms = NO_SYNONYMS
    sites: Synonyms = NO_SYNONYMS

    def __bool__(self) -> bool:
        return bool(self.diseases or self.sites)

    def version_of(self, judge_version: str) -> str:
        return f"{judge_version}+terms.{self.number}.{self.fingerprint}" if self else judge_version


NO_THESAURUS = Thesaurus()
