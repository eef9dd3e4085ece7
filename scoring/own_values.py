"""The types of value of a lead's own questions.

A question can change its type and keep its name, so each describes any value, and not only its own.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import ClassVar

from scoring.errors import InputError
from scoring.text import normalise
from scoring.values import NOTHING, Choice, Keys, Text, Value, ValueType

LARGEST_NUMBER = 10**12
_YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), "yes"),
    **dict.fromkeys(("no", "n", "false", "f", "0"), "no"),
}
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,3})?) ?(.*)", re.ASCII)
# As in "4 - Good" or "4 (good)", but not "4-5".
_NUMBERED = re.compile(r"([+-]?\d+)(?: ?[-:=.)(] ?| )([^\W\d].*?)\)?")


def as_text(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(as_text, value)) or "None"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _plain(text: str) -> str:
    """A spreadsheet may write a whole number with decimals."""
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", normalise(text).replace("\u2212", "-"))


def _option_named(text: str, options: Sequence[str]) -> str | None:
    """However it is spelt. A numbered option is also known by its number, or by its words."""

    def parts(name: str) -> tuple[str, ...]:
        return found.groups() if (found := _NUMBERED.fullmatch(name)) else ()

    said = _plain(text)
    for matches in (
        lambda option: normalise(text) == normalise(option),
        lambda option: said.replace("_", " ") == _plain(option).replace("_", " "),
        lambda option: said in parts(_plain(option)),
        lambda option: bool(parts(said)) and parts(said) == parts(_plain(option)),
    ):
        if len(found := list(filter(matches, options))) == 1:
            return found[0]
    return None


def _not_offered(value: object, options: Sequence[str]) -> InputError:
    return InputError(f"“{as_text(value)[:100]}” is not one of: {'; '.join(options)}.")


class OneOf(Choice):
    def clean(self, value: object, keys: Keys) -> str:
        return self.parse(as_text(value), keys) if not isinstance(value, list) else super().clean(value, keys)

    def parse(self, text: str, keys: Keys) -> str:
        if (found := self.synonyms.get(_plain(text)) or _option_named(text, list(self.labels))) is None:
            raise _not_offered(text, list(self.labels))
        return found

    def describe(self, value: Value, keys: Keys) -> str:
        return self.labels.get(as_text(value), as_text(value))


YES_NO = OneOf({"yes": "Yes", "no": "No"}, _YES_OR_NO)


class Scale(OneOf):
    """Its labels are its steps, in order."""

    ordinal = True


@dataclass(frozen=True)
class Several(ValueType):
    """Any of the options, or none, in the options' order."""

    labels: Mapping[str, str]
    level: ClassVar = "sets"

    def clean(self, value: object, keys: Keys) -> list[str]:
        if not isinstance(value, list) or len(value) > 2 * len(self.labels):
            raise InputError(f"Give a list of any of: {'; '.join(self.labels)}.")
        chosen = {OneOf(self.labels).clean(each, keys) for each in value}
        return [option for option in self.labels if option in chosen]

    def parse(self, text: str, keys: Keys) -> list[str]:
        options = list(self.labels)
        if whole := _option_named(text, options):
            return [whole]
        if normalise(text) in NOTHING:
            return []
        # An option may itself hold a comma, so the longest run of parts that names one is taken.
        parts, chosen = re.split(r"([;,|\n])", text, maxsplit=200), []
        while parts:
            ends = range(len(parts), 0, -2)
            named = ((end, _option_named("".join(parts[:end]), options)) for end in ends)
            end, option = next((each for each in named if each[1]), (1, None))
            if option:
                chosen.append(option)
            elif parts[0].strip():
                raise _not_offered(parts[0].strip(), options)
            parts = parts[end + 1 :]
        return [option for option in options if option in chosen]

    def describe(self, value: Value, keys: Keys) -> str:
        return as_text(value)

    def identity(self, value: Value) -> Hashable:
        # The options may have been put in another order between two answers.
        return tuple(sorted(value))


@dataclass(frozen=True)
class Number(ValueType):
    unit: str = ""
    tolerance: float = 0
    # By the version of the protocol.
    tolerances: Mapping[int, float] = field(default_factory=dict)
    level: ClassVar = "interval"

    def under(self, version: int) -> "Number":
        return replace(self, tolerance=self.tolerances.get(version, self.tolerance))

    def clean(self, value: object, keys: Keys) -> float:
        if isinstance(value, str):
            return self.parse(value, keys)
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= LARGEST_NUMBER:
            raise InputError(f"Give a number between -{LARGEST_NUMBER:,} and {LARGEST_NUMBER:,}.")
        return int(value) if value == int(value) else value

    def parse(self, text: str, keys: Keys) -> float:
        found = _NUMBER.fullmatch(normalise(text).replace("\u2212", "-"))
        if not found or found[2] not in ("", normalise(self.unit)):
            raise InputError(f"“{text[:100]}” is not a number{f' in {self.unit}' if self.unit else ''}.")
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", number := found[1]):
            whole, decimal = number.replace(",", ""), number.replace(",", ".")
            raise InputError(f"“{number}” could be {whole} or {decimal}. Write one of those.")
        return self.clean(float(number.replace(",", ".")), keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return f"{as_text(value)} {self.unit}".strip() if isinstance(value, int | float) else as_text(value)

    def identity(self, value: Value) -> Hashable:
        return float(value)

    def agree(self, first: Value, second: Value) -> bool:
        # In decimals, where 1.1 and 1.0 are no more than 0.1 apart.
        return abs(Decimal(str(first)) - Decimal(str(second))) <= Decimal(str(self.tolerance))

    def consensus(self, values: Sequence[Value], quorum: int, proposal: Value) -> Value | None:
        """The mean of the largest group that all agree with each other. Two such groups are a dispute."""
        rising = sorted(values)
        groups = [
            [each for each in rising[at:] if self.agree(least, each)] for at, least in enumerate(rising)
        ]
        size = max(map(len, groups))
        largest, *rivals = (group for group in groups if len(group) == size)
        if size < quorum or rivals:
            return None
        return self.clean(float(sum(Decimal(str(each)) for each in largest) / size), {})


@dataclass(frozen=True)
class Remark(Text):
    may_be_empty: bool = True

    def parse(self, text: str, keys: Keys) -> str:
        return self.clean(text, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return as_text(value) or "No remark"
