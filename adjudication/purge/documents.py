"""Swapping the hashes in JSON without harming its structure."""

from collections.abc import Mapping
from typing import Any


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
