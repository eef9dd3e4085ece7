"""Telling "Parkinson disease" with added detail from another name that has the same eponym in it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from scoring.judging.clauses import MAX_LENGTH
from scoring.judging.comparison import Claim
from scoring.judging.diagnosis_words import (
    contrasted_words,
    descriptors,
    lexicon,
    names_affected_part,
    words_in,
)
from scoring.judging.diseases import Kind
from scoring.judging.marking_scheme import Scheme
from scoring.judging.mentions import Mention
from scoring.judging.qualifiers import speaks_of
from scoring.text import normalise

_EPONYM = re.compile(r"\b(\w++)(?:(?:['’]s?)? (?:disease|syndrome|complex)\b|['’]s$)")
_TOKEN = re.compile(r"(\w++)(?:['’]s?)?(\W*+)")
_CLOSING = ("disease", "syndrome")
_NO_SURNAME = re.compile(r"\w{3}(?:ic|al|ar|ous|ive|oid|ating|ory)$")
_ADJECTIVE = re.compile(r"\w{3}(?:ic|al|ar|ed|ous|ive|oid|ing|[ae]nt|[ao]ry|ile|ate|ble|form)$")
_DASH = re.compile("[\\u2010-\\u2013]")


class _Token(NamedTuple):
    word: str
    is_capitalised: bool
    # What stands between it and the next word.
    gap: str


def borrows_eponym(answer: str, claim: Claim, scheme: Scheme) -> bool:
    """Whether it has the reference's eponym only as "Cushing ulcer" or "Niemann-Pick" has one."""
    eponym = _eponym(scheme)
    hosts = [said for said in claim.mentions if speaks_of(said, scheme.parts[0])] if eponym else []
    return bool(hosts) and all(_is_another_name(answer, eponym, said, scheme) for said in hosts)


@lru_cache(maxsize=2048)
def _eponym(scheme: Scheme) -> str:
    """The one word that names the reference, if it needs "disease" or "syndrome" after it."""
    if not scheme.parts or any(each.kind is not Kind.ENTITY for each in scheme.parts[0].diseases):
        return ""
    part = scheme.parts[0]
    name = part.words - part.sites - part.sides - descriptors()
    for written in _EPONYM.findall(normalise(scheme.reference[0].text[:MAX_LENGTH])):
        if {lexicon().root(written)} == name and not _NO_SURNAME.search(written):
            return min(name)
    return ""


def _is_another_name(answer: str, eponym: str, said: Mention, scheme: Scheme) -> bool:
    foreign = _foreign_words(said, scheme) if eponym in said.words else None
    if not foreign:
        return False
    tokens = [
        _Token(normalise(word), word[0].isupper(), _DASH.sub("-", gap))
        for word, gap in _TOKEN.findall(answer)
    ]
    places = [place for place, token in enumerate(tokens) if eponym in words_in(token.word)]
    return bool(places) and all(
        any(not foreign.isdisjoint(words_in(word)) for word in _nouns_beside(tokens, place))
        for place in places
    )


def _foreign_words(said: Mention, scheme: Scheme) -> frozenset[str]:
    """Those that are in no listed name for the reference, and that the case gives no marks for."""
    own = scheme.parts[0].diseases
    named = [
        each.words
        for each in said.diseases
        if each.kind is not Kind.CATEGORY and each not in scheme.hallmarks
        if not any(map(each.is_related, own))
    ]
    accepted = [each.claim.implied for each in (*scheme.full_marks, *scheme.lesser) if each.grade >= 2]
    words = said.keys.union(*named).difference(descriptors(), contrasted_words(), *accepted)
    return frozenset(filter(str.isalpha, words))


def _nouns_beside(tokens: list[_Token], place: int) -> Iterator[str]:
    """The words that may make one name with the eponym."""
    if place:
        word, is_capitalised, gap = tokens[place - 1]
        # The "neuro" of "neuro-Wilson" is no surname, nor is the end of "Short-Segment".
        is_compound = place > 1 and tokens[place - 2].gap == "-"
        is_surname = is_capitalised and tokens[place].is_capitalised and not _ADJECTIVE.search(word)
        if (gap == "-" and not word.endswith("o")) or (gap == " " and is_surname and not is_compound):
            yield word
    for (_, _, gap), (word, _, _) in pairwise(tokens[place:]):
        roots = words_in(word)
        if gap not in (" ", "-") or word in _CLOSING or not roots or names_affected_part(roots[-1]):
            return
        if not _ADJECTIVE.search(word):
            yield word
