"""Reading the fields of loosely typed JSON, with errors that say where the fault is."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cases.formats.spreadsheet import plain_id
from scoring.errors import InputError
from scoring.text import normalise
from scoring.text_tables import trimmed

_ABSENT = frozenset({"", "null", "none", "n/a"})
_UNKNOWN = _ABSENT | {"-", "?", "na", "unknown", "not known", "not stated", "nan"}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)(e[+-]?\d+)?")


def as_number(value: object) -> float | None:
    """A finite number, also when it was written as text; otherwise None."""
    if isinstance(value, str):
        text = value.strip().lower().replace("\u2212", "-")
        value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e300 and math.isfinite(value) else None


def is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _ABSENT)


def is_unknown(text: str) -> bool:
    return normalise(text) in _UNKNOWN


def plain_number(value: float) -> int | float:
    return int(value) if value.is_integer() else value


class Fields:
    """One JSON object. Reading a field takes it out, so that ``rest`` is what nobody understood."""

    def __init__(self, value: object, place: str) -> None:
        if not isinstance(value, dict):
            raise InputError(f"{place}: expected an object in braces, but found {_kind(value)}.")
        self.place = place
        self._data: dict[str, Any] = dict(value)
        self._children: dict[str, Fields] = {}

    def error(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.place}, “{name}”: {problem}")

    def peek(self, name: str) -> Any:
        return self._data.get(name)

    def take(self, name: str) -> Any:
        return self._data.pop(name, None)

    def put(self, name: str, value: object) -> None:
        self._data[name] = value

    def text(self, name: str, *, keep: bool = False) -> str:
        return self._as_text(name, self.peek(name) if keep else self.take(name))

    def table(self, name: str, *, keep: bool = False) -> str:
        """Text that may be a table, whose first and last cells may be empty."""
        value, text = self.peek(name), self.text(name, keep=keep)
        return trimmed(value) if isinstance(value, str) else text

    def filled(self, name: str) -> str:
        """Text. An empty field stays among the rest, so that an export can write it as it was."""
        return self.text(name, keep=not self.text(name, keep=True))

    def texts(self, name: str) -> list[str]:
        """A list of texts, of which one alone may be given without brackets."""
        value = self.take(name)
        texts = (self._as_text(name, item) for item in (value if isinstance(value, list) else [value]))
        return [text for text in texts if text]

    def joined(self, name: str, separator: str = ", ") -> str:
        """Text that may also be given as a list of its parts."""
        return separator.join(self.texts(name))

    def number(self, name: str) -> float | None:
        value = self.take(name)
        number = as_number(value)
        if number is None and not is_absent(value):
            raise self.error(name, f"“{value}” is not a number. Give a number, or null.")
        return number

    def whole(self, name: str, low: int, high: int) -> int | None:
        number = self.number(name)
        if number is not None and not (number.is_integer() and low <= number <= high):
            raise self.error(name, f"{number:g} is out of range. Give a whole number from {low} to {high}.")
        return None if number is None else int(number)

    def child(self, name: str) -> "Fields":
        if name not in self._children:
            value = self.take(name)
            self._children[name] = Fields({} if is_absent(value) else value, f"{self.place}, “{name}”")
        return self._children[name]

    def detached(self, name: str) -> "Fields":
        """A child whose rest is no part of this object's."""
        self.child(name)
        return self._children.pop(name)

    def children(self, name: str) -> list["Fields"]:
        value = self.take(name)
        if is_absent(value):
            return []
        if not isinstance(value, list):
            raise self.error(name, f"expected a list in brackets, but found {_kind(value)}.")
        return [Fields(item, f"{self.place}, “{name}” entry {index}") for index, item in enumerate(value, 1)]

    def rest(self) -> dict[str, Any]:
        nested = {name: rest for name, child in self._children.items() if (rest := child.rest())}
        return self._data | nested

    def _as_text(self, name: str, value: object) -> str:
        if isinstance(value, list | dict):
            raise self.error(name, f"expected text, but found {_kind(value)}.")
        # A larger one has lost digits, which its exponent shows.
        if isinstance(value, float) and abs(value) < 1e16:
            value = plain_number(value)
        return "" if value is None else str(value).strip()


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Put unknown fields back around known ones, at every depth."""
    result = dict(over)
    for name, value in base.items():
        if isinstance(value, dict) and isinstance(result.get(name), dict):
            result[name] = merged(value, result[name])
        else:
            result.setdefault(name, value)
    return result


def with_texts(entry: dict[str, Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """The counterpart of ``Fields.filled``."""
    return entry | {name: text for name, text in texts.items() if text}


def id_in(entry: Mapping[str, Any], names: Sequence[str]) -> str:
    """The first of these fields that holds a text or a number."""
    values = (entry.get(name) for name in names)
    usable = (value for value in values if isinstance(value, str | int | float) and not is_absent(value))
    return next((plain_id(str(value).strip()) for value in usable), "")


def with_id(entry: dict[str, Any], case_id: str, names: Sequence[str]) -> dict[str, Any]:
    """The id goes under the first name, unless the source's own fields give it already."""
    if id_in(entry, names) == case_id:
        return dict(entry)
    return {names[0]: case_id} | {name: value for name, value in entry.items() if name != names[0]}


def _kind(value: object) -> str:
    names = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
    return names.get(type(value), "a number")


def as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
