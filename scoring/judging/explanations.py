"""Matching the diagnoses and findings of an explained differential to the reference's, by their words."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from scoring.judging.diagnoses import grade_diagnosis
from scoring.judging.reference import DiagnosisReference
from scoring.spelling import stem
from scoring.terms.tables import equivalent_stems, read_lines, split_bars
from scoring.text import normalise

# Raise this with any change that can move a match. Scores and releases state it.
VERSION = "1"
WRONG, IRRELEVANT = "wrong", "irrelevant"
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_CLAUSE_END = re.compile(r"[.;\n](?!\d)|\b(?:but|however|although|except)\b")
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


@cache
def _roots() -> dict[str, str]:
    """By stem. A word that says nothing has an empty root."""
    lines = map(split_bars, read_lines(Path(__file__).parent / "data" / "finding_words.txt"))
    return equivalent_stems() | {stem(word): line[0] and stem(line[0]) for line in lines for word in line[1:]}


def _words(text: str) -> list[str]:
    stems = (word if word[0].isdigit() else stem(word) for word in _WORD.findall(normalise(text)))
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
    said = _phrase(answer)
    if same := [each for each in diagnoses if said.words and _phrase(each) == said]:
        return Match(same[0], True, "It has the same words.")
    graded = [(grade_diagnosis(answer, DiagnosisReference(each)), each) for each in diagnoses]
    named = [
        each for grade, each in graded if grade.score == 3 and not _conflict(said.words, _phrase(each).words)
    ]
    if not named:
        is_near = any(grade.score == 2 for grade, _ in graded)
        return Match(None, not is_near, "It is near one, but not the same." if is_near else "It names none.")
    closest = max(named, key=lambda each: _likeness(said, _phrase(each)))
    is_sure = len(named) == 1 and all(grade.sure for grade, each in graded if each == closest)
    return Match(closest, is_sure, "It names that diagnosis.")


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
    if 2 * len(said.words & (stated[True] | stated[False])) <= len(said.words):
        return Match(WRONG, False, "Half or more of its words are not in the case.")
    if said.words <= stated[not said.is_denied] and not said.words <= stated[said.is_denied]:
        return Match(WRONG, False, "The case says the opposite.")
    return Match(IRRELEVANT, False, "The case has it, but the reference does not list it for this diagnosis.")


@lru_cache(maxsize=1024)
def _stated(note: str) -> dict[bool, frozenset[str]]:
    """Its words, by whether they follow a denial in their clause."""
    found: dict[bool, set[str]] = {True: set(), False: set()}
    for clause in _CLAUSE_END.split(note):
        words = _words(clause)
        denial = words.index(_DENIAL) if _DENIAL in words else len(words)
        found[False].update(words[:denial])
        found[True].update(words[denial:])
    return {is_denied: frozenset(words) for is_denied, words in found.items()}
