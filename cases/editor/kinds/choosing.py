"""Which form edits which kind of case."""

from typing import Any

from cases.editor.case_form import CaseForm
from cases.editor.kinds.explained import ExplainedForm
from cases.editor.kinds.questions import StagedForm, ToolForm
from cases.editor.kinds.workup import WorkupForm
from cases.records import CaseRecord

_FORMS: dict[str, type[CaseForm[Any]]] = {
    "workup": WorkupForm,
    "staged": StagedForm,
    "explained": ExplainedForm,
    "tools": ToolForm,
}


def form_for(data: Any, key: str, record: CaseRecord) -> CaseForm[Any]:
    return _FORMS[record.kind](data, key, record)
