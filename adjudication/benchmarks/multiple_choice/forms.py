"""The part of the editor that has multiple-choice questions."""

import re
from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any

from django import forms

from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from adjudication.curation.forms import CaseForm, Line, PartialForm, Prose, one_line
from cases.evidence import Evidence
from cases.kind_parts import Part
from scoring.errors import InputError
from scoring.wording import count_of

_BRACKETED = re.compile(r"\(?([A-Za-z])\)\s*(.*)")
_DOTTED = re.compile(r"([A-Za-z])[.:](?:\s+|$)(.*)")


# The editor sends every stage's fields in one form.
MAX_STAGES = 50


def options_in(text: str) -> dict[str, str]:
    """A line keeps the letter that it has, so that the key stays with it. The others get free ones."""
    lines = [line for line in map(one_line, text.splitlines()) if line]
    dotted = _dotted_letters(lines)
    marked = [_BRACKETED.fullmatch(line) or dotted.get(line) for line in lines]
    taken = [found[1].upper() for found in marked if found]
    if twice := next((letter for letter in taken if taken.count(letter) > 1), None):
        raise forms.ValidationError(f"Two options have the letter {twice}. Change one.")
    if len(lines) > len(ascii_uppercase):
        raise forms.ValidationError(f"Give at most {len(ascii_uppercase)} options.")
    free = (letter for letter in ascii_uppercase if letter not in taken)
    pairs = [(m[1].upper(), m[2]) if m else (next(free), line) for line, m in zip(lines, marked, strict=True)]
    return {letter: option for letter, option in sorted(pairs) if option}


def _dotted_letters(lines: list[str]) -> dict[str, re.Match[str]]:
    """The E of "E. coli" is none, so they count only where they run A, B, C and so on."""
    found = [match for line in lines if (match := _DOTTED.fullmatch(line))]
    letters = [match[1].upper() for match in found]
    if letters[:2] != ["A", "B"]:
        return {}
    in_turn = (
        match for match, letter in zip(found, ascii_uppercase, strict=False) if match[1].upper() == letter
    )
    return {match.string: match for match in in_turn}


class Options(Prose):
    def __init__(self, label: str) -> None:
        super().__init__(label, 4, placeholder="A) The letters can be left out")

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return "\n".join(f"{letter}) {one_line(text)}" for letter, text in value.items())
        return value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)

    def clean(self, value: Any) -> dict[str, str]:
        return options_in(super().clean(value))


class StageForm(PartialForm):
    label = Line("Stage", max_length=300, placeholder="Initial imaging")
    question = Prose("Question", 2)
    options = Options("Options, one a line")
    key = Line("Key", max_length=10, placeholder="A letter")

    def __init__(self, data: Any, name: str, stage: Stage) -> None:
        self.name, self.stage = name, stage
        super().__init__(data, {field: getattr(stage, field) for field in self.base_fields}, prefix=stage.id)

    def clean_key(self) -> str:
        return str(self.cleaned_data["key"]).strip("().: ").upper()

    def edited(self) -> Stage:
        return self.stage.model_copy(update=self.changes())

    @property
    def note(self) -> str:
        key, options = self.stage.key, self.stage.options
        if key in options:
            return f"Of {count_of(len(options), 'option')}, the right one is {key}) {options[key]}"
        return f"There is no option {key}." if key else ""


class QuestionForm(CaseForm[QuestionCase]):
    preview = "multiple_choice/_preview.html"
    destructive_actions = ("remove-stage",)
    proposals = "The keys"

    def __init__(self, data: Any, key: str, record: QuestionCase) -> None:
        super().__init__(data, key, record)
        self.stages = [StageForm(data, name, stage) for name, stage in record.numbered.items()]
        self.parts += self.stages

    def with_own_changes(self, record: QuestionCase) -> QuestionCase:
        return record.model_copy(update={"stages": tuple(form.edited() for form in self.stages)})

    def proposed(self) -> list[Part]:
        return [*super().proposed(), Part("Diagnosis or open answer", self.record.plain_answer)]

    def steps(self) -> list[tuple[str, Stage, list[Evidence]]]:
        return [(name, stage, self.record.units_of(stage)) for name, stage in self.record.numbered.items()]

    @classmethod
    def acted(cls, record: QuestionCase, action: str, target: str, number: int) -> QuestionCase:
        stages = list(record.stages)
        place = next((place for place, stage in enumerate(stages) if stage.id == target), None)
        if action == "add-stage":
            cls.check_room(record)
            stages.append(Stage(id=f"s{number}", question=""))
        elif action == "remove-stage" and place is not None:
            removed = stages.pop(place)
            # Its evidence would otherwise come with the scenario, and could give every answer away.
            if stages:
                heir = stages[place := min(place, len(stages) - 1)]
                units = tuple(dict.fromkeys(removed.evidence + heir.evidence))
                stages[place] = heir.model_copy(update={"evidence": units})
        elif action in ("stage-up", "stage-down") and place is not None:
            stages.insert(max(0, place + (1 if action == "stage-down" else -1)), stages.pop(place))
        return record.model_copy(update={"stages": tuple(stages)})

    @classmethod
    def check_room(cls, record: QuestionCase) -> None:
        if len(record.stages) >= MAX_STAGES:
            raise InputError(f"A case can have {MAX_STAGES} stages. Start another case.")
