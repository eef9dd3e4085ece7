"""Planning the purge of a piece of text."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import cache, reduce
from operator import getitem
from typing import Any

from django.db import models
from pydantic import BaseModel, ValidationError

from adjudication.episodes.models import Play
from adjudication.episodes.rules import PlayedTurn
from adjudication.gold.case_data import CaseData
from adjudication.gold.protocol import checked_settings, settings_model
from adjudication.gold.questions import Facts
from adjudication.purge.files import FileSearch, read_blob, without_identifier
from adjudication.purge.plans import PurgePlan, with_hashes_swapped
from adjudication.purge.text_fields import CASE_PLACES, Cell, cells_of
from adjudication.review.models import Amendment, Answer, Question, Read, Ruling
from adjudication.review.replies import with_rivals
from adjudication.trajectories.records import (
    RunSettings,
    VerdictRecord,
    load_trajectory,
)
from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.purged_cases import keep_names_distinct
from cases.records import case_record_for, load_case
from cases.revisions import benchmark_of
from projects.append_only import REMOVED
from projects.identifier_pattern import Identifier, unused, with_texts_cleaned
from projects.models import Project
from projects.storage import store_blob
from scoring.errors import InputError
from scoring.highlights import Highlights
from scoring.own_questions import OwnQuestion
from scoring.text import UNSTORABLE, normalise
from scoring.values import Choice, OneOffered
from scoring.wording import count_of

_LONGEST = 200
_OWN_WORD = (
    "Workup itself stores that text as a fixed word or an id, so removing it would break records. "
    "Give it with the word beside it, as in a full name."
)


def checked_identifier(text: str) -> Identifier:
    if len(text) > _LONGEST or UNSTORABLE.search(text):
        raise InputError(f"Give one name or number, of at most {_LONGEST} characters.")
    return Identifier(text)


def identifier_from(text: str, benchmark: BenchmarkType, own: Iterable[OwnQuestion] = ()) -> Identifier:
    identifier = checked_identifier(text)
    words = [REMOVED, "turn", "trajectory", *(f"u{unit}" for unit in range(1000))]
    words += [*benchmark.imported_settings, *(benchmark.player.settings if benchmark.player else ())]
    # Of every kind, since a project may have no case yet.
    words += [word for each in benchmark_types() for word in _words_of_records(each)]
    for kind in benchmark.questions:
        words += [
            *kind.flags,
            *(kind.value_type.labels if isinstance(kind.value_type, Choice | OneOffered) else ()),
        ]
    # Answers are found by these, in every case.
    words += [word for question in own for word in (question.name, question.unit, *question.options)]
    if any(map(identifier.is_in, words)):
        raise InputError(_OWN_WORD)
    return identifier


@cache
def _words_of_records(benchmark: BenchmarkType) -> list[str]:
    """Even those that no record has yet, since the text is removed from later records too."""

    def fixed(schema: Any) -> Iterator[Any]:
        if isinstance(schema, dict):
            yield from (*schema.get("enum", ()), schema.get("const"))
        if isinstance(schema, dict | list):
            for each in schema.values() if isinstance(schema, dict) else schema:
                yield from fixed(each)

    records: list[type[BaseModel]] = [
        settings_model(benchmark),
        PlayedTurn,
        benchmark.trajectory_record,
        benchmark.case_record,
    ]
    found = fixed([record.model_json_schema() for record in records])
    return [*Play.Player.values, *{word for word in found if isinstance(word, str)}]


def plan_text(project: Project, identifier: Identifier, search: FileSearch) -> PurgePlan:
    files, renamed = search.files_hit(), _new_names(project, identifier)
    copies = {old: without_identifier(read_blob(old), identifier) for old in files.pictures}
    swaps = {old: hashlib.sha256(data).hexdigest() for old, data in copies.items()}

    def cleaned(text: str) -> str:
        return renamed.get(text) or identifier.removed_from(text)

    cells, values, partly = [], {}, set()
    hit = cells_of(project, lambda text: identifier.may_be_in(text) or any(h in text for h in swaps))
    benchmark = benchmark_of(project)
    anchors, loaders = _Anchors(identifier, benchmark), _loaders(benchmark)
    for cell, anchored in anchors.following(hit):
        value = _cleaned(
            cell, with_hashes_swapped(anchored, swaps), identifier, cleaned, loaders.get(cell.place)
        )
        if value != cell.value:
            cells.append(cell)
            values[cell.place, cell.pk] = value
        if with_texts_cleaned(value, lambda text: "" if identifier.is_within(text) else text) != value:
            partly.add((cell.field.model, cell.pk))

    def rewritten(cell: Cell) -> Any:
        while copies:
            old, data = copies.popitem()
            media_type = project.images.get(sha256=old).media_type
            project.images.get_or_create(sha256=store_blob(data), defaults={"media_type": media_type})
            project.blackouts.filter(original=old).update(original=swaps[old])
            project.blackouts.filter(replacement=old).update(replacement=swaps[old])
        return values[cell.place, cell.pk]

    hashes = files.pictures | files.strays
    warnings = _what_stays(project, identifier)
    if partly:
        warnings.append(
            f"In {count_of(len(partly), 'record')} the text is part of a longer word or number, and stays. "
            "If that too is the identifier, purge it as it is written there."
        )
    releases = search.releases_hit()
    return PurgePlan(
        "a piece of text",
        cells,
        rewritten,
        releases,
        cleaned,
        hashes,
        files.stacks,
        warnings,
        anchors.value_after,
        identifier=identifier,
        renamed=renamed,
    )


def _new_names(project: Project, identifier: Identifier) -> dict[str, str]:
    """Cases and runs must stay distinct, and whatever names one must follow it."""
    names = [*project.cases.values_list("key", flat=True), *project.runs.values_list("name", flat=True)]
    taken, renamed = {name.casefold() for name in names}, {}
    for name in dict.fromkeys(filter(identifier.is_in, names)):
        stem = identifier.removed_from(name)[:190]
        renamed[name] = stem + unused(stem.casefold(), taken).removeprefix(stem.casefold())
        taken.add(renamed[name].casefold())
    return renamed


def _loaders(benchmark: BenchmarkType) -> dict[str, Callable[[Any], BaseModel]]:
    """For the fields that hold a record, which must still load once it is cleaned."""
    return {
        **dict.fromkeys(CASE_PLACES, load_case),
        "projects.Protocol.values": lambda values: checked_settings(values, benchmark),
        "trajectories.Run.values": RunSettings.model_validate,
        "trajectories.Trajectory.data": load_trajectory,
        "trajectories.Verdict.data": VerdictRecord.model_validate,
    }


def _cleaned(
    cell: Cell,
    value: Any,
    identifier: Identifier,
    naming: Callable[[str], str],
    load: Callable[[Any], BaseModel] | None,
) -> Any:
    if isinstance(cell.field, models.CharField):
        return naming(value)[: cell.field.max_length]
    is_keyed_by_case = cell.place in ("trajectories.Run.failures", "trajectories.Run.own_failures")
    value = with_texts_cleaned(
        value, naming if is_keyed_by_case else identifier.removed_from, cell.field.name
    )
    if load:
        try:
            load(value)
        except ValidationError as error:
            _cut_to_fit(value, error)
        if cell.place in CASE_PLACES:
            keep_names_distinct(value)
    return value


def _cut_to_fit(record: Any, error: ValidationError) -> None:
    """What stands in for a short name can take a text past its limit. Any other fault refuses the purge."""
    for fault in error.errors():
        if not (isinstance(fault["input"], str) and (longest := fault.get("ctx", {}).get("max_length"))):
            raise InputError(_OWN_WORD) from None
        *path, last = fault["loc"]
        reduce(getitem, path, record)[last] = fault["input"][:longest]


def _what_stays(project: Project, identifier: Identifier) -> list[str]:
    kept = {
        "the name of a member of the team": project.members.values_list("name", flat=True),
        "the project's address": [project.slug],
        "the version of a release": project.releases.values_list("version", flat=True),
    }
    return [
        f"The text is also in {place}, where it stays."
        for place, texts in kept.items()
        if any(map(identifier.is_in, texts))
    ]


class _Anchors:
    """Keeps findings and highlights on their words, when a purge changes the note around them."""

    def __init__(self, identifier: Identifier, benchmark: BenchmarkType) -> None:
        self._identifier = identifier
        self._highlighting = {k.name: k for k in benchmark.questions if isinstance(k.value_type, Highlights)}
        self._quoting = [kind.name for kind in benchmark.questions if kind.quotes_highlight]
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
        if cell.place not in CASE_PLACES or not self._identifier.is_in(note := cell.value.get("history", "")):
            return cell.value
        if cell.case_id and self._highlighting:
            case = load_case(cell.value)
            facts = Facts(CaseData("", 0, case, {}), case)
            self._notes[cell.case_id] |= {kind.basis(facts): note for kind in self._highlighting.values()}
        return case_record_for(cell.value).with_passages_moved(cell.value, self._moved)

    def _answers(self, case_id: int, notes: dict[str, str]) -> Iterator[tuple[Cell, Any]]:
        # Highlights first, since a match names one by its words.
        for kind in (*self._highlighting, *self._quoting):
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
        if kind in self._highlighting and isinstance(value, list):
            return [self._moved(item, note) for item in value]
        if kind in self._quoting and isinstance(value, str):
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
