"""When two pieces of text count as the same."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

# NFKC turns a non-breaking hyphen into U+2010, so that is folded along with the en and em dash.
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2013\u2014", "-"))
# NUL, which PostgreSQL refuses, and half a surrogate pair, which UTF-8 cannot encode.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_PADDING = re.compile(r"(unspecified candidate( \d+)?)?")


@lru_cache(maxsize=65536)
def normalise(text: str) -> str:
    """Fold Unicode forms, case, white space and dashes. A hyphen stays distinct from a space."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(folded.translate(_DASHES).split())


@lru_cache(maxsize=65536)
def is_padding(text: str) -> bool:
    """Whether this is the filler that brings a short differential up to four entries."""
    return _PADDING.fullmatch(normalise(text)) is not None


@lru_cache(maxsize=16384)
def join_parts(*parts: str) -> str:
    """Write a site or a list on one line, as in ``left | cerebellum | vermis``."""
    return " | ".join(" ".join(part.split()) for part in parts).strip()


@lru_cache(maxsize=16384)
def normalise_parts(text: str) -> str:
    """Normalise a line of parts, ignoring the spacing of its bars and empty parts at its end."""
    return join_parts(*normalise(text).split("|")).rstrip(" |")


def texts_in(value: object) -> Iterator[str]:
    """Those of a JSON document, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)
