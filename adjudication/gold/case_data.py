"""All that gold is derived from, for one case."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple

from typing_extensions import TypeVar

from adjudication.gold.marks import StoredMark
from adjudication.trajectories.records import BaseTrajectory, RunSettings, VerdictRecord
from cases.records import BaseCase, Record
from scoring.digests import digest
from scoring.gold import Opinion, Provenance
from scoring.protocol import ProtocolSettings

AnyCase = TypeVar("AnyCase", bound=BaseCase, default=BaseCase, covariant=True)
Played = TypeVar("Played", bound=BaseTrajectory, default=BaseTrajectory, covariant=True)


class QuestionKey(NamedTuple):
    kind: str
    subject: str
    basis: str


class AnswerData(Record):
    """An answer or a ruling, with its author's pseudonym."""

    id: int
    kind: str
    subject: str
    basis: str
    person: str
    value: Any
    source: Provenance
    protocol: int
    purpose: str = "primary"
    independent: bool = True
    # Whether it is the proposal that its reader was shown. None if there was none.
    confirms: bool | None = None
    flags: tuple[str, ...] = ()
    marks: tuple[StoredMark, ...] = ()
    reason: str = ""
    supersedes: int | None = None
    imported_by: str | None = None
    at: str = ""

    @property
    def question(self) -> QuestionKey:
        return QuestionKey(self.kind, self.subject, self.basis)

    def opinion(self) -> Opinion:
        return Opinion(self.id, self.person, self.value, self.source, self.protocol, self.independent)


class Decision(Record):
    """The case stays as it is, its rubrics fit a changed reference, or an adjudicator sends it back."""

    kind: Literal["kept", "reconfirmed", "sent_back"]
    basis: str
    # A hash of the differential and rubrics that were confirmed, and whether that took an edit.
    rubrics: str = ""
    edited: bool = False
    ask_again: bool = False


class Selection(Record):
    """What a run's plan puts to readers of one trajectory: the whole of it, some answers, or nothing."""

    whole: bool = False
    # Each is the digest of a question's kind and subject.
    answers: tuple[str, ...] = ()

    def includes(self, kind: str, subject: str) -> bool:
        return self.whole or (bool(self.answers) and digest(kind, subject) in self.answers)


@dataclass(frozen=True)
class TrajectoryData(Generic[Played, AnyCase]):
    """A trajectory, with the revision of the case that it saw."""

    run: int
    settings: RunSettings
    record: Played
    revision: int
    seen: AnyCase
    verdicts: dict[str, VerdictRecord]
    # None when the whole run is read.
    selection: Selection | None = None
    # Only a case's data that was loaded `with_withdrawn` has such trajectories.
    is_withdrawn: bool = False


@dataclass(frozen=True)
class CaseData(Generic[AnyCase]):
    case_id: str
    revision: int
    record: AnyCase
    # By version, oldest first.
    protocols: dict[int, ProtocolSettings]
    trajectories: tuple[TrajectoryData[Any, AnyCase], ...] = ()
    answers: tuple[AnswerData, ...] = ()
    rulings: tuple[AnswerData, ...] = ()
    decisions: tuple[Decision, ...] = ()

    @property
    def protocol(self) -> ProtocolSettings:
        return self.protocols[max(self.protocols)]
