"""Words, folded so that their spellings and plurals compare equal."""

import re
import unicodedata
from functools import lru_cache

WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f\u00ad\u200b])*(?:['’]s\b)?", re.IGNORECASE)

_LETTERS = str.maketrans({"ø": "o", "æ": "e", "œ": "e", "β": "beta", "α": "alpha", "k": "c"})
_NUMERALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_VARIANTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[ao]e(?=..)", "e"),
        (r"(?<=...)our", "or"),
        (r"(?<=..[iy])z", "s"),
        (r"(?<=[bt])re(?=s?$)", "er"),
        ("ph", "f"),
        ("^grey$", "gray"),
    )
]
# English, Latin and Greek endings of singular and plural.
_ENDING = re.compile(r"(?<=...)(?:(?<=om)ata|ies|ae|es|is|us|um|as|(?<!s)s|[aeiy])$")


@lru_cache(maxsize=65536)
def spell(word: str) -> str:
    """One spelling for British and American, accented and plain, possessive or not."""
    letters = unicodedata.normalize("NFKD", re.sub(r"['’]s$", "", word.casefold()))
    text = "".join(filter(str.isalnum, letters)).translate(_LETTERS)
    for pattern, replacement in _VARIANTS:
        text = pattern.sub(replacement, text)
    return _NUMERALS.get(text, text)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    return _ENDING.sub("", spell(word))
