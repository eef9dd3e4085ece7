"""The editor of a question for an agent with tools."""

from typing import Any

from adjudication.benchmarks.multiple_choice.forms import QuestionForm
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.curation.forms import EvidenceForm, Line, Prose
from cases.evidence import Evidence
from scoring.errors import InputError


class ToolForm(QuestionForm):
    template = "tools/_editor.html"

    history = Prose("History, if the question does not have it", 2)
    diagnosis = Line("Open answer, if there are no options")
    explanation = Prose("Explanation (never shown to a model)", 3)

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        form = super().unit_form(data, unit)
        form.fields["view"] = Line("View, which the validity gate reads", list="views")
        return form

    @classmethod
    def check_room(cls, record: QuestionCase) -> None:
        if record.stages:
            raise InputError("A case for agents with tools has one question. Start another case.")
