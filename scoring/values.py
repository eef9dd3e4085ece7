"""The types of value that an answer can have.

Each type knows how to check a value, read and write it as a line of text, and compare answers.
Values are plain JSON. They name evidence by its immutable id; ``keys`` maps those ids to labels.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from scoring.errors import InputError
from scoring.reveal_order import merge_orders, relations
from scoring.text import UNSTORABLE, normalise, normalise_parts

Value = Any
Keys = Mapping[str, str]
MAX_TEXT = 2000
DEFAULT_OVERLAP = 0.3
NOTHING = frozenset({"", "none", "-", "n/a"})


class ValueType(ABC):
    ordinal: ClassVar[bool] = False
    # For values that are no categories, and differ by degrees.
    level: ClassVar[Literal["interval", "sets"] | None] = None

    @abstractmethod
    def clean(self, value: object, keys: Keys) -> Value:
        """Return the value in its stored form, or raise InputError."""

    @abstractmethod
    def parse(self, text: str, keys: Keys) -> Value:
        """Read the value as a spreadsheet has it."""

    def requiring(self, least_overlap: float) -> "ValueType":
        """As it compares answers under one version of the protocol."""
        return self

    def under(self, version: int) -> "ValueType":
        """With what that version of the protocol says of this question alone."""
        return self

    def describe(self, value: Value, keys: Keys) -> str:
        return str(value)

    def labelled(self, value: Value, keys: Keys) -> Value:
        """The value with evidence named by key instead of id."""
        return value

    def identity(self, value: Value) -> Hashable:
        """Equal for two values that mean the same."""
        return str(value)

    def agree(self, first: Value, second: Value) -> bool:
        return self.identity(first) == self.identity(second)

    def categories(self) -> Sequence[Hashable] | None:
        return None

    def spelling(self, same: Sequence[Value], proposal: Value) -> Value:
        """Choose among values that mean the same, in a way that no order of readers can change."""
        if proposal is not None and self.identity(proposal) == self.identity(same[0]):
            return proposal
        return min(same)

    def consensus(self, values: Sequence[Value], quorum: int, proposal: Value) -> Value | None:
        identities = list(map(self.identity, values))
        leading = max(identities, key=identities.count)
        alike = [value for value, each in zip(values, identities, strict=True) if each == leading]
        return self.spelling(alike, proposal) if len(alike) >= quorum else None

    def agreement_items(self, by_reader: Mapping[str, Value]) -> list[dict[str, Hashable]]:
        return [{reader: self.identity(value) for reader, value in by_reader.items()}]


@dataclass(frozen=True)
class Choice(ValueType):
    labels: Mapping[str, str]
    synonyms: Mapping[str, str] = field(default_factory=dict)

    def clean(self, value: object, keys: Keys) -> str:
        if not isinstance(value, str) or value not in self.labels:
            raise InputError(f"“{value}” is not one of: {', '.join(self.labels)}.")
        return value

    def parse(self, text: str, keys: Keys) -> str:
        word = re.sub(r"[ -]", "_", normalise(text))
        word = self.synonyms.get(word, word)
        return self.clean(word if word in self.labels else text, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return self.labels[value]

    def categories(self) -> Sequence[Hashable] | None:
        return list(self.labels)


class Grade(ValueType):
    ordinal = True

    def clean(self, value: object, keys: Keys) -> int:
        if type(value) is not int or not 0 <= value <= 3:
            raise InputError(f"“{value}” is not a grade. Give 0, 1, 2 or 3.")
        return value

    def parse(self, text: str, keys: Keys) -> int:
        whole = re.fullmatch(r"([0-3])([.,]0+)?", normalise(text))
        return self.clean(int(whole[1]) if whole else text, keys)

    def identity(self, value: Value) -> Hashable:
        return int(value)

    def categories(self) -> Sequence[Hashable]:
        return [0, 1, 2, 3]


@dataclass(frozen=True)
class Text(ValueType):
    may_be_empty: bool = False

    def clean(self, value: object, keys: Keys) -> str:
        if not isinstance(value, str) or len(value) > MAX_TEXT or UNSTORABLE.search(value):
            raise InputError(f"Give one line of text, of at most {MAX_TEXT} characters.")
        if not value.strip() and not self.may_be_empty:
            raise InputError("The answer is empty. Write it in, or say “cannot judge”.")
        return " ".join(value.split())

    def parse(self, text: str, keys: Keys) -> str:
        return self.clean("" if self.may_be_empty and normalise(text) in NOTHING else text, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return str(value) or "None"

    def identity(self, value: Value) -> Hashable:
        return normalise(value)


@dataclass(frozen=True)
class OneOffered(ValueType):
    """One of the choices that the question's own subject offers, or one of a few fixed answers."""

    labels: Mapping[str, str] = field(default_factory=dict)

    def clean(self, value: object, keys: Keys) -> str:
        return Text().clean(value, keys)

    def parse(self, text: str, keys: Keys) -> str:
        return self.clean(text, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return self.labels.get(value, str(value))


class Lines(ValueType):
    """An unordered set of short texts, such as further sites."""

    def clean(self, value: object, keys: Keys) -> list[str]:
        if not isinstance(value, list) or len(value) > 50:
            raise InputError("Give a list of at most 50 lines.")
        lines = sorted(Text(may_be_empty=True).clean(line, keys) for line in value)
        distinct = {normalise_parts(line): line for line in lines}
        return [distinct[key] for key in sorted(distinct) if key]

    def parse(self, text: str, keys: Keys) -> list[str]:
        return self.clean([] if normalise(text) in NOTHING else re.split(r"[;\n]", text), keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return "; ".join(value) or "None"

    def identity(self, value: Value) -> Hashable:
        return tuple(sorted(map(normalise_parts, value)))


def unit_named(name: str, keys: Keys) -> str:
    """The id of the unit with this key, however it is spaced or abbreviated."""

    def squeezed(key: str) -> str:
        return re.sub(r"^(figure|fig\.?)", "", normalise(key).replace(" ", ""))

    for form in (str.strip, normalise, squeezed):
        found = [unit for unit, key in keys.items() if form(key) == form(name)]
        if len(found) == 1:
            return found[0]
    raise InputError(f"This case has no evidence “{name.strip()}”. It has: {', '.join(keys.values())}.")


class UnitOrChoice(Choice):
    """A unit of the case, or one of a few fixed answers."""

    def clean(self, value: object, keys: Keys) -> str:
        return value if isinstance(value, str) and value in keys else super().clean(value, keys)

    def parse(self, text: str, keys: Keys) -> str:
        try:
            return super().parse(text, keys)
        except InputError:
            return unit_named(text, keys)

    def describe(self, value: Value, keys: Keys) -> str:
        return keys.get(value) or self.labels[value]

    def labelled(self, value: Value, keys: Keys) -> Value:
        return keys.get(value, value)

    def categories(self) -> Sequence[Hashable] | None:
        return None


class _UnitSets(ValueType):
    between: ClassVar[str]
    within: ClassVar[str]

    def clean(self, value: object, keys: Keys) -> list[list[str]]:
        if not isinstance(value, list) or not all(isinstance(part, list) for part in value):
            raise InputError("Give a list of lists of evidence.")
        units = [unit for part in value for unit in part]
        if not all(isinstance(unit, str) and unit in keys for unit in units):
            raise InputError("The answer names evidence that this case does not have.")
        if repeated := [keys[unit] for unit, count in Counter(units).items() if count > 1]:
            raise InputError(f"“{repeated[0]}” appears twice. Name each series, image or result once.")
        return [sorted(part) for part in value if part]

    def labelled(self, value: Value, keys: Keys) -> list[list[str]]:
        place = {unit: index for index, unit in enumerate(keys)}
        return [[keys[unit] for unit in sorted(part, key=place.__getitem__)] for part in value]

    def describe(self, value: Value, keys: Keys) -> str:
        return self.between.join(self.within.join(part) for part in self.labelled(value, keys)) or "None"

    def identity(self, value: Value) -> Hashable:
        return tuple(tuple(part) for part in value)


class Groups(_UnitSets):
    """Groups of units, of which any one is enough."""

    between, within = "; ", " or "

    @staticmethod
    def heading(group: Sequence[str]) -> str:
        return f"{'Either' if len(group) == 2 else 'Any one'} of these is enough"

    def clean(self, value: object, keys: Keys) -> list[list[str]]:
        groups = sorted(super().clean(value, keys))
        if any(len(group) < 2 for group in groups):
            raise InputError("A group needs two or more, as in “Figure 2 or Figure 3”.")
        return groups

    def parse(self, text: str, keys: Keys) -> list[list[str]]:
        groups = [] if normalise(text) in NOTHING else re.split(r"[;\n]", text)
        names = [re.split(r"\s+or\s+|[|=,/]", group, flags=re.I) for group in groups if group.strip()]
        return self.clean([[unit_named(name, keys) for name in group] for group in names], keys)


class Order(_UnitSets):
    """Tiers of units, earliest first."""

    between, within = " > ", " = "

    def parse(self, text: str, keys: Keys) -> list[list[str]]:
        tiers = [] if normalise(text) == "none" else text.split(">")
        return self.clean([[unit_named(name, keys) for name in tier.split("=")] for tier in tiers], keys)

    def categories(self) -> Sequence[Hashable]:
        return [-1, 0, 1]

    def consensus(self, values: Sequence[Value], quorum: int, proposal: Value) -> Value | None:
        return merge_orders(values, quorum)

    def agreement_items(self, by_reader: Mapping[str, Value]) -> list[dict[str, Hashable]]:
        by_pair: dict[tuple[str, str], dict[str, Hashable]] = {}
        for reader, tiers in by_reader.items():
            for pair, relation in relations(tiers).items():
                by_pair.setdefault(pair, {})[reader] = relation
        return [by_pair[pair] for pair in sorted(by_pair)]
