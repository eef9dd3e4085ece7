"""What each file, tab and column of raters' workbooks is. The project remembers it."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from cases.models import ImportMapping
from projects.models import Project
from scoring.errors import InputError
from scoring.text import UNSTORABLE

_PURPOSE = "ratings"
TAB_HOLDS = {
    "run": "A model's run",
    "reader": "A reader's answers",
    "adjudicator": "The adjudicator's rulings",
    "rows": "Just rows",
    "ignore": "Ignore",
}
COLUMN_HOLDS = {
    "case_id": "Case id",
    "history": "History",
    "diagnosis": "Correct diagnosis",
    "conversation": "Conversation",
    "answer": "Model's final answer",
    "model": "Model's name",
    "reader": "Reader's name",
    "subject": "Turn or evidence that is rated",
    "note": "Reader's note",
    "question": "Answers to a question",
    "ignore": "Ignore",
}
_Line = Annotated[str, AfterValidator(lambda text: " ".join(UNSTORABLE.sub("", text).split()))]
_Person = Annotated[_Line, Field(max_length=150)]
_Run = Annotated[_Line, Field(max_length=200)]


class _Choice(BaseModel):
    model_config = ConfigDict(extra="forbid")


class FileIs(_Choice):
    reader: _Person = ""
    adjudicator: bool = False
    # For a file whose tabs and columns name none.
    run: _Run = ""
    # The lead's word that its reader is not the one whom they resemble.
    distinct: bool = False


class TabIs(_Choice):
    holds: Literal["run", "reader", "adjudicator", "rows", "ignore"]
    name: _Person = ""


class ColumnIs(_Choice):
    holds: Literal[
        "case_id", "history", "diagnosis", "conversation", "answer", "model", "reader", "subject", "note",
        "question", "ignore",
    ]  # fmt: skip
    question: _Line = ""
    # Where a sheet has such a column for each model, or for each reader.
    run: _Run = ""
    reader: _Person = ""
    adjudicator: bool = False


class Mapping(_Choice):
    """By the name of each file, and the title of each tab and column."""

    files: dict[str, FileIs] = {}
    tabs: dict[str, TabIs] = {}
    columns: dict[str, ColumnIs] = {}
    # Those that the project lacks, by name, with the other fields of a lead's own question.
    questions: dict[str, dict[str, Any]] = {}

    def over(self, other: "Mapping") -> "Mapping":
        return Mapping(**{part: getattr(other, part) | own for part, own in self})

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def parse_mapping(given: object) -> Mapping:
    """From JSON, or from what that decodes to."""
    try:
        is_text = isinstance(given, str | bytes)
        return Mapping.model_validate_json(given) if is_text else Mapping.model_validate(given)  # type: ignore[arg-type]
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f", “{part}”" for part in first["loc"])
        raise InputError(f"The mapping{place}: {first['msg']}.") from None


def remembered(project: Project) -> Mapping:
    stored = ImportMapping.objects.filter(project=project, purpose=_PURPOSE).first()
    try:
        return parse_mapping(stored.values if stored else {})
    except InputError:
        # A purge may have taken one of its own words.
        return Mapping()


def remember(project: Project, mapping: Mapping) -> None:
    """Call this inside ``writing``. Its new questions are the protocol's by now."""
    values = mapping.over(remembered(project)).model_copy(update={"questions": {}}).as_json()
    ImportMapping.objects.update_or_create(project=project, purpose=_PURPOSE, defaults={"values": values})
