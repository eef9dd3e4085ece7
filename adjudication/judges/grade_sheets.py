"""Importing the grades of a judge that ran elsewhere.

They are stored as a language model's are: under the question, with the basis that it has on that day. So they
serve every run that gives the answer, now or later, and lapse when the reference changes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from adjudication.gold.case_data import QuestionKey
from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.judges.llm import llm_task_of
from adjudication.judges.models import IMPORTED, LlmCall, LlmGrade, LlmJudge, current_judge, grades_by
from adjudication.judges.panel import usable_name
from adjudication.judges.prompts import remark_on
from adjudication.judges.spec import GRADES, Trial
from adjudication.judges.verdicts import JudgedAnswer, LlmGrades, impression_answers
from adjudication.review.loading import each_case_data
from adjudication.trajectories.records import Remark
from cases.formats.case_ids import CaseIds
from cases.formats.encodings import decoding
from cases.formats.garbled import ungarbled
from cases.formats.json_file import parse_json
from cases.formats.spreadsheet import plain_id, read_table
from cases.revisions import benchmark_of, published_cases
from projects import audit
from projects.models import Member, Project
from projects.purged_text import Renaming, purged_texts
from projects.transactions import snapshot, writing
from scoring.digests import digest
from scoring.errors import InputError
from scoring.wording import count_of, some_of

LARGEST = 50 * 2**20
_ALIASES = {"case": "case_id", "score": "grade"}
# A question's kind and subject.
_Answer = tuple[str, str]


class _Row(NamedTuple):
    place: str
    answer: JudgedAnswer
    remark: Remark


@dataclass
class GradeSheet:
    """What importing it would do."""

    judge: LlmJudge
    replaces: LlmJudge | None
    purges: int
    # By the case's primary key, those that this version does not have yet, each after its basis.
    new: dict[int, list[tuple[str, Remark]]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_in_force(self) -> bool:
        return self.replaces is not None and self.replaces.version == self.judge.version

    def report(self) -> dict[str, Any]:
        names = ("grades", "cases", "matched", "waiting", "lapsed", "ungraded")
        return {
            "judge": self.judge.key,
            "judge_version": self.judge.version,
            "replaces": self.replaces.version if self.replaces and not self.is_in_force else None,
            "changed": bool(self.new) or not self.is_in_force,
            **{name: self.counts[name] for name in names},
            "warnings": self.warnings,
        }


def sheet_reader_of(project: Project) -> Trial:
    return benchmark_of(project).require(
        "Importing grades", lambda of: of.judges.trial if of.judges else None
    )


def check_size(size: int, file_name: str) -> None:
    if size > LARGEST:
        raise InputError(
            f"{file_name} is larger than {LARGEST >> 20} MB. Keep only the columns of the grades."
        )


def import_grades(
    project: Project, data: bytes, file_name: str, judge: str, *, encoding: str = "", by: Member | None = None
) -> dict[str, Any]:
    sheet = plan_grades(project, data, file_name, judge, encoding)
    with writing(project):
        if audit.purge_count(project) != sheet.purges:
            raise InputError("An identifier was purged meanwhile. Import the sheet again.")
        sheet.replaces = current_judge(project, sheet.judge.key)
        if not sheet.is_in_force:
            sheet.judge.save()
            audit.record(project, by, "grades.imported", "Imported an automatic judge's grades")
        calls = LlmCall.objects.bulk_create(
            LlmCall(case_id=pk, input_tokens=0, output_tokens=0, **sheet.judge.of_calls) for pk in sheet.new
        )
        LlmGrade.objects.bulk_create(
            LlmGrade(call=call, basis=basis, **dict(remark))
            for call in calls
            for basis, remark in sheet.new[call.case_id]
        )
    report = sheet.report()
    grades = f"{count_of(report['grades'], 'grade')} of {count_of(report['cases'], 'case')}"
    summary = f"Imported {grades}" if report["changed"] else f"Nothing changed: it has these {grades}"
    return report | {"summary": f"{summary} as {report['judge']}."}


def plan_grades(project: Project, data: bytes, file_name: str, judge: str, encoding: str = "") -> GradeSheet:
    check_size(len(data), file_name)
    with snapshot():
        name, ids = (
            usable_name(project, IMPORTED, judge),
            dict(published_cases(project).values_list("key", "pk")),
        )
        with decoding(encoding) as decodings:
            rows, warnings = _read(project, data, file_name, ids)
        said = {(key, r.remark.kind, r.remark.subject, r.remark.score) for key in rows for r in rows[key]}
        version = f"sheet {digest(sorted(said))[:12]}"
        new = LlmJudge(
            project=project, source=IMPORTED, name=name, model=name, prompt_version=0, variant=version
        )
        sheet = GradeSheet(new, current_judge(project, new.key), audit.purge_count(project))
        stored, before = grades_by(new), grades_by(sheet.replaces) if sheet.replaces else LlmGrades()
        waiting = []
        for pk, case_data in each_case_data(project, list(ids.values())):
            key = case_data.case_id
            waiting += _plan_case(
                sheet, pk, gold_for_scoring(case_data), rows.get(key, []), stored, before, file_name
            )
    sheet.warnings = [*decodings.notes([]), *warnings, *_notes(sheet, waiting)]
    return sheet


def _read(
    project: Project, data: bytes, file_name: str, ids: Mapping[str, int]
) -> tuple[dict[str, list[_Row]], list[str]]:
    """By the case's id. No message quotes an answer or a grade, since a job's report may reach a reader."""
    trial, purged, finder = sheet_reader_of(project), purged_texts(project), CaseIds(ids)
    renamed, rows, blank = Renaming(project, purged, ids), defaultdict(list), []
    table = read_table(
        data,
        name=file_name,
        required=("case_id", "grade"),
        optional=trial.fields,
        aliases=_ALIASES,
    )
    for row in table:
        place, cells = f"{file_name}, {row.place}", row.cells
        if not any(name in row.positions for name in trial.fields):
            raise InputError(
                f"{file_name} has no column named {' or '.join(trial.fields)}. Add or rename one."
            )
        written = cells["case_id"]
        key = finder.find_at(place, renamed(written if written in ids else plain_id(written)))
        if key not in ids:
            problem = f"the project has no case “{key[:80]}”" if key else "case_id is empty"
            raise InputError(f"{place}: {problem}. Check the id, or import the case.")
        if not cells["grade"]:
            blank.append(row.place)
            continue
        grade = _grade(cells["grade"], place)
        given = {
            name: _value(purged.cleaned(ungarbled(cells[name])), place)
            for name in trial.fields
            if cells[name]
        }
        # An empty answer has 0 by definition.
        if given or grade:
            answer = trial.read(given, place)
            rows[key].append(_Row(row.place, answer, remark_on(answer, grade, False, "")))
    if not rows:
        raise InputError(f"{file_name} has no grade. Give a row for each answer, under the header.")
    left_out = [f"Left out, since the grade is empty: {some_of(blank)}."] * bool(blank)
    return rows, [*finder.warnings(file_name), *left_out, *purged.warnings]


def _grade(cell: str, place: str) -> int:
    with suppress(ValueError):
        if (grade := float(plain_id(cell))) in GRADES:
            return int(grade)
    raise InputError(f"{place}: the grade is not 0, 1, 2 or 3. Leave it empty if there is none.")


def _value(cell: str, place: str) -> object:
    """A program writes an answer of several parts as a JSON object."""
    return parse_json(cell, name=place) if re.match(r"""\{\s*["']""", cell) else cell


def _plan_case(
    sheet: GradeSheet,
    pk: int,
    case: CaseGold,
    rows: list[_Row],
    stored: LlmGrades,
    before: LlmGrades,
    file_name: str,
) -> list[str]:
    """Returns the rows whose answer no run has given."""
    task = llm_task_of(sheet.judge.project)
    given = {
        (answer.kind.name, answer.subject)
        for trajectory in case.data.trajectories
        for answer in task.answers(trajectory, case, {})
    } | {(answer.kind.name, answer.subject) for answer in impression_answers(case)}
    distinct = _distinct(rows, given, file_name)
    had, earlier = (_by_answer(each.by_case.get(case.data.case_id, {})) for each in (stored, before))
    regraded = {
        answer[0]
        for answer, row in distinct.items()
        if answer in earlier and earlier[answer][1] != row.remark.score
    }
    waiting, in_force = [], set()
    for (kind, subject), row in distinct.items():
        # A row that is only carried over was not graded against a reference that has changed since.
        known = had.get((kind, subject)) or (None if kind in regraded else earlier.get((kind, subject)))
        basis = known[0] if known else case.bases[kind]
        if (kind, subject) not in had:
            sheet.new.setdefault(pk, []).append((basis, row.remark))
        defined = row.answer.kind.by_definition(case.reference, subject)
        sheet.counts["overruled"] += defined not in (None, row.remark.score)
        if basis != case.bases[kind]:
            sheet.counts["lapsed"] += 1
        elif (kind, subject) in given or defined is not None:
            in_force.add((kind, subject))
        else:
            waiting.append(row.place)
    sheet.counts.update(
        grades=len(distinct),
        cases=1 if rows else 0,
        matched=len(in_force),
        waiting=len(waiting),
        ungraded=len(given - in_force),
    )
    return waiting


def _by_answer(said: Mapping[QuestionKey, Remark]) -> dict[_Answer, tuple[str, int]]:
    return {(key.kind, key.subject): (key.basis, remark.score) for key, remark in said.items()}


def _distinct(rows: list[_Row], given: set[_Answer], file_name: str) -> dict[_Answer, _Row]:
    found: dict[_Answer, _Row] = {}
    for row in _as_given(rows, given):
        first = found.setdefault((row.remark.kind, row.remark.subject), row)
        if first.remark.score != row.remark.score:
            raise InputError(
                f"{file_name}, {row.place}: {first.place} gives the same answer another grade. "
                "One judge has one grade for an answer, whichever run gave it. Keep one of them."
            )
    return found


def _as_given(rows: list[_Row], given: set[_Answer]) -> Iterator[_Row]:
    """An answer of several parts may be written with commas or spaces, if only one run's has those words."""
    by_words = defaultdict(list)
    for kind, subject in given:
        by_words[kind, *re.findall(r"\w+", subject)].append(subject)
    for row in rows:
        alike = by_words[row.remark.kind, *re.findall(r"\w+", row.remark.subject)]
        is_one_text = len(row.answer.parts) > 1 and sum(map(bool, row.answer.parts)) == 1
        if is_one_text and len(alike) == 1:
            yield row._replace(remark=row.remark.model_copy(update={"subject": alike[0]}))
        else:
            yield row


def _notes(sheet: GradeSheet, waiting: list[str]) -> Iterator[str]:
    if waiting:
        yield (
            f"No run has given the answer of {count_of(len(waiting), 'grade')} yet: {some_of(waiting)}. "
            "Such a grade counts once a run gives that answer, in those words."
        )
    if lapsed := sheet.counts["lapsed"]:
        yield (
            f"Imported before the reference changed, and still lapsed: {count_of(lapsed, 'grade')}. "
            "If the judge has graded against the new reference, import the sheet under a new name."
        )
    if overruled := sheet.counts["overruled"]:
        yield (
            f"Overruled: {count_of(overruled, 'grade')}. Under every judge, the reference's own words get 3, "
            "and an empty answer 0."
        )
    if sheet.replaces and not sheet.is_in_force:
        yield "This sheet takes the place of that judge's earlier one as a whole. That one stays on record."
