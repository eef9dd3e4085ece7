"""A model's explained differential, round by round."""

from typing import Literal

from pydantic import Field

from cases.records import Record


class Claim(Record):
    diagnosis: str
    findings: tuple[str, ...] = ()


class Round(Record):
    # What this step did, such as "Inference 2" or "Examination 2".
    title: str = ""
    claims: tuple[Claim, ...] = ()
    # What else the step gave or was given, such as the findings recalled or the diagnoses fed back.
    notes: tuple[str, ...] = ()


class ExplainedTrajectory(Record):
    kind: Literal["explained"] = "explained"
    version: Literal[1] = 1
    rounds: tuple[Round, ...] = Field(min_length=1)

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.rounds[-1].claims
