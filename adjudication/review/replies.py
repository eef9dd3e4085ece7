"""What the room sends for a read, the check of each value, and which of two replies is the later.

Replies are made offline, arrive twice and out of order, and come from devices whose clocks differ. So a
reply's version counts, for each page, the edits that it has taken in: a version vector. A page that changes
it keeps the version that it showed, and raises its own count. A reply then replaces just what its author saw.
Two that were made without sight of each other are both kept, one among the other's ``rivals``, until the
reader chooses.
"""

from collections.abc import Container, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError, model_validator

from adjudication.gold.case_data import Mark
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import USABLE
from adjudication.review.blinding.identifiers import has_bars, identifier_mask
from adjudication.review.loading import gold_for_room
from adjudication.review.measurements import MEASURED, checked_measurements
from adjudication.review.models import Phase, Question, Read
from cases.records import BaseCase
from projects.versions import StaleError
from scoring.errors import InputError
from scoring.values import Order, Value

Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$")]
Page = Annotated[str, StringConstraints(pattern=r"^\w{1,32}$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]
# A reply as JSON, and a draft's replies by the ids of their questions.
Drafted = dict[str, Any]
Draft = dict[str, Drafted]
_UNSEEN = (
    "You changed this read in another tab or on another device, so nothing was submitted. "
    "Check the answers, and submit again."
)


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
    # A version vector. It is None only from a program that read nothing first.
    version: dict[Page, Count] | None = Field(default=None, max_length=1000)
    # For a ruling, the version of the answers on which it was made.
    dispute: str | None = Field(default=None, pattern=r"^[0-9a-f]{0,32}$")
    # What waits in a browser from before replies had versions has the time of its entry.
    at: Count = Field(default=0, exclude=True)


class NotAsked(Reply):
    """Stands in for the reply to a follow-up that the reader was not shown."""

    cannot_judge: bool = True


class Submission(BaseModel):
    key: str = Field(default="", max_length=64, pattern=r"^[\w-]*$")
    replies: dict[int, Reply]
    active_seconds: int = Field(default=0, ge=0)
    # Sent by a page other than the one on which it was entered, so nobody waits for the next read.
    unattended: bool = False
    # The read, fetched ahead, that the browser put on screen at Submit.
    shown_next: UUID | None = None
    # The page had just the first part of its read, and asks for the turns that follow.
    locks: bool = False
    # Why a read is amended.
    reason: str = ""

    @model_validator(mode="after")
    def _versions_from_times(self) -> Self:
        """Those pages stamped every reply anew at Submit, so only a draft's time says what came first."""
        for reply in self.replies.values():
            if reply.version is None and reply.at:
                reply.version = {f"at{reply.at}": 1} if self.key else {"at": reply.at}
        return self

    @model_validator(mode="after")
    def _check_measurements(self) -> Self:
        if reply := self.replies.get(MEASURED):
            value = checked_measurements(reply.value or [])
            self.replies[MEASURED] = Reply(basis=reply.basis, value=value, version=reply.version)
        return self


def gold_of_choices(read: Read) -> CaseGold | None:
    """The gold that this read's choices come from, if any do."""
    offers = read.phase == Phase.TRAJECTORY and any(
        kind.choices for kind in read.benchmark.questions if kind.phase == "trajectory"
    )
    return gold_for_room(read.case, with_trajectories=False) if offers else None


def checked_value(read: Read, question: Question, reply: Reply, gold: CaseGold | None = None) -> Value | None:
    kind, case = read.kind_as_asked(question), read.revision.record
    if reply.cannot_judge:
        return None
    if kind.is_remark and reply.value is None:
        return ""
    try:
        value = kind.value_type.clean(_unmasked(read, question, reply.value, gold), case.keys)
        # A late answer's choices are gone with its basis, and it is kept as it came.
        if not gold or gold.bases[kind.name] == question.basis:
            value = kind.fitted(gold.reference if gold else case, question.subject, value)
        if not set(reply.flags) <= kind.flags.keys():
            raise InputError("That flag does not belong to this question.")
        if read.is_ruling and not reply.note:
            raise InputError("A ruling needs a reason.")
        if not read.is_ruling and kind is USABLE and value == "no" and not (reply.flags or reply.note):
            raise InputError("Say what is wrong, so that the curator can fix it.")
        if not read.is_ruling and isinstance(kind.value_type, Order):
            _check_all_placed(value, case)
    except InputError as error:
        # It may list the choices.
        said = identifier_mask(read.member, read.case).normalised(str(error))
        raise InputError(f"{kind.title}: {said}") from None
    return value


def _unmasked(read: Read, question: Question, value: Value, gold: CaseGold | None) -> Value:
    """So that confirming a masked proposal, or taking a masked answer, stores what the others see."""
    if not has_bars(value):
        return value
    kind, case = read.kind(question.kind), read.revision.record
    choices = kind.choices(gold.reference if gold else case, question.subject) if kind.choices else {}
    answers = question.answers.all() if read.is_ruling else question.answers.filter(member=read.member)
    given = answers.order_by("-pk").values_list("value", flat=True)
    mask = replace(identifier_mask(read.member, read.case), note=case.history)
    return mask.unmasked(value, [kind.proposed(case, question.subject), *choices, *given])


def _check_all_placed(tiers: list[list[str]], case: BaseCase) -> None:
    if {unit for tier in tiers for unit in tier} != {unit.id for unit in case.requestable}:
        raise InputError("Give a step to each series, image or result that can be requested, and no other.")


# Versions.


_BLANK = Reply().model_dump(mode="json", exclude={"version", "basis"})


def merge_replies(draft: Draft, replies: Mapping[int, Reply], questions: Container[int]) -> bool:
    """Take in the replies to these questions and the measurements, and say whether any was news."""
    is_news = False
    for id_, reply in replies.items():
        if id_ in questions or id_ == MEASURED:
            before = draft.get(key := str(id_))
            _take_in(draft, key, reply.model_dump(mode="json"))
            is_news = is_news or (draft[key] is not before and _said(draft[key]) != _said(before))
    return is_news


def merge_drafts(*drafts: Draft) -> Draft:
    """Every reply in the result has a version, as a page needs."""
    merged: Draft = {}
    for draft in drafts:
        for id_, entry in draft.items():
            for reply in reversed(_held(entry)):
                _take_in(merged, id_, reply)
    return merged


def require_latest(draft: Draft, replies: Mapping[int, Reply], message: str = _UNSEEN) -> None:
    """Refuse replies whose page did not show all that has been drafted for their questions."""
    for id_, reply in replies.items():
        if reply.version is not None:
            unseen = [held for held in _held(draft.get(str(id_))) if not _has_seen(vars(reply), held)]
            if any(_words(held) != _words(reply.model_dump(mode="json")) for held in unseen):
                raise StaleError(message)


def say_the_same(draft: Draft, replies: Mapping[int, Reply]) -> bool:
    return bool(replies) and all(
        _said(draft.get(str(id_))) == [_words(reply.model_dump(mode="json"))]
        for id_, reply in replies.items()
    )


def with_rivals(entry: Drafted) -> list[Drafted]:
    """The stored replies themselves, for a caller that changes them in place."""
    return [entry, *entry.get("rivals", ())]


def as_purged(before: Draft, after: Draft) -> Draft:
    """A purge counts as an edit, so that a page which is still open cannot put the old words back."""
    after = deepcopy(after)
    for id_, entry in after.items():
        for reply, held in zip(with_rivals(entry), _held(entry), strict=True):
            if _words(reply) not in map(_words, _held(before[id_])):
                reply["version"] = _edited(held["version"], "purge")
    return after


def _edited(version: dict[str, int], by: str) -> dict[str, int]:
    return version | {by: version.get(by, 0) + 1}


def _take_in(draft: Draft, id_: str, reply: Drafted) -> None:
    held = _held(draft.get(id_))
    if reply["version"] is None:
        reply = reply | {"version": _edited(_joined(held), "program")}
    if any(_has_seen(each, reply) for each in held):
        return
    reply = reply | {"version": _joined([reply, *(each for each in held if _words(each) == _words(reply))])}
    rivals = [each for each in held if not _has_seen(reply, each)]
    draft[id_] = (reply | {"rivals": rivals}) if rivals else reply


def _held(entry: Drafted | None) -> list[Drafted]:
    if entry is None:
        return []
    if "version" in entry and "rivals" not in entry and "at" not in entry:
        return [entry]
    reply = {name: value for name, value in entry.items() if name not in ("rivals", "at")}
    # A draft that was stored before replies had versions has the time of its entry.
    return [{"version": {"at": entry.get("at", 0)}} | reply, *entry.get("rivals", ())]


def _has_seen(reply: Drafted, other: Drafted) -> bool:
    return all(reply["version"].get(page, 0) >= count for page, count in other["version"].items())


def _joined(replies: Iterable[Drafted]) -> dict[str, int]:
    return dict(sorted(entry for reply in replies for entry in reply["version"].items()))


def _words(reply: Drafted) -> Drafted:
    return {name: reply.get(name, blank) for name, blank in _BLANK.items()}


def _said(entry: Drafted | None) -> list[Drafted]:
    return [_words(reply) for reply in _held(entry)]
