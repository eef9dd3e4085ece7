"""Reading a stored case, whatever its kind."""

from collections.abc import Mapping
from typing import Any

from cases.benchmarks.explained import ExplainedCase
from cases.benchmarks.staged import StagedCase, ToolCase
from cases.records import CaseRecord

CASE_RECORDS: dict[str, type[CaseRecord]] = {
    "workup": CaseRecord,
    "staged": StagedCase,
    "explained": ExplainedCase,
    "tools": ToolCase,
}


def load_case(data: Mapping[str, Any]) -> CaseRecord:
    """Data of an unknown kind, or that is no object at all, fails as a workup."""
    kind = data.get("kind") if isinstance(data, Mapping) else None
    return CASE_RECORDS.get(str(kind), CaseRecord).model_validate(data)
