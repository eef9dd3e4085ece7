"""Words, folded so that their spellings and plurals compare equal."""

import re
import unicodedata
from functools import lru_cache

from rapidfuzz.distance import OSA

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
