"""A project's settings for reading. Each change makes a new version."""

from functools import cache
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from scoring.gold import Rule
from scoring.judge_names import NAMED
from scoring.measurement_rules import MeasurementRule
from scoring.own_questions import OwnQuestions
from scoring.values import DEFAULT_OVERLAP

DEFAULT_BUDGET = 6
DEFAULT_THRESHOLD = 2 / 3

Depth = Literal["diagnosis", "final", "standard", "full"]
DEPTHS: tuple[Depth, ...] = get_args(Depth)
# What one request of an agent gets.
RevealRule = Literal["series", "examination"]
REVEAL_RULES: dict[RevealRule, str] = {"series": "one series", "examination": "a whole examination"}


@cache
def up_to(depth: Depth) -> tuple[Depth, ...]:
    """A depth asks all that the shallower ones ask."""
    return DEPTHS[: DEPTHS.index(depth) + 1]


class ProtocolSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    readers: int = Field(default=2, ge=1, le=9)
    consensus: Literal["unanimous", "majority"] = "unanimous"
    # The optional questions that a case read asks. None is the usual ones, which are named when it is stored.
    case_kinds: tuple[str, ...] | None = None
    accept_reference: bool = False
    depth: Depth = "standard"
    budget: int = Field(default=DEFAULT_BUDGET, ge=1, le=100)
    fallback_judge: str | None = Field(default=None, pattern=f"^(?:llm|rules|{NAMED})$")
    repeat_share: float = Field(default=0, ge=0, le=1)
    repeat_after_days: int = Field(default=14, ge=0, le=365)
    readers_may_rule: bool = False
    authors_may_read: bool = False
    adjudicators_answer_first: bool = False
    training_first: bool = False
    instructions: str = Field(default="", max_length=20_000)
    # Left out when there are none, so that only a release that uses them has the field.
    measurement_rules: tuple[MeasurementRule, ...] = Field(
        default=(), max_length=100, exclude_if=lambda rules: not rules
    )
    # Whether readers give the diagnosis and site before they see what is proposed.
    hide_proposal: bool = Field(default=False, exclude_if=lambda hides: not hides)
    # Whether readers box the lesion in every case, and not only on the images that a curator picks.
    ask_lesion: bool = Field(default=False, exclude_if=lambda asks: not asks)
    # Whether readers' first impressions are graded among the models' answers.
    grade_impressions: bool = Field(default=False, exclude_if=lambda grades: not grades)
    # The intersection over union from which two readers' boxes agree.
    lesion_overlap: float = Field(
        default=DEFAULT_OVERLAP, gt=0, le=1, exclude_if=lambda overlap: overlap == DEFAULT_OVERLAP
    )
    # For runs that start from now on. A run keeps the rule that it started with.
    reveal: RevealRule = Field(default="series", exclude_if=lambda rule: rule == "series")
    # The lead's own.
    questions: OwnQuestions = Field(default=(), exclude_if=lambda questions: not questions)

    def rule(self, version: int) -> Rule:
        return Rule(version, self.readers, self.consensus, self.lesion_overlap)

    def relaxations(self) -> list[str]:
        """The departures from independent reading, which a release must state."""
        notes = {
            "One reader's answer settles a question.": self.readers == 1,
            "A reader may rule on a question that they answered.": self.readers_may_rule,
            "An author may read a case that they wrote.": self.authors_may_read,
        }
        return [note for note, applies in notes.items() if applies]
