"""Which form edits which kind of case."""

from typing import Any

from adjudication.benchmarks.explained.forms import ExplainedForm
from adjudication.benchmarks.multiple_choice.forms import StagedForm, ToolForm
from adjudication.benchmarks.workup.forms import WorkupForm
from adjudication.curation.editor.case_form import CaseForm
from cases.records import BaseCase

_FORMS: dict[str, type[CaseForm[Any]]] = {
    "workup": WorkupForm,
    "staged": StagedForm,
    "explained": ExplainedForm,
    "tools": ToolForm,
}


def form_for(data: Any, key: str, record: BaseCase) -> CaseForm[Any]:
    return _FORMS[record.kind](data, key, record)
