"""Matching the diagnoses and findings of an explained differential to the reference's, by their words."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from scoring.judging.diagnoses import grade_diagnosis
from scoring.judging.near_spellings import distinct_stem
from scoring.judging.reference import DiagnosisReference, Judgement
from scoring.spelling import is_slip, spell, stem
from scoring.terms.tables import equivalent_stems, read_lines, split_bars
from scoring.text import normalise

# Raise this with any change that can move a match. Scores and releases state it.
VERSION = "2"
WRONG, IRRELEVANT = "wrong", "irrelevant"
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_CLAUSE_END = re.compile(r"[.;\n](?!\d)|\b(?:but|however|although|except)\b")
_LEADING_DENIAL = re.compile(r"\b(?:no|denies|denied|without|negative for)\b")
_MARK = re.compile(r"(?<=[ -])(?:[a-z]|[ivx]+|ig[adegm]|\d+)(?![\w'’])")
_DENIAL = "no"
_OPPOSITES = (("high", "low"), ("left", "right"), ("upper", "lower"), ("acute", "chronic"), ("gain", "loss"))


class Match(NamedTuple):
    # One of those offered, or what it is instead. None for a diagnosis that matches nothing.
    choice: str | None
    sure: bool
    reason: str


class Phrase(NamedTuple):
    words: frozenset[str]
    is_denied: bool


class Stated(NamedTuple):
    """The words of a note."""

    plain: set[str]
    # Beside "negative" or "absent", which may be said of any of them.
    doubtful: set[str]
    denied: set[str]


@cache
def _roots() -> dict[str, str]:
    """By stem. A word that says nothing has an empty root."""
    lines = map(split_bars, read_lines(Path(__file__).parent / "data" / "finding_words.txt"))
    return equivalent_stems() | {stem(word): line[0] and stem(line[0]) for line in lines for word in line[1:]}


def _words(text: str) -> list[str]:
    stems = (word if word[0].isdigit() else distinct_stem(word) for word in _WORD.findall(normalise(text)))
    return [root for each in stems if (root := _roots().get(each, each))]


@lru_cache(maxsize=65536)
def _phrase(text: str) -> Phrase:
    words = frozenset(_words(text))
    return Phrase(words - {_DENIAL}, _DENIAL in words)


def _conflict(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether each has one of two opposites, or a figure, that the other lacks."""
    only = first - second, second - first
    if all(any(word[0].isdigit() for word in words) for words in only):
        return True
    return any(stem(a) in x and stem(b) in y for a, b in _OPPOSITES for x, y in (only, only[::-1]))


def match_diagnosis(answer: str, diagnoses: Sequence[str]) -> Match:
    said, marks = _phrase(answer), _marks(answer)
    possible = [each for each in diagnoses if _marks(each) <= marks]
    if same := [each for each in possible if said.words and _phrase(each) == said]:
        return Match(same[0], True, "It has the same words.")
    grades = {each: grade_diagnosis(answer, DiagnosisReference(each)) for each in possible}
    if not (named := [each for each, grade in grades.items() if _names(said, _phrase(each), grade)]):
        is_near = any(grade.score >= 2 for grade in grades.values())
        return Match(None, not is_near, "It is near one, but not the same." if is_near else "It names none.")
    closest = max(named, key=lambda each: _likeness(said, _phrase(each)))
    return Match(closest, len(named) == 1 and grades[closest].sure, "It names that diagnosis.")


def _marks(diagnosis: str) -> set[str]:
    """What tells one of a series from the next, as in "hepatitis B" and "factor IX"."""
    return set(map(spell, _MARK.findall(normalise(diagnosis))))


def _names(said: Phrase, listed: Phrase, grade: Judgement) -> bool:
    """A differential is full of look-alikes, so a resemblance that a workup's judge allows is not enough."""
    if grade.score < 3 or _conflict(said.words, listed.words):
        return False
    # No table has every pair of words that are spelt almost alike.
    if any(
        is_slip(ours, theirs) for ours in said.words - listed.words for theirs in listed.words - said.words
    ):
        return False
    is_acronym = len(said.words) == 1 and len(listed.words) > 1
    return grade.sure or is_acronym or listed.words <= said.words


def _likeness(first: Phrase, second: Phrase) -> float:
    """Dice's coefficient of their words."""
    return 2 * len(first.words & second.words) / (len(first.words) + len(second.words) or 1)


def _is_same_finding(said: Phrase, listed: Phrase) -> bool:
    if said.is_denied != listed.is_denied or _conflict(said.words, listed.words):
        return False
    shared = said.words & listed.words
    # One word of a long finding, such as "pain", is not that finding.
    is_within = shared == listed.words or (shared == said.words and _likeness(said, listed) >= 0.5)
    return bool(shared) and (is_within or _likeness(said, listed) >= 0.7)


def match_finding(finding: str, listed: Sequence[str], note: str) -> Match:
    """``listed`` is what the reference gives for the diagnosis, and ``note`` all that the case says."""
    said = _phrase(finding)
    if same := [each for each in listed if _is_same_finding(said, _phrase(each))]:
        closest = max(same, key=lambda each: _likeness(said, _phrase(each)))
        is_sure = _phrase(closest) == said
        return Match(closest, is_sure, f"It has {'the same' if is_sure else 'most of its'} words.")
    stated = _stated(note)
    if 2 * len(said.words & (stated.plain | stated.doubtful | stated.denied)) <= len(said.words):
        return Match(WRONG, False, "Half or more of its words are not in the case.")
    if said.is_denied:
        is_opposite = said.words <= stated.plain and said.words.isdisjoint(stated.doubtful | stated.denied)
    else:
        is_opposite = said.words <= stated.denied and not said.words <= stated.plain | stated.doubtful
    if is_opposite:
        return Match(WRONG, False, "The case says the opposite.")
    return Match(IRRELEVANT, False, "The case has it, but the reference does not list it for this diagnosis.")


@lru_cache(maxsize=1024)
def _stated(note: str) -> Stated:
    stated = Stated(set(), set(), set())
    for clause in _CLAUSE_END.split(note.casefold()):
        before, *after = _LEADING_DENIAL.split(clause, maxsplit=1)
        words = _words(before)
        (stated.doubtful if _DENIAL in words else stated.plain).update(words)
        stated.denied.update(_words(" ".join(after)))
    return stated
