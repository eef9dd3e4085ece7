"""Keeping findings and highlights on their words, when a purge changes the note around them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from django.db import models

from adjudication.benchmarks.explained.questions import FINDING_MATCH, SUPPORT
from adjudication.benchmarks.explained.records import ExplainedCase
from adjudication.gold.case_data import CaseData
from adjudication.gold.questions import Facts
from adjudication.purge.places import CASE_PLACES, Cell
from adjudication.review.answers.reply_versions import with_rivals
from adjudication.review.models import Amendment, Answer, Question, Read, Ruling
from projects.identifier import Identifier
from scoring.text import normalise


class Anchors:
    def __init__(self, identifier: Identifier) -> None:
        self._identifier = identifier
        # By case: each note that changes, under the basis of the highlights that were made on it.
        self._notes: dict[int, dict[str, str]] = defaultdict(dict)
        # A passage that had only part of the identifier gets other words than cleaning would give it.
        self._reworded: dict[str, str] = {}

    def following(self, cells: Iterable[Cell]) -> Iterator[tuple[Cell, Any]]:
        """These cells and those that point into their notes, with their anchors moved. Cleaning follows."""
        found = {(cell.place, cell.pk): (cell, self._own_value(cell)) for cell in cells}
        for case_id, notes in self._notes.items():
            found |= {(cell.place, cell.pk): (cell, value) for cell, value in self._answers(case_id, notes)}
        yield from found.values()

    def value_after(self, case_data: CaseData, kind: str, value: Any) -> Any:
        return self._value(kind, value, case_data.record.history)

    def _own_value(self, cell: Cell) -> Any:
        if cell.place not in CASE_PLACES or cell.value.get("kind") != "explained":
            return cell.value
        case = ExplainedCase.model_validate(cell.value)
        if not self._identifier.is_in(case.history):
            return cell.value
        if cell.case_id:
            self._notes[cell.case_id][SUPPORT.basis(Facts(CaseData("", 0, case, {}), case))] = case.history
        value = case.model_dump(mode="json")
        for explanation in value["explanations"]:
            explanation["findings"] = [self._moved(each, case.history) for each in explanation["findings"]]
        return value

    def _answers(self, case_id: int, notes: dict[str, str]) -> Iterator[tuple[Cell, Any]]:
        # Highlights first, since a match names one by its words.
        for kind in (SUPPORT.name, FINDING_MATCH.name):
            for model in (Answer, Ruling):
                rows = model.objects.filter(question__case=case_id, question__kind=kind)
                for pk, basis, value in rows.values_list("pk", "question__basis", "value"):
                    yield (
                        _cell(model, "value", pk, case_id, value),
                        self._value(kind, value, notes.get(basis, "")),
                    )
        questions = Question.objects.filter(case=case_id).values_list("pk", "kind", "basis")
        asked = {str(pk): (kind, notes.get(basis, "")) for pk, kind, basis in questions}
        for drafts in (Read.objects.filter(case=case_id), Amendment.objects.filter(read__case=case_id)):
            for owner, draft in drafts.values_list("pk", "draft"):
                moved = deepcopy(draft)
                for id_ in moved.keys() & asked.keys():
                    for reply in with_rivals(moved[id_]):
                        reply["value"] = self._value(asked[id_][0], reply.get("value"), asked[id_][1])
                yield _cell(drafts.model, "draft", owner, case_id, draft), moved

    def _value(self, kind: str, value: Any, note: str) -> Any:
        if kind == SUPPORT.name and isinstance(value, list):
            return [self._moved(item, note) for item in value]
        if kind == FINDING_MATCH.name and isinstance(value, str):
            return self._reworded.get(value, value)
        return value

    def _moved(self, item: Any, note: str) -> Any:
        moved = self._identifier.moved_passage(item, note)
        if moved is not item and moved["text"] != self._identifier.removed_from(item["text"]):
            self._reworded[normalise(item["text"])] = normalise(moved["text"])
        return moved


def _cell(model: type[models.Model], name: str, pk: object, case_id: int, value: Any) -> Cell:
    field = next(each for each in model._meta.concrete_fields if each.name == name)
    return Cell(field, pk, case_id, value)
