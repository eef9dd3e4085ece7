"""One spelling of a name, however it was typed."""

import re
import unicodedata

# Letters that Unicode does not take apart, and marks that people leave out.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "a", "œ": "o", "'": "", "’": ""})
_UMLAUT = re.compile("(?<=[aou])e")


def unaccented(text: str) -> str:
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text)
        text = "".join(each for each in parts if not unicodedata.category(each).startswith("M"))
    return text.translate(_PLAIN)


def plain(text: str) -> str:
    return unaccented(text.casefold())


def folded(text: str) -> str:
    """Müller is both Muller and Mueller."""
    return _UMLAUT.sub("", plain(text))
