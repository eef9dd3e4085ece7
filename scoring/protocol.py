"""A project's settings for reading. Each change makes a new version."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from scoring.gold import Rule
from scoring.measurement_rules import MeasurementRule
from scoring.workups import DEFAULT_BUDGET

Depth = Literal["final", "standard", "full"]
AutomaticJudge = Literal["llm", "imported:llm", "rules", "imported:rule"]
CaseKind = Literal[
    "first_impression",
    "usable",
    "diagnosis",
    "supported",
    "laterality",
    "region",
    "substructure",
    "other_sites",
    "evidence_need",
    "alternatives",
    "reveal_order",
    "difficulty",
    "rarity",
]
DEPTHS: tuple[Depth, ...] = get_args(Depth)
AUTOMATIC_JUDGES: tuple[AutomaticJudge, ...] = get_args(AutomaticJudge)
CASE_KINDS: tuple[CaseKind, ...] = get_args(CaseKind)


class ProtocolSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    readers: int = Field(default=2, ge=1, le=9)
    consensus: Literal["unanimous", "majority"] = "unanimous"
    case_kinds: tuple[CaseKind, ...] = tuple(k for k in CASE_KINDS if k not in ("difficulty", "rarity"))
    accept_reference: bool = False
    depth: Depth = "standard"
    budget: int = Field(default=DEFAULT_BUDGET, ge=1, le=100)
    fallback_judge: AutomaticJudge | None = None
    repeat_share: float = Field(default=0, ge=0, le=1)
    repeat_after_days: int = Field(default=14, ge=0, le=365)
    readers_may_rule: bool = False
    authors_may_read: bool = False
    adjudicators_answer_first: bool = False
    training_first: bool = False
    instructions: str = Field(default="", max_length=20_000)
    # Left out when there are none, so that a workup's release has the fields that it always had.
    measurement_rules: tuple[MeasurementRule, ...] = Field(
        default=(), max_length=100, exclude_if=lambda rules: not rules
    )

    def rule(self, version: int) -> Rule:
        return Rule(version, self.readers, self.consensus)

    def asks(self, kind: str) -> bool:
        """Whether readers are asked this kind of case question. Only a workup's can be turned off."""
        return (kind in self.case_kinds or kind not in CASE_KINDS) and not self.accept_reference

    def relaxations(self) -> list[str]:
        """The departures from independent reading, which a release must state."""
        notes = {
            "One reader's answer settles a question.": self.readers == 1,
            "A reader may rule on a question that they answered.": self.readers_may_rule,
            "An author may read a case that they wrote.": self.authors_may_read,
        }
        return [note for note, applies in notes.items() if applies]
