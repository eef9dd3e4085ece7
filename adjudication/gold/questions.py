"""What it takes to define a kind of question, and the one question that every benchmark asks.

Never change what an existing question rests on: stored answers would no longer find it.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, cast

from typing_extensions import TypeVar

from adjudication.gold.case_data import NOT_ASKED, CaseData, TrajectoryData
from adjudication.trajectories.records import LesionPoint
from cases.evidence import Evidence, Picture
from cases.records import BaseCase
from scoring.digests import digest
from scoring.errors import InputError
from scoring.gold import Gold
from scoring.own_questions import Condition, OwnQuestion
from scoring.protocol import Depth, ProtocolSettings
from scoring.text import normalise
from scoring.values import Choice, Keys, Value, ValueType

Phase = Literal["case", "trajectory"]
AnyCase = TypeVar("AnyCase", bound=BaseCase, default=BaseCase)
# Raising this reopens every question of every project.
BASIS_VERSION = 1
_WITHHELD = re.compile(r"\[Withheld: ([0-9a-f]{32})\]")


def evidence_digest(case: BaseCase) -> str:
    """The evidence as authored: identity, description and pixels. Not keys, captions or proposals."""
    units = sorted(case.evidence, key=lambda unit: unit.id)
    return digest([[unit.id, unit.description(), unit.all_pixels] for unit in units])


def presentation_digest(case: BaseCase) -> str:
    """The history and the evidence: all that a player or a blind reader is shown."""
    if withheld := _WITHHELD.fullmatch(case.history):
        return withheld[1]
    return digest(normalise(case.history), evidence_digest(case))


def picture_subject(unit: Evidence, picture: Picture) -> str:
    return f"{unit.id}:{picture.pixels}"


def picture_of(case: BaseCase, subject: str) -> tuple[Evidence, Picture] | None:
    """The key image that a question is about, with its unit, if the case still has it."""
    pictures = ((unit, picture) for unit in case.evidence for picture in unit.images)
    return next((each for each in pictures if picture_subject(*each) == subject), None)


def normalised_prose(rubric: Mapping[str, str]) -> dict[str, str]:
    return {grade: normalise(text) for grade, text in rubric.items()}


def rubrics_digest(case: BaseCase) -> str:
    differential, *rubrics = case.marking_scheme()
    return digest(sorted(map(normalise, differential)), [normalised_prose(each) for each in rubrics])


def withheld_history(case: BaseCase) -> str:
    """What stands in for the history of an earlier revision, so that questions can be found without it."""
    return f"[Withheld: {presentation_digest(case)}]"


@dataclass
class Facts(Generic[AnyCase]):
    """A case part-way through derivation. ``reference`` takes in gold as each kind settles."""

    data: CaseData[Any]
    reference: AnyCase
    settled: dict[tuple[str, str], Value] = field(default_factory=dict)
    disputed: set[tuple[str, str]] = field(default_factory=set)
    _seen: dict[int, tuple[str, dict[str, str]]] = field(default_factory=dict)

    def as_seen_by(self, trajectory: TrajectoryData[Any]) -> tuple[str, dict[str, str]]:
        """The presentation's digest, and each picture's pixels by its hash. Runs mostly share a revision."""
        if (key := id(trajectory.seen)) not in self._seen:
            pixels = {picture.sha256: picture.pixels for picture in trajectory.seen.all_pictures()}
            self._seen[key] = presentation_digest(trajectory.seen), pixels
        return self._seen[key]

    @property
    def proposal(self) -> AnyCase:
        return cast(AnyCase, self.data.record)

    @cached_property
    def evidence(self) -> str:
        return evidence_digest(self.proposal)

    @cached_property
    def presentation(self) -> str:
        return digest(normalise(self.proposal.history), self.evidence)


class Subject(NamedTuple):
    """What a question is about. ``id`` identifies it for good, and ``name`` is for files and people."""

    id: str = ""
    name: str | None = None
    text: str = ""
    # The least depth at which its trajectory is asked it; None if it is never put to a reader.
    depth: Depth | None = "final"
    trajectory: TrajectoryData[Any] | None = None
    turn: int | None = None
    # The id of the evidence or part that the viewer shows with it, where no turn decides that.
    pane: str = ""
    # A line that says what the subject belongs to.
    context: str = ""
    # The room shows its picture, with a ring there.
    point: LesionPoint | None = None
    # The pseudonym of the reader whose first impression it is. It is never shown.
    given_by: str = ""


@dataclass(frozen=True)
class QuestionKind:
    name: str
    phase: Phase
    title: str
    prompt: str
    value_type: ValueType
    rests_on: Callable[[Facts[Any]], object]
    # What it is called in a list of all the kinds, where the room's short title would not be understood.
    long_title: str = ""
    # The template partial that takes the answer, under templates/review/widgets/.
    widget: str = "choice"
    subjects: Callable[[Facts[Any]], Iterable[Subject]] = lambda facts: [Subject()]
    # The least depth of any of its subjects. Where no run is read so deeply, they need not be listed.
    least_depth: Depth = "final"
    # For kinds whose subject is any text: turns a spreadsheet's cell into a subject's id.
    free_subject: Callable[[str], str] | None = None
    proposal: Callable[[Any], Value | None] = lambda case: None
    # Writes a settled value into the reference.
    apply: Callable[[Any, str, Value], BaseCase] = lambda case, subject, value: case
    # A reason to send agreeing answers to the adjudicator all the same.
    objection: Callable[[Facts[Any], str, Gold], str] = lambda facts, subject, gold: ""
    # What the curator's inbox says for as long as this is gold. Empty for most values.
    for_curator: Callable[[Facts[Any], Subject, Gold], str] | None = None
    # A value that needs no physician.
    by_definition: Callable[[Any, str], Value | None] = lambda reference, subject: None
    scale: Callable[[Any], Mapping[str, str]] = lambda reference: {}
    flags: Mapping[str, str] = field(default_factory=dict)
    # One that makes none is a remark, or else is asked blind, before the proposal is shown.
    makes_gold: bool = True
    # For kinds whose proposal, or whose choices, depend on the subject. Choices map values to labels.
    proposals: Callable[[Any, str], Value | None] | None = None
    choices: Callable[[Any, str], Mapping[str, str]] | None = None
    # Checks a clean value against the case, and returns it as it is stored.
    fit: Callable[[Any, Value], Value] = lambda case, value: value
    # Whether every difference of opinion on it could change a score.
    enters_scores: bool = False
    # Whether any metric or automatic judge looks at its gold.
    read_by_metrics: bool = True
    # Keys that stay with a fixed answer, however many choices come before it.
    option_keys: Mapping[str, str] = field(default_factory=dict)
    # Whether a protocol chooses to ask it, under `case_kinds`, and whether one does unless told otherwise.
    optional: bool = False
    asked_by_default: bool = True
    # Trajectories are graded against its gold. Their reads wait for it, and show it.
    graded_against: bool = False
    # Scores rest on its gold, though no grade does.
    scored_against: bool = False
    # Its answers are no scale, so agreement counts whether each confirms the proposal or corrects it.
    confirmed_or_corrected: bool = False
    # Its subjects are evidence, key images or whole trajectories, so a sheet names one by its key or run.
    about: Literal["evidence", "picture", "trajectory", "turn"] | None = None
    # Its subjects are asked together, apart from their trajectories, whose style gives a model away.
    pooled: bool = False
    # The turns after its own show how it was answered automatically, so they wait until it is locked.
    told_by_later_turns: bool = False
    # It is about what a trajectory came to, so the room takes the reader to no particular turn.
    is_of_outcome: bool = False
    # Its subject's text has parts between bars, which the room shows on one line or as a numbered list.
    subject_parts: Literal["line", "list"] | None = None
    # What a reader is told about one subject. An adjudicator is not.
    caution: Callable[[Any, str], str] = lambda case, subject: ""
    # The name of the blind question that put the same choices. The room shows the reader what they chose.
    asked_blind_as: str = ""
    # Its value is the normalised words of a highlighted passage, which a purge must follow.
    quotes_highlight: bool = False
    # Answers about the case decide which of its subjects are asked, so all of them are stored.
    waits_for_case: bool = False
    # A protocol that hides the proposal has it answered before that is shown.
    may_hide_proposal: bool = False
    # It checks a text of the reference, and is among the reference's sources only once asked or answered.
    is_wording: bool = False
    # It must fit the diagnosis or site, so it waits while a curator has the rubrics to reconfirm.
    follows_diagnosis: bool = False
    # For a first impression that a protocol may have graded: by which question, and which words of it.
    graded_as: tuple[str, Callable[[Any], str]] | None = None
    # For one of the lead's own: as the protocol last had it, and whether it has since been taken out.
    own: OwnQuestion | None = None
    is_removed: bool = False

    @property
    def listed_title(self) -> str:
        return self.long_title or self.title

    @property
    def is_remark(self) -> bool:
        return self.own is not None and not self.makes_gold

    @property
    def is_blind(self) -> bool:
        return self.own is None and not self.makes_gold

    @property
    def only_if(self) -> Condition | None:
        return self.own.only_if if self.own else None

    def flags_in_words(self, flags: Iterable[str]) -> list[str]:
        return [self.flags[flag] for flag in flags if flag != NOT_ASKED]

    def without_value(self, flags: Iterable[str]) -> str:
        """What an answer that has none says."""
        return "Not asked" if NOT_ASKED in flags else "Cannot judge"

    @property
    def in_reference(self) -> bool:
        return self.graded_against or self.scored_against

    @property
    def is_drawn(self) -> bool:
        """Its gold comes from readers alone, on any key image, so there is no reference to accept."""
        return self.about == "picture"

    def is_asked_under(self, protocol: ProtocolSettings) -> bool:
        if self.own:
            return not self.is_removed
        if self.phase == "case" and protocol.accept_reference and not self.is_drawn:
            return False
        if not self.optional:
            return True
        return self.asked_by_default if protocol.case_kinds is None else self.name in protocol.case_kinds

    def subjects_in(self, case: BaseCase) -> list[Subject]:
        """Those of a question about the case, which need no answers or trajectories."""
        return list(self.subjects(Facts(CaseData("", 0, case, {0: ProtocolSettings()}), case)))

    def basis(self, facts: Facts) -> str:
        return digest(BASIS_VERSION, self.name, self.rests_on(facts))

    def proposed(self, case: BaseCase, subject: str) -> Value | None:
        return self.proposals(case, subject) if self.proposals else self.proposal(case)

    def described(self, case: BaseCase, subject: str, value: Value, keys: Keys) -> str:
        offered = self.choices(case, subject).get(value) if self.choices else None
        return offered or self.value_type.describe(value, keys)

    def fitted(self, case: BaseCase, subject: str, value: Value) -> Value:
        """A clean value as it is stored. It raises InputError if this subject cannot have it."""
        if not self.choices:
            return self.fit(case, value)
        offered = self.choices(case, subject)
        for spelt in (lambda choice: choice, lambda choice: choice.replace("_", " "), offered.get):
            if found := [each for each in offered if normalise(spelt(each) or "") == normalise(value)]:
                return found[0]
        raise InputError(f"“{value}” is not one of: {'; '.join(offered)}.")


USABLE = QuestionKind(
    name="usable",
    phase="case",
    title="Usable",
    prompt="Is this case usable in a benchmark?",
    value_type=Choice(
        {"yes": "Yes", "no": "No: send it back to the curator"}, {"true": "yes", "false": "no"}
    ),
    widget="usable",
    rests_on=lambda facts: [facts.presentation, rubrics_digest(facts.proposal), *facts.proposal.posed()],
    flags={
        "leak": "The history gives the answer away",
        "images": "Mislabelled or poor images",
        "rubric": "Wrong options, differential or rubric",
        "other": "Something else",
    },
    optional=True,
    # The case's place in the benchmark is at stake.
    enters_scores=True,
)
