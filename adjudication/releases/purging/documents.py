"""Rewriting JSON without harming its structure."""

import re
from collections.abc import Callable, Container, Mapping
from itertools import count
from typing import Any

# Under these names a source's own fields are kept, or texts serve as keys.
FREE_FORM = frozenset({"extra", "step_extra", "failures", "own_failures", "grades", "labels", "left_out"})
_AS_IT_CAME = ("extra", "step_extra")
_FIELD_NAME = re.compile("[a-z0-9_]+")
_HASH = re.compile("[0-9a-f]{32}|[0-9a-f]{64}")


def with_texts_cleaned(value: Any, cleaned: Callable[[str], str], within: str = "") -> Any:
    """``within`` is the name of the field, or of the free-form part that the value lies in."""
    if isinstance(value, dict):
        result: dict[str, Any] = {}
        for key, each in value.items():
            is_free = within in FREE_FORM
            name = key if not is_free and _FIELD_NAME.fullmatch(key) else cleaned(key)
            if name != key:
                name = unused(name, value.keys() | result.keys())
            result[name] = with_texts_cleaned(each, cleaned, within if is_free else key)
        return result
    if isinstance(value, list):
        return [with_texts_cleaned(each, cleaned, within) for each in value]
    if isinstance(value, str):
        return value if within not in FREE_FORM and _HASH.fullmatch(value) else cleaned(value)
    # A source may give a patient's number as a number. Everywhere else a number is an id or a measure.
    if within in _AS_IT_CAME and type(value) in (int, float) and value % 1 == 0:
        return value if (text := cleaned(str(int(value)))) == str(int(value)) else text
    return value


def with_hashes_swapped(value: Any, swaps: Mapping[str, str | None]) -> Any:
    """A hash that has no successor leaves its list, and takes along a mark that was drawn on it."""

    def is_gone(each: Any) -> bool:
        named = each.values() if isinstance(each, dict) else [each]
        return any(isinstance(name, str) and swaps.get(name, name) is None for name in named)

    if isinstance(value, dict):
        return {key: with_hashes_swapped(each, swaps) for key, each in value.items()}
    if isinstance(value, list):
        return [with_hashes_swapped(each, swaps) for each in value if not is_gone(each)]
    return swaps.get(value, value) or "" if isinstance(value, str) else value


def unused(name: str, taken: Container[str], longest: int | None = None) -> str:
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (name[: longest and longest - len(ending)] + ending for ending in endings)
    return next(each for each in names if each not in taken)
