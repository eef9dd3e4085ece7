"""Words, folded so that accents, spellings and plurals compare equal.

People's names take `plain` or `folded`, medical words `spell` or `stem`, and a search `searchable`, whose
words may be half typed. A question's hash rests on none of these, but on `scoring.text`.
"""

import re
import unicodedata
from functools import lru_cache

from rapidfuzz.distance import OSA

# Letters that Unicode does not take apart, and marks that people leave out.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "a", "œ": "o", "'": "", "’": ""})
_UMLAUT = re.compile("(?<=[aou])e")

WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f\u00ad\u200b])*(?:['’]s\b)?", re.IGNORECASE)

_LETTERS = str.maketrans({"ø": "o", "æ": "e", "œ": "e", "β": "beta", "α": "alpha", "k": "c"})
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_VARIANTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[ao]e(?=..|a$)", "e"),
        (r"(?<=...)our", "or"),
        (r"(?<=..[iy])z", "s"),
        (r"(?<=[bt])re(?=s?$)", "er"),
        ("ph", "f"),
        ("^grey$", "gray"),
    )
]
_MAY_VARY = re.compile("[ao]e|our|z|[bt]re|ph|grey")
# English, Latin and Greek endings of singular and plural.
_ENDING = re.compile(r"(?<=...)(?:(?<=om)ata|ies|ae|es|is|us|um|as|(?<!s)s|[aeiy])$")
# A slip inside one of these makes another word, often the opposite.
_PREFIX = re.compile("hyper|hypo|m[ai]cro|in[tf]ra|inter|extra|endo|ecto|a[bd]|osteo|neuro|nefro|my[eo]")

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
_SEARCH_WORD = re.compile(r"[^\W_]+(?:\.\d[^\W_]*)*")


def without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def plain_letters(text: str) -> str:
    """Without the marks of any script, and without apostrophes."""
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text)
        text = "".join(each for each in parts if not unicodedata.category(each).startswith("M"))
    return text.translate(_PLAIN)


def plain(text: str) -> str:
    return plain_letters(text.casefold())


def folded(text: str) -> str:
    """Müller is both Muller and Mueller."""
    return _UMLAUT.sub("", plain(text))


@lru_cache(maxsize=65536)
def spell(word: str) -> str:
    """One spelling for British and American, accented and plain, possessive or not."""
    text = word.casefold()
    if not (text.isascii() and text.isalnum()):
        text = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", re.sub(r"['’]s$", "", text))))
    # Vitamin K is not vitamin C.
    text = text if text == "k" else text.translate(_LETTERS)
    if _MAY_VARY.search(text):
        for pattern, replacement in _VARIANTS:
            text = pattern.sub(replacement, text)
    return _NUMERALS.get(text, text)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    return _ENDING.sub("", spell(word))


def is_slip(written: str, spelling: str) -> bool:
    """Whether the first could be a typing error for the second."""
    limit = 2 if len(spelling) >= 12 else 1
    if written[:1] != spelling[0] or OSA.distance(written, spelling, score_cutoff=limit) > limit:
        return False
    prefixes = [found[0] for each in (written, spelling) if (found := _PREFIX.match(each))]
    return len(set(prefixes)) < 2


def words_of(text: str) -> list[str]:
    return _SEARCH_WORD.findall(_POSSESSIVE.sub("", without_accents(text).casefold()))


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
