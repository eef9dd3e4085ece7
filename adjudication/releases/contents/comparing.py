"""Whether a release's file says what was derived again for it."""

import json
import math
import re
from functools import partial
from itertools import zip_longest
from typing import IO

import ijson

from adjudication.releases.contents.manifest import SCORES, lines_in, parsed
from scoring.errors import InputError

# ijson takes two more characters for white space than JSON does, and mends half a surrogate pair.
_LENIENT = re.compile(rb"[\v\f]|\\u[dD]")


def says_the_same(name: str, found: IO[bytes], expected: IO[bytes]) -> bool:
    """For two JSON or JSON Lines files whose bytes differ. The layout and the order of keys do not count."""
    expected.seek(0)
    try:
        if name.endswith(".jsonl"):
            pairs = zip(lines_in(found), expected, strict=True)
            return all(a == b or _close(parsed(a), json.loads(b)) for a, b in pairs)
        if name == SCORES and _are_in_step(found, expected):
            return True
        found.seek(0)
        expected.seek(0)
        return _close(parsed(found.read()), json.load(expected))
    except ValueError:
        return False


def has_the_same_sheets(name: str, found: bytes, expected: bytes) -> bool:
    """A workbook's bytes have the time in them."""
    # Its reader loads openpyxl, which few releases need.
    from cases.formats.workbook import read_sheets

    try:
        return read_sheets(found, name=name) == read_sheets(expected, name=name)
    except (ValueError, InputError):
        return False


def _are_in_step(found: IO[bytes], expected: IO[bytes]) -> bool:
    """Close, and in the same order, as another machine's scores are. This holds neither file in memory."""
    if any(map(_LENIENT.search, iter(partial(found.read, 2**20), b""))):
        return False
    found.seek(0)
    events, wanted = (ijson.basic_parse(file, use_float=True) for file in (found, expected))
    try:
        pairs = zip_longest(events, wanted, fillvalue=("", None))
        return all(a == b or (a[0] == b[0] and _close(a[1], b[1])) for a, b in pairs)
    except (ijson.JSONError, ValueError):
        return False


def _close(a: object, b: object) -> bool:
    """Equal, but for the last digits, in which another machine's arithmetic may differ."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_close(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_close, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=0, abs_tol=1e-9)
    return a == b and isinstance(a, bool) == isinstance(b, bool)
