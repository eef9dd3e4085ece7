"""Reduces the words of a site to stems, so that plurals, adjectives and Latin forms compare equal."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

_ENDING = re.compile(r"(?<=...)(?:ies|als?|ar|ic|u[sm]|ae|[aeo]s|(?<![si])s|[aeioy])$")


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
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = re.sub("[\u2010-\u2015]", "-", text).replace("\u2019", "'")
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
