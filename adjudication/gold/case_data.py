"""All that gold is derived from, for one case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Annotated, Any, Generic, Literal, NamedTuple

from pydantic import Field, create_model
from typing_extensions import TypeVar

from adjudication.gold.placement import InPatient, Placement
from adjudication.trajectories.records import BaseTrajectory, RunSettings, VerdictRecord
from cases.evidence import Evidence
from cases.record_base import Document, Record
from cases.records import BaseCase
from scoring.digests import digest
from scoring.gold import Provenance
from scoring.protocol import Depth, ProtocolSettings
from scoring.terms.synonyms import NO_THESAURUS, Thesaurus

MOST_MARKS = 50
# The flag of an answer without a value, to a follow-up that its reader's own answer ruled out.
NOT_ASKED = "not_asked"
Pixels = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]
AnyCase = TypeVar("AnyCase", bound=BaseCase, default=BaseCase, covariant=True)
Played = TypeVar("Played", bound=BaseTrajectory, default=BaseTrajectory, covariant=True)


# Where a physician says that the lesion is. Marks go with a judgement, and never decide one.
class Mark(Record):
    """A box in the image's own pixels, from its top left corner. A point has no width or height."""

    evidence: str = Field(pattern=r"^[^\x00]{1,100}$")
    # The unit's stack, or one of its pictures.
    image: str = Field(pattern=r"^[0-9a-f]{64}$")
    frame: int = Field(default=0, ge=0, le=1_000_000)
    x: Pixels
    y: Pixels
    width: Pixels = 0
    height: Pixels = 0


class StoredMark(Mark):
    """With what only the image could tell, so that a release needs no stack to be verified."""

    pixels: str
    patient: InPatient | None = None
    # How much wider and taller a key image is than the stack's frame.
    stretch: tuple[float, float] = (1, 1)

    def found_in(self, case: BaseCase) -> tuple[Evidence, str] | None:
        """Its unit, and its image's present hash: an answer outlives a file that is only saved again."""
        for unit in (unit for unit in case.evidence if unit.id == self.evidence):
            images = [each for each in (unit.shown_stack, *unit.images) if each]
            same = [each for each in images if each.sha256 == self.image]
            same += [each for each in images if each.pixels == self.pixels]
            if same:
                return unit, same[0].sha256
        return None


class QuestionKey(NamedTuple):
    kind: str
    subject: str
    basis: str


class AnswerData(NamedTuple):
    """An answer or a ruling, with its author's pseudonym.

    It checks nothing, since a project has very many. What comes from a file goes through ``checked``.
    """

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
    # Only with an answer about a key image.
    placement: Placement | None = None
    # Its reader had never been shown the case's proposal.
    proposal_hidden: bool = False

    @property
    def question(self) -> QuestionKey:
        return QuestionKey(self.kind, self.subject, self.basis)

    @classmethod
    def checked(cls, document: object) -> "AnswerData":
        """Like any record, it raises ValidationError."""
        return cls._make(_ANSWER_FIELDS(vars(ANSWER_RECORD.model_validate(document))))

    def document(self) -> Document:
        found = self._asdict()
        found["source"], found["flags"] = str(self.source), list(self.flags)
        found["marks"] = [mark.model_dump(mode="json") for mark in self.marks] if self.marks else []
        if not self.proposal_hidden:
            del found["proposal_hidden"]
        if placement := found.pop("placement"):
            found["placement"] = placement.model_dump(mode="json")
        return found


def placement_of(entries: Iterable[AnswerData]) -> Placement | None:
    """That of the picture which these are about. It is the same pixels in each, so the latest will do,
    unless it knows less: a project that imported a release has no series to place a new answer in.
    """
    placed = [(entry.id, entry.placement) for entry in entries if entry.placement]
    return max(placed, key=lambda each: (bool(each[1].stack), each[0]))[1] if placed else None


def _answer_record() -> type[Record]:
    fields: dict[str, Any] = {
        name: (annotation, AnswerData._field_defaults.get(name, ...))
        for name, annotation in AnswerData.__annotations__.items()
    }
    return create_model(AnswerData.__name__, __base__=Record, **fields)


# The same fields, for checking a release's files and for its schema.
ANSWER_RECORD = _answer_record()
_ANSWER_FIELDS = itemgetter(*AnswerData._fields)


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
    # The one chosen for its run, if any. `CaseData.depth_of` gives the one in force.
    depth: Depth | None = None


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
    # For the rule judge, so it is loaded only with verdicts. Gold never rests on it.
    thesaurus: Thesaurus = NO_THESAURUS
    # By automatic judge, its grade of each of `impressions_in`. It comes with the trajectories' verdicts.
    impression_grades: Mapping[str, Sequence[int | None]] = field(default_factory=dict)

    @property
    def protocol(self) -> ProtocolSettings:
        return self.protocols[max(self.protocols)]

    def depth_of(self, trajectory: TrajectoryData[Any, Any]) -> Depth:
        return trajectory.depth or self.usual_depth

    @cached_property
    def usual_depth(self) -> Depth:
        return self.record.benchmark.depth_under(self.protocol)
