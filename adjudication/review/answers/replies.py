"""What the room sends for a read, and the check of each reply's value."""

from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from adjudication.gold.labels import CaseGold
from adjudication.gold.marks import Mark
from adjudication.gold.questions import USABLE
from adjudication.review.loading import gold_for_room
from adjudication.review.models import Phase, Question, Read
from cases.records import BaseCase
from scoring.errors import InputError
from scoring.values import Order, Value

Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$")]
Page = Annotated[str, StringConstraints(pattern=r"^\w{1,32}$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]


def _legible(mark: object) -> Mark | None:
    try:
        return Mark.model_validate(mark)
    except ValidationError:
        return None


def _legible_marks(marks: object) -> list[Mark | None]:
    """A mark is optional, so a bad one never costs the answers that come with it."""
    return [_legible(mark) for mark in marks] if isinstance(marks, list) else []


class Reply(BaseModel):
    """What the reading room holds for one question. For a ruling, the note is the reason."""

    basis: str = Field(default="", max_length=32)
    value: Any = None
    cannot_judge: bool = False
    flags: list[str] = Field(default=[], max_length=10)
    note: Note = ""
    # A flag for the curator, or for the lead if it is about the instructions.
    concern: Note = ""
    about_instructions: bool = False
    marks: Annotated[list[Mark | None], BeforeValidator(_legible_marks)] = []
    # See `reply_versions`. It is None only from a program that read nothing first.
    version: dict[Page, Count] | None = Field(default=None, max_length=1000)
    # For a ruling, the version of the answers on which it was made.
    dispute: str | None = Field(default=None, pattern=r"^[0-9a-f]{0,32}$")
    # What waits in a browser from before replies had versions has the time of its entry.
    at: Count = Field(default=0, exclude=True)


class Submission(BaseModel):
    key: str = Field(default="", max_length=64, pattern=r"^[\w-]*$")
    replies: dict[int, Reply]
    active_seconds: int = Field(default=0, ge=0)
    # Sent by a page other than the one on which it was entered, so nobody waits for the next read.
    unattended: bool = False
    # The read, fetched ahead, that the browser put on screen at Submit.
    shown_next: UUID | None = None

    @model_validator(mode="after")
    def _versions_from_times(self) -> Self:
        """Those pages stamped every reply anew at Submit, so only a draft's time says what came first."""
        for reply in self.replies.values():
            if reply.version is None and reply.at:
                reply.version = {f"at{reply.at}": 1} if self.key else {"at": reply.at}
        return self


def graded_against(read: Read) -> CaseGold | None:
    """The gold that this read's choices come from, if any do."""
    offers = read.phase == Phase.TRAJECTORY and any(
        kind.choices for kind in read.benchmark.questions if kind.phase == "trajectory"
    )
    return gold_for_room(read.case, with_trajectories=False) if offers else None


def checked_value(read: Read, question: Question, reply: Reply, gold: CaseGold | None = None) -> Value | None:
    kind, case = read.benchmark.question(question.kind), read.revision.record
    if reply.cannot_judge:
        return None
    try:
        value = kind.value_type.clean(reply.value, case.keys)
        # A late answer's choices are gone with its basis, and it is kept as it came.
        if not gold or gold.bases[kind.name] == question.basis:
            value = kind.fitted(gold.reference if gold else case, question.subject, value)
        if not set(reply.flags) <= kind.flags.keys():
            raise InputError("That flag does not belong to this question.")
        if read.is_ruling and not reply.note:
            raise InputError("A ruling needs a reason.")
        if not read.is_ruling and kind is USABLE and value == "no" and not (reply.flags or reply.note):
            raise InputError("Say what is wrong, so that the curator can put it right.")
        if not read.is_ruling and isinstance(kind.value_type, Order):
            _check_all_placed(value, case)
    except InputError as error:
        raise InputError(f"{kind.title}: {error}") from None
    return value


def _check_all_placed(tiers: list[list[str]], case: BaseCase) -> None:
    if {unit for tier in tiers for unit in tier} != {unit.id for unit in case.requestable}:
        raise InputError("Place every unit that can be requested, and no other.")
