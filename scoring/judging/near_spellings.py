"""Telling a typing error from another word that is spelt almost alike."""

import re
from functools import cache, lru_cache
from itertools import permutations

from rapidfuzz.distance import OSA, Postfix, Prefix

from scoring.judging.data_files import data_lines
from scoring.spelling import is_slip, spell, stem
from scoring.terms.tables import split_bars

# What a word ends in says what kind of disease it is, so a different ending is no slip.
_KIND = re.compile(r"(?:omatos|om|it|os|ys|ism|oid|ic|al|ar)$")
_DISEASE = re.compile(r"(?:om|it|os)$")
_VOWEL = re.compile("[aeiouy]")
_DOUBLED = re.compile(r"(.)(?=\1)")


def _undoubled(word: str) -> str:
    return _DOUBLED.sub("", word)


@cache
def _keeping_their_ending() -> frozenset[str]:
    lines = [line.split() for line in data_lines("twins")]
    return frozenset(
        spell(word) for words in lines for at, word in enumerate(words) if stem(word) in map(stem, words[:at])
    )


@lru_cache(maxsize=65536)
def distinct_stem(word: str) -> str:
    """The stem, unless that would make two words one, as it would tetanus and tetany."""
    whole = _undoubled(spell(word))
    return whole if whole in _keeping_their_ending() else stem(word)


@cache
def twins() -> list[str]:
    return " ".join(data_lines("twins")).split()


@cache
def _exchanges() -> list[tuple[str, str]]:
    # With a letter after it, a part is spelt as it is inside a word.
    groups = ([spell(f"{part}xx")[:-2] for part in split_bars(line)] for line in data_lines("word_parts"))
    return [pair for group in groups for pair in permutations(group, 2)]


def _differ_in_a_part(one: str, other: str) -> bool:
    return any(
        one[: found.start()] + instead + one[found.end() :] == other
        for part, instead in _exchanges()
        if part in one and instead in other
        for found in re.finditer(part, one)
    )


def _differ_in_a_syllable(one: str, other: str) -> bool:
    """Two wrong consonants in one place, as in photokeratitis and photodermatitis, are seldom a slip."""
    one, other = (_VOWEL.sub("", _undoubled(word)) for word in (one, other))
    same = Prefix.similarity(one, other) + Postfix.similarity(one, other)
    return OSA.distance(one, other) > 1 and max(len(one), len(other)) - same <= 3


def are_alike(written: str, root: str) -> bool:
    """Whether one root could be a slip for the other."""
    shortest = 5 if _undoubled(written) == _undoubled(root) else 6
    if len(root) < 5 or len(written) < shortest or not written.isalpha() or not is_slip(written, root):
        return False
    if len({found[0] for word in (written, root) if (found := _KIND.search(word))}) > 1:
        return False
    shorter, longer = sorted((written, root), key=len)
    if shorter != longer and _DISEASE.sub("", longer) == shorter:
        return False
    return not (_differ_in_a_part(written, root) or _differ_in_a_syllable(written, root))


def is_plain_slip(written: str, root: str) -> bool:
    """Whether two alike roots differ in a way that hardly ever makes another word.

    Those are a doubled letter, two neighbours swapped, and the "c" of "neutropenic". Any other is a guess.
    """
    if _undoubled(written) == _undoubled(root) or f"{written}c" == root or f"{root}c" == written:
        return True
    return any(written == root[:at] + root[at + 1] + root[at] + root[at + 2 :] for at in range(len(root) - 1))
