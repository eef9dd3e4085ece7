"""The choices of a question as the room offers them, each with its key."""

from dataclasses import dataclass
from string import ascii_uppercase

from adjudication.gold.questions import QuestionKind
from adjudication.review.panes import unit_titles
from cases.records import BaseCase
from scoring.values import Choice, Grade, UnitOrChoice, Value

# After the digits come the letters that neither the room nor the viewer uses, and then Shift with a letter.
OPTION_KEYS = (*"1234567890opqtyz", *(f"⇧{letter}" for letter in ascii_uppercase))
# Wherever something is proposed, 1 confirms it and 2 begins a correction. Neither may choose anything else.
_YES_AND_NO = ("1", "2")


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    hint: str = ""
    key: str = ""
    proposed: bool = False


def options_of(
    kind: QuestionKind, case: BaseCase, subject: str, proposal: Value | None = None
) -> list[Option]:
    scale = kind.scale(case)
    if isinstance(kind.value_type, Grade):
        return [Option(grade, scale[grade], key=grade) for grade in "3210"]
    labels = dict(kind.value_type.labels) if isinstance(kind.value_type, Choice) else {}
    labels |= kind.choices(case, subject) if kind.choices else {}
    hints = dict(scale)
    if isinstance(kind.value_type, UnitOrChoice):
        titles = unit_titles(case.evidence)
        labels |= {unit.id: titles[unit.id] for unit in case.requestable}
        hints |= {unit.id: f"{unit.key} · {unit.region}".rstrip(" ·") for unit in case.requestable}
    taken = {*kind.option_keys.values(), *(() if proposal is None else _YES_AND_NO)}
    free = (key for key in OPTION_KEYS if key not in taken)
    return [
        Option(
            value,
            label,
            hints.get(value, ""),
            kind.option_keys.get(value) or next(free, ""),
            value == proposal,
        )
        for value, label in labels.items()
    ]
