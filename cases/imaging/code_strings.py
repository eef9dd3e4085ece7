"""A DICOM code string has room for a name or a number, so only known terms stay in one."""

import re
from functools import cache

from pydicom.datadict import keyword_for_tag

from cases.imaging.vocabulary import section

_SHAPE = re.compile(r"[A-Z0-9_ ]{0,16}")
# Too short to be a record's number or a date. The longer kind is ultrasound's image type.
_COUNT = re.compile(r"\d{1,2}|0[0-3]\d\d")


def known_code(tag: int, value: str) -> str:
    """The value, or nothing if a word of it is not one of this attribute's."""
    others = [word for word in value.replace("_", " ").split() if word not in _words(tag)]
    is_known = not others or (len(others) == 1 and _COUNT.fullmatch(others[0]))
    return value if is_known and _SHAPE.fullmatch(value) else ""


@cache
def _words(tag: int) -> frozenset[str]:
    keyword = keyword_for_tag(tag)
    lists = section("words", "code_strings.toml").items()
    return frozenset(word for names, words in lists if re.fullmatch(names, keyword) for word in words.split())
