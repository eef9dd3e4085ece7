"""The questions that a lead adds to a protocol."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from scoring.errors import InputError
from scoring.own_values import LARGEST_NUMBER, YES_NO, Number, OneOf, Remark, Scale, Several, as_text
from scoring.text import UNSTORABLE, normalise
from scoring.values import ValueType

MOST_QUESTIONS = 50
MOST_OPTIONS = 30
MOST_FILE_BYTES = 1_000_000
About = Literal["case", "evidence", "trajectory", "turn"]
AnswerType = Literal["yes_no", "choice", "multiple", "scale", "number", "text"]
Change = Literal["added", "removed", "same", "reworded", "asked_again"]
WITH_OPTIONS = ("choice", "multiple", "scale")
_CONDITION = re.compile(r"([\w-]{1,30}) ?(?:==?|:| is ) ?(.+)")
_CONDITION_FIELDS = {"name": "question", "equals": "value", "is": "value", "answer": "value"}


def _storable(text: str) -> str:
    if UNSTORABLE.search(text):
        raise ValueError("It holds a character that cannot be stored.")
    return text


def _line(value: object) -> object:
    """A file may give a step as a number, and yes as true."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(as_text(value).split()) if isinstance(value, str | int | float) else value


def _name(name: str) -> str:
    if not (name[:1].isalpha() and name.replace("_", "").replace("-", "").isalnum()):
        raise ValueError("Begin with a letter, and use only letters, digits, “_” and “-”.")
    return name


def _composed(name: object) -> object:
    """So that a name is the same on whichever keyboard it was typed."""
    return unicodedata.normalize("NFKC", name) if isinstance(name, str) else name


def _keyword(word: object) -> object:
    """Such as "Yes/No" for "yes_no"."""
    return re.sub(r"[-/ ]", "_", normalise(word)) if isinstance(word, str) else word


_Words = Annotated[str, AfterValidator(_storable)]
_Option = Annotated[
    str, Field(min_length=1, max_length=200), BeforeValidator(_line), AfterValidator(_storable)
]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Condition(_Frozen):
    question: Annotated[_Words, BeforeValidator(_composed)] = Field(max_length=30)
    value: _Option

    @model_validator(mode="before")
    @classmethod
    def _in_any_form(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        if isinstance(given, str) and (found := _CONDITION.fullmatch(" ".join(given.split()))):
            given = found.groups()
        elif isinstance(given, dict) and len(given) == 1 and not given.keys() & {"question", "value"}:
            (given,) = given.items()
        elif isinstance(given, dict) and len(given) == 2:
            fields = {_CONDITION_FIELDS.get(key.lower(), key.lower()): each for key, each in given.items()}
            given = fields.get("question"), fields.get("value")
        is_pair = isinstance(given, list | tuple) and len(given) == 2
        if not (is_pair and isinstance(given[0], str) and isinstance(given[1], str | int | float)):
            raise ValueError(
                'Give one question and one answer, as in {"question": "unsafe", "value": "yes"}.'
            )
        return {"question": given[0], "value": given[1]}

    def is_met_by(self, answer: object) -> bool:
        return answer is not None and self.value in (answer if isinstance(answer, list) else [str(answer)])


class OwnQuestion(_Frozen):
    name: Annotated[str, Field(max_length=30), BeforeValidator(_composed), AfterValidator(_name)]
    prompt: _Words = Field(min_length=1, max_length=1000)
    help: _Words = Field(default="", max_length=4000)
    about: Annotated[About, BeforeValidator(_keyword)]
    type: Annotated[AnswerType, BeforeValidator(_keyword)]
    options: tuple[_Option, ...] = Field(default=(), max_length=MOST_OPTIONS)
    tolerance: float = Field(default=0, ge=0, le=LARGEST_NUMBER, allow_inf_nan=False)
    unit: _Words = Field(default="", max_length=20)
    only_if: Condition | None = None
    # Raised when the same name comes to ask something else.
    round: int = Field(default=0, ge=0, le=1_000_000, exclude_if=lambda count: not count)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type in WITH_OPTIONS and len(self.options) < 2:
            raise ValueError(f"A question of the type “{self.type}” needs at least two options.")
        if self.type not in WITH_OPTIONS and self.options:
            raise ValueError(f"A question of the type “{self.type}” has no options.")
        if len(set(map(normalise, self.options))) < len(self.options):
            raise ValueError("Two of its options are the same.")
        if self.type != "number" and (self.tolerance or self.unit):
            raise ValueError("Only a number has a tolerance or a unit.")
        return self

    @property
    def phase(self) -> Literal["case", "trajectory"]:
        return "case" if self.about in ("case", "evidence") else "trajectory"

    @property
    def meaning(self) -> list[object]:
        """What its answers rest on. Never change this: stored answers would no longer find their question."""
        # Only a scale's order says anything.
        options = list(self.options) if self.type == "scale" else sorted(self.options)
        return [self.about, self.type, options, self.unit, *([self.round] if self.round else [])]

    def value_type(self, tolerances: Mapping[int, float] | None = None) -> ValueType:
        labels = {option: option for option in self.options}
        types: dict[AnswerType, ValueType] = {
            "yes_no": YES_NO,
            "choice": OneOf(labels),
            "multiple": Several(labels),
            "scale": Scale(labels),
            "number": Number(self.unit, self.tolerance, tolerances or {}),
            "text": Remark(),
        }
        return types[self.type]


def _fitting_together(questions: tuple[OwnQuestion, ...]) -> tuple[OwnQuestion, ...]:
    """With each condition's value as its question stores it."""
    earlier: dict[str, OwnQuestion] = {}
    names = {question.name.lower(): question.name for question in questions}
    for question in questions:
        if question.name.lower() in map(str.lower, earlier):
            raise ValueError(f"Two questions are named “{question.name}”, letter case aside.")
        earlier[question.name] = question
        if not (condition := question.only_if) or condition.question.lower() not in names:
            continue
        lead_in = f"“{question.name}” depends on “{condition.question}”"
        if (parent := earlier.get(names[condition.question.lower()])) in (None, question) or not parent:
            raise ValueError(f"{lead_in}, which must come before it.")
        if parent.about != question.about and parent.about != question.phase:
            raise ValueError(f"{lead_in}, which must be about the same, or about the whole {question.phase}.")
        if parent.type in ("number", "text"):
            raise ValueError(f"{lead_in}, which must have fixed answers, and not a number or text.")
        offered = OneOf({each: each for each in parent.options}) if parent.options else YES_NO
        try:
            value = offered.parse(condition.value, {})
        except InputError as error:
            raise ValueError(f"{lead_in}, but {error}") from None
        earlier[question.name] = question.model_copy(
            update={"only_if": Condition(question=parent.name, value=value)}
        )
    return tuple(earlier.values())


OwnQuestions = Annotated[
    tuple[OwnQuestion, ...], Field(max_length=MOST_QUESTIONS), AfterValidator(_fitting_together)
]
_QUESTIONS: TypeAdapter[tuple[OwnQuestion, ...]] = TypeAdapter(OwnQuestions)


def read_questions(content: bytes) -> tuple[OwnQuestion, ...]:
    if len(content) > MOST_FILE_BYTES:
        raise InputError(f"A file of questions may have at most {MOST_FILE_BYTES:,} bytes.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The file of questions is not JSON in UTF-8: {error}.") from None
    return parse_questions(document)


def parse_questions(document: object) -> tuple[OwnQuestion, ...]:
    if not isinstance(document, list | tuple):
        raise InputError("Give the questions as a list, with an object for each.")
    if len(document) > MOST_QUESTIONS:
        raise InputError(f"A protocol may have at most {MOST_QUESTIONS} questions of its own.")
    try:
        return _QUESTIONS.validate_python(document)
    except ValidationError as error:
        raise InputError(_in_words(error.errors()[0], document)) from None


def _in_words(error: Mapping[str, Any], document: Sequence[Any]) -> str:
    said = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "extra_forbidden":
        said = "There is no such field"
    if not error["loc"]:
        return f"{said}."
    place, *fields = error["loc"]
    name = document[place].get("name") if isinstance(document[place], dict) else None
    named = f" ({UNSTORABLE.sub('?', name[:30])})" if isinstance(name, str) and name else ""
    return f"Question {place + 1}{named}{f', “{fields[0]}”' if fields else ''}: {said}."


def changes_between(old: Sequence[OwnQuestion], new: Sequence[OwnQuestion]) -> dict[str, Change]:
    """By name. Of those in both lists, only one that is asked again leaves its answers behind."""
    before = {question.name: question for question in old}
    changes: dict[str, Change] = dict.fromkeys(before, "removed")
    for question in new:
        if not (was := before.get(question.name)):
            changes[question.name] = "added"
        elif was.meaning != question.meaning:
            changes[question.name] = "asked_again"
        else:
            changes[question.name] = "same" if was.prompt == question.prompt else "reworded"
    return changes


def with_rounds(
    old: Sequence[OwnQuestion], new: Sequence[OwnQuestion], ask_again: Sequence[str] = ()
) -> tuple[OwnQuestion, ...]:
    """No counter falls, and those named rise. ``old`` holds every earlier version's questions."""
    if unknown := set(ask_again).difference(question.name for question in new):
        raise InputError(f"There is no question “{min(unknown)}” to ask again.")

    def counter(question: OwnQuestion) -> int:
        before = [each.round for each in old if each.name == question.name]
        return max(question.round, max(before) + (question.name in ask_again)) if before else question.round

    return tuple(question.model_copy(update={"round": counter(question)}) for question in new)
