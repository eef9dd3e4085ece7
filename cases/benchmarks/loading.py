"""Reading a stored case, whatever its kind."""

from collections.abc import Mapping
from typing import Any

from adjudication.benchmarks.explained.records import ExplainedCase, Explanation
from adjudication.benchmarks.multiple_choice.records import Stage, StagedCase, ToolCase
from cases.records import CaseRecord

CASE_RECORDS: dict[str, type[CaseRecord]] = {
    "workup": CaseRecord,
    "staged": StagedCase,
    "explained": ExplainedCase,
    "tools": ToolCase,
}


# What the editor starts a new case from.
BLANK_CASES: dict[str, CaseRecord] = {
    "workup": CaseRecord(history="", diagnosis=""),
    "staged": StagedCase(history="", stages=(Stage(id="s1", question=""),)),
    "explained": ExplainedCase(history="", explanations=(Explanation(diagnosis=""),)),
    "tools": ToolCase(stages=(Stage(id="s1", question=""),)),
}


def load_case(data: Mapping[str, Any]) -> CaseRecord:
    """Data of an unknown kind, or that is no object at all, fails as a workup."""
    kind = data.get("kind") if isinstance(data, Mapping) else None
    return CASE_RECORDS.get(str(kind), CaseRecord).model_validate(data)
