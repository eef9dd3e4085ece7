"""Matching the diagnoses and findings of an explained differential to the reference's, by their words.

A diagnosis matches if it would earn 3. A finding matches if it has most of a listed one's words and no
conflict. It is wrong if the case contradicts it, and irrelevant if the case has it and no listed finding
could mean it. Anything else may be a paraphrase, and is left unjudged.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from cases.terms.grading import is_synonym
from cases.terms.quotes import Swap, quoting
from scoring.judging.clauses import parse
from scoring.judging.comparison import claim_of
from scoring.judging.diagnoses import accounts_for, grade_diagnosis, plainly_names
from scoring.judging.diseases import Disease, Kind
from scoring.judging.lexicon import distinct_stem
from scoring.judging.reference import DiagnosisReference
from scoring.terms.synonyms import NO_THESAURUS, Thesaurus
from scoring.terms.tables import equivalent_stems, read_lines, split_bars
from scoring.text import normalise
from scoring.words import is_slip, spell, stem

# Raise this with any change that can move a match. Scores and releases state it.
VERSION = "3"
WRONG, IRRELEVANT = "wrong", "irrelevant"
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_CLAUSE_END = re.compile(r"[.;\n](?!\d)|\b(?:but|however|although|except)\b")
_LEADING_DENIAL = re.compile(r"\b(?:no|denies|denied|without|negative for)\b")
_DENIAL_END = re.compile(r",|\b(?:and|with|when|while|since|because)\b")
_ITEM_END = re.compile(r",|\b(?:and|n?or|with|has|had|reports|shows|reveals|for)\b")
_MARK = re.compile(r"(?<=[ -])(?:[a-z]|[ivx]+|ig[adegm]|\d+)(?![\w'’])")
_DENIAL = "no"
_OPPOSITES = (
    *(("high", "low"), ("left", "right"), ("upper", "lower"), ("acute", "chronic"), ("gain", "loss")),
    ("unilateral", "bilateral"),
)
_STEM = 5


class Match(NamedTuple):
    # One of those offered, or what it is instead. None if it is none of them, or is not judged.
    choice: str | None
    sure: bool
    reason: str
    # False when the words are not understood well enough to say either way.
    is_judged: bool = True


def _unjudged(reason: str) -> Match:
    return Match(None, False, reason, is_judged=False)


class Phrase(NamedTuple):
    words: frozenset[str]
    is_denied: bool


class Passage(NamedTuple):
    """Part of a sentence of the note."""

    words: frozenset[str]
    # None beside "negative" or "absent", which may be said of any word, and where a denial may have ended.
    is_denied: bool | None
    # The words of each thing that it lists, without figures.
    items: frozenset[frozenset[str]]


@cache
def _roots() -> dict[str, str]:
    """By stem. A word that says nothing has an empty root."""
    lines = map(split_bars, read_lines(Path(__file__).with_name("finding_words.txt")))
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
    return all(any(word[0].isdigit() for word in words) for words in only) or _are_opposed(*only)


def _are_opposed(*pair: frozenset[str]) -> bool:
    return any(stem(a) in x and stem(b) in y for a, b in _OPPOSITES for x, y in (pair, pair[::-1]))


def match_diagnosis(answer: str, diagnoses: Sequence[str], thesaurus: Thesaurus = NO_THESAURUS) -> Match:
    said, marks = _phrase(answer), _marks(answer)
    possible = [each for each in diagnoses if _marks(each) <= marks]
    if same := [each for each in possible if said.words and _phrase(each) == said]:
        return Match(same[0], True, "It has the same words.")
    if synonyms := [each for each in diagnoses if thesaurus and is_synonym(answer, each, thesaurus)]:
        reason = f"It is a synonym. {quoting([Swap(answer, synonyms[0])], thesaurus)}"
        return Match(synonyms[0], len(synonyms) == 1, reason)
    grades = {each: grade_diagnosis(answer, DiagnosisReference(each)) for each in possible}
    if named := [each for each, grade in grades.items() if grade.score == 3 and _names(answer, each)]:
        closest = max(named, key=lambda each: _likeness(said, _phrase(each)))
        return Match(closest, len(named) == 1 and grades[closest].sure, "It names that diagnosis.")
    if said.words and not all(_is_another(answer, each) for each in diagnoses):
        return _unjudged("It may be another name for one of them.")
    is_near = any(grade.score >= 2 for grade in grades.values())
    return Match(None, not is_near, "It is near one, but not the same." if is_near else "It names none.")


def _is_another(answer: str, diagnosis: str) -> bool:
    """Two names that share no word may be synonyms, unless the tables have both."""
    said, listed = _phrase(answer), _phrase(diagnosis)
    if said.words & listed.words and (
        _conflict(said.words, listed.words)
        or (_marks(answer) - _marks(diagnosis) and _marks(diagnosis) - _marks(answer))
    ):
        return True
    reference = DiagnosisReference(diagnosis)
    if grade_diagnosis(answer, reference).score == 3:
        return False
    ours, theirs = _listed_diseases(answer), _listed_diseases(diagnosis)
    is_apart = bool(ours and theirs) and not any(one.is_related(other) for one in ours for other in theirs)
    return is_apart or accounts_for(answer, reference)


def _listed_diseases(text: str) -> list[Disease]:
    claims = map(claim_of, parse(text).readings)
    return [each for claim in claims for each in claim.diseases if each.kind is not Kind.CATEGORY]


def _marks(diagnosis: str) -> set[str]:
    """What tells one of a series from the next, as in "hepatitis B" and "factor IX"."""
    return set(map(spell, _MARK.findall(normalise(diagnosis))))


def _names(answer: str, diagnosis: str) -> bool:
    """A differential is full of look-alikes, so a resemblance that a workup's judge allows is not enough."""
    said, listed = _phrase(answer), _phrase(diagnosis)
    if _conflict(said.words, listed.words):
        return False
    # No table has every pair of words that are spelt almost alike.
    if any(
        is_slip(ours, theirs) for ours in said.words - listed.words for theirs in listed.words - said.words
    ):
        return False
    is_acronym = len(said.words) == 1 and len(listed.words) > 1
    return is_acronym or listed.words <= said.words or plainly_names(answer, DiagnosisReference(diagnosis))


def _likeness(first: Phrase, second: Phrase) -> float:
    """Dice's coefficient of their words."""
    return 2 * len(first.words & second.words) / (len(first.words) + len(second.words) or 1)


def _is_same_finding(said: Phrase, listed: Phrase) -> bool:
    if said.is_denied != listed.is_denied or _conflict(said.words, listed.words):
        return False
    shared = said.words & listed.words
    # One word of a long finding, such as "pain", is not that finding.
    if shared in (said.words, listed.words):
        return bool(shared) and (shared == listed.words or _likeness(said, listed) >= 0.5)
    # If each has a word of its own, the two may be opposites. "Radiates" and "radiating" are one word.
    ours, theirs = ({word[:_STEM] for word in each.words - shared} for each in (said, listed))
    return _likeness(said, listed) >= 0.7 and (ours <= theirs or theirs <= ours)


def match_finding(finding: str, listed: Sequence[str], note: str) -> Match:
    """``listed`` is what the reference gives for the diagnosis, and ``note`` all that the case says."""
    said = _phrase(finding)
    if same := [each for each in listed if _is_same_finding(said, _phrase(each))]:
        closest = max(same, key=lambda each: _likeness(said, _phrase(each)))
        is_sure = _phrase(closest) == said
        return Match(closest, is_sure, f"It has {'the same' if is_sure else 'most of its'} words.")
    passages, known = _passages(note)
    others = list(map(_phrase, listed))
    holding = [each for each in passages if said.words and said.words <= each.words]
    is_reversed = {each.is_denied for each in holding} == {not said.is_denied}
    # A further word may turn the sense: "loss of appetite" is no appetite, and "no relief of pain" is pain.
    is_whole = any(_unnumbered(said.words) in each.items for each in holding)
    if (is_reversed and is_whole) or any(_is_opposite(said, each, known) for each in others):
        return Match(WRONG, False, "The case says the opposite.")
    if not holding or is_reversed:
        return _unjudged("The case does not have these words, but may say it in others.")
    if any(2 * len(each.words & known) <= len(each.words) for each in others):
        return _unjudged("The case has it, and the reference may list it in other words.")
    return Match(IRRELEVANT, False, "The case has it, but the reference does not list it for this diagnosis.")


def _is_opposite(said: Phrase, listed: Phrase, known: frozenset[str]) -> bool:
    """Whether it is the listed finding, but for a side or the like that the case has nowhere."""
    ours, theirs = said.words - listed.words, listed.words - said.words
    is_twin = said.is_denied == listed.is_denied and len(ours) == len(theirs) == 1 < len(said.words)
    return is_twin and _are_opposed(ours - known, theirs)


@lru_cache(maxsize=1024)
def _passages(note: str) -> tuple[list[Passage], frozenset[str]]:
    """With all of the note's words."""
    passages = []
    for clause in _CLAUSE_END.split(note.casefold()):
        before, *after = _LEADING_DENIAL.split(clause, maxsplit=1)
        passages.append(_passage(before, None if _DENIAL in _words(before) else False))
        for denied in after:
            first, *rest = _DENIAL_END.split(denied, maxsplit=1)
            passages += [_passage(first, True), *(_passage(each, None) for each in rest)]
    return passages, frozenset().union(*(each.words for each in passages))


def _passage(text: str, is_denied: bool | None) -> Passage:
    items = frozenset(_unnumbered(_words(each)) for each in _ITEM_END.split(text))
    return Passage(frozenset(_words(text)), is_denied, items)


def _unnumbered(words: Iterable[str]) -> frozenset[str]:
    return frozenset(word for word in words if not word[0].isdigit())
