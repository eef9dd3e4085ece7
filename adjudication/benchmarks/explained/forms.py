"""The editor of an explained differential."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from django import forms

from adjudication.benchmarks.explained.records import ExplainedCase, Explanation, Finding
from adjudication.curation.forms import CaseForm, EvidenceForm, Line, PartialForm, Prose, one_line
from cases.evidence import Evidence
from scoring.errors import InputError
from scoring.highlights import anchor
from scoring.text import normalise
from scoring.wording import count_of

# The editor sends every diagnosis's fields in one form.
MAX_DIAGNOSES = 50


class ExplanationForm(PartialForm):
    diagnosis = Line("Diagnosis")
    findings = Prose("Findings that support it, one a line", 3, placeholder="In the note's own words")

    def __init__(self, data: Any, number: int, case: ExplainedCase) -> None:
        self.name, self.number, self.case = f"Diagnosis {number}", number, case
        self.explanation = case.explanations[number - 1]
        lines = (one_line(case.wording(finding)) for finding in self.explanation.findings)
        initial = {"diagnosis": self.explanation.diagnosis, "findings": "\n".join(lines)}
        super().__init__(data, initial, prefix=f"d{number}")

    def edited(self, units: Mapping[str, str]) -> Explanation:
        """``units`` has the ids of the evidence by its normalised keys."""
        changes = self.changes()
        if "findings" in changes:
            lines = filter(None, map(str.strip, changes["findings"].split("\n")))
            unused = [finding for finding in self.explanation.findings if not finding.evidence]
            changes["findings"] = tuple(self._finding(line, units, unused) for line in lines)
        return self.explanation.model_copy(update=changes)

    def _finding(self, line: str, units: Mapping[str, str], unused: list[Finding]) -> Finding:
        if normalise(line) in units:
            return Finding(evidence=units[normalise(line)])
        # A line that stays keeps its place in the note, which may not be the first with those words.
        if same := next((each for each in unused if one_line(each.text) == one_line(line)), None):
            unused.remove(same)
            return same
        return Finding(text=line, start=anchor(line, self.case.history))

    @property
    def note(self) -> str:
        findings = self.explanation.findings
        loose = [f"“{each.text}”" for each in findings if not each.evidence and each.start is None]
        units = [self.case.wording(each) for each in findings if each.evidence]
        anchored = len(findings) - len(loose) - len(units)
        given = Counter(normalise(self.case.wording(each)) for each in findings)
        repeated = [f"“{wording}”" for wording, times in given.items() if times > 1]
        sentences = (
            anchored and f"{count_of(anchored, 'finding is', 'findings are')} in the note.",
            units and f"Points at {', '.join(units)}.",
            loose and f"Not word for word: {', '.join(loose)}.",
            repeated and f"Listed more than once, and scored each time: {', '.join(repeated)}.",
        )
        return " ".join(str(sentence) for sentence in sentences if sentence)


class CitedUnitForm(EvidenceForm):
    # Findings on the page still name it by this key after it has been given another.
    drawn_as = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, unit: Evidence) -> None:
        super().__init__(data, unit)
        self.initial["drawn_as"] = unit.key


class ExplainedForm(CaseForm[ExplainedCase]):
    template = "explained/_editor.html"
    destructive_actions = ("remove-diagnosis",)
    proposals = "The findings"

    history = Prose("Note", 7, placeholder="What the model is given. Leave the diagnoses out.")

    def __init__(self, data: Any, key: str, record: ExplainedCase) -> None:
        super().__init__(data, key, record)
        numbers = range(1, len(record.explanations) + 1)
        self.explanations = [ExplanationForm(data, number, record) for number in numbers]
        self.parts += self.explanations

    def unit_form(self, data: Any, unit: Evidence) -> EvidenceForm:
        return CitedUnitForm(data, unit)

    def with_own_changes(self, record: ExplainedCase) -> ExplainedCase:
        drawn = {form.unit.id: form["drawn_as"].value() or "" for form in self.units}
        units = {normalise(key): unit for keys in (record.keys, drawn) for unit, key in keys.items()}
        return record.model_copy(
            update={"explanations": tuple(form.edited(units) for form in self.explanations)}
        )

    @classmethod
    def acted(cls, record: ExplainedCase, action: str, target: str, number: int) -> ExplainedCase:
        listed = record.explanations
        if action == "add-diagnosis":
            if len(listed) >= MAX_DIAGNOSES:
                raise InputError(f"A case can have {MAX_DIAGNOSES} diagnoses. Remove one first.")
            listed = (*listed, Explanation(diagnosis=""))
        elif action == "remove-diagnosis":
            listed = tuple(each for place, each in enumerate(listed, 1) if str(place) != target)
        return record.model_copy(update={"explanations": listed})
