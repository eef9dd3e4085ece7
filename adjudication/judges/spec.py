"""What a kind of benchmark tells the core about its automatic judges. It needs no Django."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.verdicts import AnswerJudge, JudgedAnswer
from adjudication.trajectories.records import Remark, VerdictRecord
from scoring.text import normalise
from scoring.values import Value

GRADES = (0, 1, 2, 3)
# The second is the judge's, where both chose a part of the reference, but not the same one.
MATCH, OTHER_MATCH = "match", "other_match"


@dataclass(frozen=True, kw_only=True)
class LlmTask:
    """What the language-model judge is asked."""

    # Raising it has every answer asked about afresh.
    prompt_version: int
    # What it is asked about a trajectory, given what it has said of that case.
    answers: Callable[
        [TrajectoryData[Any, Any], CaseGold[Any], Mapping[QuestionKey, Remark]], list[JudgedAnswer]
    ]
    # The kinds that it is asked in each pass. The answers of one decide the questions of the next.
    passes: Sequence[Sequence[QuestionKind]]
    # From the reference, answers of one kind, and a function that masks models' names.
    messages: Callable[[Any, Sequence[JudgedAnswer], Callable[[str], str]], list[dict[str, str]]]
    schema: Callable[[Sequence[JudgedAnswer]], dict[str, Any]]
    read_reply: Callable[[str, Sequence[JudgedAnswer]], list[Remark]]
    # What leaves the server, in words.
    sent: str


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How an answer that belongs to no run is read, from a file or a sheet, and graded by the rule judge."""

    version: str
    # The fields in which an entry may give its answer.
    fields: Sequence[str]
    # For each field, the titles that a sheet's column may have. The first that the sheet has is taken.
    titles: Mapping[str, Sequence[str]]
    placeholder: str
    # From an entry's fields, and the place that an error should name.
    read: Callable[[dict[str, Any], str], JudgedAnswer]
    judge_of: Callable[[CaseGold[Any]], Callable[[JudgedAnswer], Remark]]


def fields_by_name(entry: dict[str, Any]) -> dict[str, Any]:
    """Of an entry that is tried. A table saved as JSON has null in the columns that a row does not use."""
    return {normalise(name): value for name, value in entry.items() if value is not None}


class AutomaticAnswer(NamedTuple):
    """What one judge says to a question that physicians may settle too."""

    kind: QuestionKind
    subject: str
    text: str
    # As a physician would give it. None where the judge has not said.
    value: Value | None
    # None for a judge that does not say.
    sure: bool | None = None
    reason: str = ""
    # Whether it counts towards its run's bias.
    is_final: bool = True


@dataclass(frozen=True)
class AuditedQuestion:
    kind: QuestionKind
    # The titles of its fixed answers. Any other is a match with the reference. Empty for a grade of 0 to 3.
    options: Mapping[str, str] = field(default_factory=dict)
    # The fixed answers that are in the model's favour, as every match is.
    credited: Collection[str] = ()

    @property
    def categories(self) -> dict[Value, str]:
        """The rows and columns of its confusion matrix, with their titles."""
        if not self.options:
            return {grade: str(grade) for grade in GRADES}
        matches = {MATCH: "Match", OTHER_MATCH: "Another match"} if self.kind.choices else {}
        return {**matches, **self.options}

    def cell(self, settled: Value, judged: Value) -> tuple[Value, Value]:
        """Their row and column, which are the same only if the answers are."""
        if not self.options:
            return settled, judged
        row, column = (each if each in self.options else MATCH for each in (settled, judged))
        return row, OTHER_MATCH if row == column and settled != judged else column


@dataclass(frozen=True, kw_only=True)
class Audit:
    """What is compared with physicians' answers."""

    questions: Sequence[AuditedQuestion]
    # By the judge's name. It gives nothing for a judge that the trajectory does not have.
    answers: Callable[[CaseGold[Any], TrajectoryData[Any, Any], str], Iterable[AutomaticAnswer]]
    # How to read the bias, and anything else that the page should say.
    reading: str


@dataclass(frozen=True, kw_only=True)
class Judges:
    # Makes the rule judge of one case.
    rules: Callable[[CaseGold[Any]], Callable[[TrajectoryData[Any, Any]], VerdictRecord]] | None = None
    # In its place, one that grades each answer alone. Its remarks are stored.
    rules_by_answer: Callable[[CaseGold[Any]], AnswerJudge] | None = None
    llm: LlmTask | None = None
    trial: Trial | None = None
    audit: Audit | None = None
