"""Words as a search compares them: without case, accents or the choice of British or American spelling."""

import re
import unicodedata
from functools import lru_cache

MAX_QUERY_WORDS = 12

# Applied to both sides of a comparison, so the result need not be a real word.
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("[ao]e", "e"),
        ("(?<=..)ou(?=r|$)", "o"),
        ("(?<=..[tb])re(?=s?$)", "er"),
        ("(?<=..[iy])s(?=e|at|ing)", "z"),
        ("^grey", "gray"),
        ("^disk", "disc"),
        ("leuc", "leuk"),
        ("sulph", "sulf"),
    )
]
_POSSESSIVE = re.compile(r"(?<=\w)['’]s\b")
_ACCENTS = re.compile("[\u0300-\u036f]")
# A point before a digit belongs to a code, as in C71.9.
_WORD = re.compile(r"[^\W_]+(?:\.\d[^\W_]*)*")


def words_of(text: str) -> list[str]:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _WORD.findall(_POSSESSIVE.sub("", plain))


@lru_cache(maxsize=16384)
def respelled(word: str) -> str:
    for pattern, replacement in _SPELLINGS:
        word = pattern.sub(replacement, word)
    return word


def searchable(*texts: str) -> str:
    """Each distinct word, with a space on both sides.

    The written form stays beside the respelled one, since a half-typed word may be the start of either.
    """
    forms = (form for word in words_of(" ".join(texts)) for form in (word, respelled(word)))
    return f" {' '.join(dict.fromkeys(forms))} "


def query_words(query: str) -> list[tuple[str, ...]]:
    """The forms of each word typed, of which one must be found."""
    distinct = list(dict.fromkeys(words_of(query)))[:MAX_QUERY_WORDS]
    return [tuple(dict.fromkeys((word, respelled(word)))) for word in distinct]
