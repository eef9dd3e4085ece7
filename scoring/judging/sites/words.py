"""Reduces the words of a site to stems, so that plurals, adjectives and Latin forms compare equal."""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_ENDING = re.compile(r"(?<=...)(?:ies|als?|ar|ic|u[sm]|ae|[aeo]s|(?<![si])s|[aeioy])$")


class WordLists(NamedTuple):
    same: dict[str, str]
    fillers: frozenset[str]
    opposed: list[list[str]]


@cache
def word_lists() -> WordLists:
    kinds: dict[str, list[list[str]]] = {}
    for line in Path(__file__).with_name("words.txt").read_text(encoding="utf-8").splitlines():
        kind, _, words = line.partition(":")
        kinds.setdefault(kind, []).append(words.split())
    same = {form: forms[0] for forms in kinds["same"] for form in forms}
    return WordLists(same, frozenset(word for line in kinds["filler"] for word in line), kinds["opposed"])


def fold(text: str) -> str:
    """Lower case, without accents, and with plain dashes and apostrophes."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        text = re.sub("[\u2010-\u2015]", "-", text).replace("\u2019", "'")
    return text.casefold()


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """Empty for a word that says nothing about place."""
    same, fillers, _ = word_lists()
    if word in fillers:
        return ""
    if "e" in word:
        word = word.replace("ae", "e").replace("oe", "e") if len(word) > 5 and word[-2:] != "ae" else word
    return _ENDING.sub("", same.get(word, word))


@cache
def opposed_positions() -> list[frozenset[str]]:
    return [frozenset(map(stem, words)) for words in word_lists().opposed]


@cache
def position_words() -> frozenset[str]:
    return frozenset().union(*opposed_positions())
