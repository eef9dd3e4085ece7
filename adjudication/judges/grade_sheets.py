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

from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.judges.llm import llm_task_of
from adjudication.judges.models import IMPORTED, LlmCall, LlmGrade, LlmJudge, current_judge
from adjudication.judges.panel import usable_name
from adjudication.judges.prompts import remark_on
from adjudication.judges.spec import GRADES, Trial
from adjudication.judges.verdicts import JudgedAnswer, impression_answers, in_words, is_undivided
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
_ALIASES = {"case": "case_id", "case number": "case_id", "score": "grade"}
# With so many grades, a scale of 0 to 3 would hardly show only 0 and 1.
_TELLING = 10
# A question's kind and subject.
_Answer = tuple[str, str]


class _Row(NamedTuple):
    place: str
    answer: JudgedAnswer
    remark: Remark


@dataclass
class _Earlier:
    """What all versions of the judge have said of one case."""

    # The bases under which it gave a grade, by the answer's kind and words, and that grade.
    bases: dict[tuple[str, str, int], set[str]] = field(default_factory=dict)
    # The answers that this very version has, each with its basis.
    stored: set[tuple[str, str, str]] = field(default_factory=set)


@dataclass
class GradeSheet:
    """What importing it would do."""

    judge: LlmJudge
    replaces: LlmJudge | None
    purges: int
    # Whether the judge is said to have graded against today's reference.
    regraded: bool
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
    project: Project,
    data: bytes,
    file_name: str,
    judge: str,
    *,
    encoding: str = "",
    regraded: bool = False,
    by: Member | None = None,
) -> dict[str, Any]:
    sheet = plan_grades(project, data, file_name, judge, encoding, regraded=regraded)
    with writing(project):
        if audit.purge_count(project) != sheet.purges:
            raise InputError("An identifier was purged meanwhile. Import the sheet again.")
        sheet.replaces = current_judge(project, sheet.judge.key)
        if not sheet.is_in_force:
            sheet.judge.save()
        if sheet.new or not sheet.is_in_force:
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


def plan_grades(
    project: Project, data: bytes, file_name: str, judge: str, encoding: str = "", *, regraded: bool = False
) -> GradeSheet:
    check_size(len(data), file_name)
    with snapshot():
        name, ids = (
            usable_name(project, IMPORTED, judge),
            dict(published_cases(project).values_list("key", "pk")),
        )
        with decoding(encoding) as decodings:
            rows, warnings = _read(project, data, file_name, ids)
        rows = _distinct(rows, file_name)
        said = {(key, r.remark.kind, r.remark.subject, r.remark.score) for key in rows for r in rows[key]}
        version = f"sheet {digest(sorted(said))[:12]}"
        new = LlmJudge(
            project=project, source=IMPORTED, name=name, model=name, prompt_version=0, variant=version
        )
        sheet = GradeSheet(new, current_judge(project, new.key), audit.purge_count(project), regraded)
        earlier, waiting = _earlier(new), []
        for pk, case_data in each_case_data(project, list(ids.values())):
            own = rows.get(case_data.case_id, [])
            waiting += _plan_case(sheet, pk, gold_for_scoring(case_data), own, earlier[pk])
    warnings += _of_the_scale(sheet, [score for *_, score in said], file_name)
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
        optional=[title for titles in trial.titles.values() for title in titles],
        aliases=_ALIASES,
    )
    for row in table:
        place, cells = f"{file_name}, {row.place}", row.cells
        columns = {
            name: next(title for title in titles if title in row.positions)
            for name, titles in trial.titles.items()
            if not row.positions.keys().isdisjoint(titles)
        }
        if not columns:
            raise InputError(
                f"{file_name} has no column named {' or '.join(trial.fields)}. Add or rename one."
            )
        written = cells["case_id"]
        key = finder.find_at(place, renamed(written if written in ids else plain_id(written)))
        if key not in ids:
            problem = f"the project has no case “{key[:80]}”" if key else "case_id is empty"
            raise InputError(f"{place}: {problem}. Check the id, or import the case.")
        if _is_empty(cells["grade"]):
            blank.append(row.place)
            continue
        grade = _grade(cells["grade"], place)
        given = {
            name: _value(purged.cleaned(ungarbled(cells[title])), place)
            for name, title in columns.items()
            if cells[title] and not (len(columns) > 1 and _is_empty(cells[title]))
        }
        # An empty answer has 0 by definition.
        if given or grade:
            answer = trial.read(given, place)
            rows[key].append(_Row(row.place, answer, remark_on(answer, grade, False, "")))
    if not rows:
        raise InputError(f"{file_name} has no grade. Give a row for each answer, under the header.")
    left_out = [f"Left out, since the grade is empty: {some_of(blank)}."] * bool(blank)
    return rows, [*finder.warnings(file_name), *left_out, *purged.warnings]


def _is_empty(cell: str) -> bool:
    """As R, pandas or a database writes it."""
    return cell.casefold() in ("", "na", "n/a", "nan", "null", "<na>")


def _grade(cell: str, place: str) -> int:
    with suppress(ValueError):
        if (grade := float(plain_id(cell))) in GRADES:
            return int(grade)
    raise InputError(f"{place}: the grade is not 0, 1, 2 or 3. Leave it empty if there is none.")


def _value(cell: str, place: str) -> object:
    """A program writes an answer of several parts as a JSON object."""
    return parse_json(cell, name=place) if re.match(r"""\{\s*["']""", cell) else cell


def _earlier(judge: LlmJudge) -> Mapping[int, _Earlier]:
    found: dict[int, _Earlier] = defaultdict(_Earlier)
    grades = LlmGrade.objects.filter(
        call__case__project=judge.project, call__model=judge.model, call__prompt_version=judge.prompt_version
    )
    for pk, version, kind, subject, basis, score in grades.values_list(
        "call__case", "call__variant", "kind", "subject", "basis", "score"
    ):
        found[pk].bases.setdefault((kind, in_words(subject), score), set()).add(basis)
        if version == judge.version:
            found[pk].stored.add((kind, subject, basis))
    return found


def _plan_case(sheet: GradeSheet, pk: int, case: CaseGold, rows: list[_Row], earlier: _Earlier) -> list[str]:
    """Returns the rows whose answer no run has given."""
    task = llm_task_of(sheet.judge.project)
    given = {
        (answer.kind.name, answer.subject)
        for trajectory in case.data.trajectories
        for answer in task.answers(trajectory, case, {})
    } | {(answer.kind.name, answer.subject) for answer in impression_answers(case)}
    alike = defaultdict(set)
    for kind, subject in given:
        alike[kind, in_words(subject)].add((kind, subject))
    waiting, in_force = [], set()
    for row in rows:
        kind, subject = row.remark.kind, row.remark.subject
        # The same grade again may only have been carried over, so it keeps the reference that it had.
        bases = earlier.bases.get((kind, in_words(subject), row.remark.score), set())
        if sheet.regraded or not bases:
            bases = bases | {case.bases[kind]}
        if new := [basis for basis in sorted(bases) if (kind, subject, basis) not in earlier.stored]:
            sheet.new.setdefault(pk, []).extend((basis, row.remark) for basis in new)
        defined = row.answer.kind.by_definition(case.reference, subject)
        sheet.counts["overruled"] += defined not in (None, row.remark.score)
        sheet.counts["right_with_one"] += (defined, row.remark.score) == (GRADES[-1], 1)
        served = alike[kind, in_words(subject)] if is_undivided(subject) else given & {(kind, subject)}
        if case.bases[kind] not in bases:
            sheet.counts["lapsed"] += 1
        elif served or defined is not None:
            sheet.counts["matched"] += 1
            in_force |= served
        else:
            waiting.append(row.place)
    sheet.counts.update(
        grades=len(rows), cases=1 if rows else 0, waiting=len(waiting), ungraded=len(given - in_force)
    )
    return waiting


def _distinct(rows: Mapping[str, list[_Row]], file_name: str) -> dict[str, list[_Row]]:
    """The first row of each answer."""
    found: dict[str, dict[_Answer, _Row]] = defaultdict(dict)
    differing: dict[str, str] = {}
    for key, row in ((case_id, each) for case_id, own in rows.items() for each in own):
        kind, subject = row.remark.kind, row.remark.subject
        first = found[key].setdefault((kind, in_words(subject) if is_undivided(subject) else subject), row)
        if first.remark.score != row.remark.score:
            differing.setdefault(first.place, row.place)
    if differing:
        (first_place, place), *others = differing.items()
        more = f" So do: {some_of([f'{one} with {other}' for one, other in others], 50)}." * bool(others)
        raise InputError(
            f"{file_name}, {place}: {first_place} gives the same answer another grade.{more} One judge has "
            "one grade for an answer, whichever run gave it, and whatever its capitals. Keep one of them."
        )
    return {key: list(each.values()) for key, each in found.items()}


def _of_the_scale(sheet: GradeSheet, grades: list[int], file_name: str) -> list[str]:
    """Many judges say only right or wrong, as 1 or 0. Taken as grades, a right answer would earn a third."""
    if max(grades) != 1:
        return []
    mend = "Grades go from 0 to 3, so where 1 means right, write 3."
    if sheet.counts["right_with_one"]:
        raise InputError(f"{file_name} has only 0 and 1, and gives the reference's own words 1. {mend}")
    return [f"No grade is above 1. {mend}"] * (len(grades) >= _TELLING)


def _notes(sheet: GradeSheet, waiting: list[str]) -> Iterator[str]:
    if waiting:
        yield (
            f"No run has given the answer of {count_of(len(waiting), 'grade')} yet: {some_of(waiting)}. "
            "Such a grade counts once a run gives that answer, in those words."
        )
    if lapsed := sheet.counts["lapsed"]:
        yield (
            f"Imported before the reference changed, and still lapsed: {count_of(lapsed, 'grade')}. "
            "If the judge has run again since, import the sheet as regraded (--regraded)."
        )
    if overruled := sheet.counts["overruled"]:
        yield (
            f"Overruled: {count_of(overruled, 'grade')}. Under every judge, the reference's own words get 3, "
            "and an empty answer 0."
        )
    if sheet.replaces and not sheet.is_in_force:
        yield "This sheet takes the place of that judge's earlier one as a whole. That one stays on record."
