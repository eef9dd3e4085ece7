"""Loading cases' data from the database, in a fixed number of queries."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from adjudication.gold.case_data import AnswerData, CaseData, Decision, StoredMark, TrajectoryData
from adjudication.gold.labels import CaseGold, derive
from adjudication.review.linked_accounts import discounts
from adjudication.review.models import Answer, CuratorDecision, Ruling
from adjudication.review.reading_plans import selections
from adjudication.trajectories.models import Run, Trajectory, Verdict
from adjudication.trajectories.records import VerdictRecord
from adjudication.trajectories.runs import ON_RECORD
from cases.models import Case, Revision
from cases.revisions import active_cases
from projects.models import Member, Project, Protocol, pseudonym_of
from projects.prepared import prepared
from projects.progress import Progress, in_batches, silent
from projects.transactions import snapshot
from scoring.gold import Provenance

COMMAND_LINE = "operator"
_CASES_AT_A_TIME = 50
# SQLite limits a query's parameters.
_MOST_NAMED = 500
# Runs are numbered from 1.
_NO_RUN = 0
_SOURCES = {each.value: each for each in Provenance}
_ANSWERS_OWN = ("purpose", "independent", "confirms")
_OF_A_RULING = tuple(AnswerData._field_defaults[name] for name in _ANSWERS_OWN)


def project_gold(project: Project) -> list[CaseGold]:
    return list(each_gold(project))


def each_gold(project: Project) -> Iterator[CaseGold]:
    """Every case that is not retired, as of one moment. Write nothing until the last has been taken."""
    with snapshot():
        for _, case_data in each_case_data(project, list(active_cases(project).values_list("pk", flat=True))):
            yield derive(case_data)


def each_case_data(
    project: Project, case_ids: Sequence[int], stage: str = "", progress: Progress = silent
) -> Iterator[tuple[int, CaseData]]:
    """A few are loaded at a time, so call this inside ``snapshot``."""
    for some in in_batches(case_ids, _CASES_AT_A_TIME, stage, progress):
        yield from load_case_data(project, some).items()


def case_gold(case: Case) -> CaseGold:
    with snapshot():
        return derive(load_case_data(case.project, [case.pk])[case.pk])


def gold_for_room(case: Case, *, with_trajectories: bool) -> CaseGold:
    """Without the automatic judges' verdicts, which no reader may see."""
    only_run = None if with_trajectories else _NO_RUN
    with snapshot():
        return derive(load_case_data(case.project, [case.pk], only_run, with_verdicts=False)[case.pk])


def load_case_data(
    project: Project,
    wanted: QuerySet[Case] | Sequence[int],
    only_run: int | None = None,
    *,
    with_verdicts: bool = True,
    with_withdrawn: bool = False,
    counted_as: Mapping[int, int] | None = None,
) -> dict[int, CaseData]:
    """``counted_as`` is for asking what would be, were other accounts one person than are now."""
    if isinstance(wanted, QuerySet):
        wanted = list(project.cases.filter(pk__in=wanted).values_list("pk", flat=True))
    loaded: dict[int, CaseData] = {}
    states: list[str] = [*ON_RECORD] if with_withdrawn else [Run.State.PUBLISHED]
    for some in in_batches(sorted(set(wanted)), _MOST_NAMED, "", silent):
        loaded |= _load(project, list(some), states, only_run, with_verdicts, counted_as)
    return loaded


def _load(
    project: Project,
    wanted: list[int],
    states: list[str],
    only_run: int | None,
    with_verdicts: bool,
    counted_as: Mapping[int, int] | None,
) -> dict[int, CaseData]:
    cases = _cases(project.pk, wanted)
    protocols = {protocol.version: protocol.settings for protocol in _protocols(project.pk)}
    members = _members(project.pk)
    if counted_as is None:
        counted_as = {pk: same_as for pk, _, same_as in members if same_as}
    names = {pk: pseudonym_of(number) for pk, number, _ in members}
    names |= {pk: names[kept] for pk, kept in counted_as.items()}
    trajectories = (
        {} if only_run == _NO_RUN else _trajectories(project, cases, states, only_run, with_verdicts)
    )
    answered, rulings_given = _entries(_answers(wanted), names), _entries(_rulings(wanted), names)
    if counted_as:
        left_out = discounts(project, wanted, counted_as)
        answered, rulings_given = (
            left_out.counting_answers(answered),
            left_out.counting_rulings(rulings_given),
        )
    answers, rulings = _grouped(answered), _grouped(rulings_given)
    decisions = defaultdict(list)
    for row in _decisions(wanted):
        decisions[row.case_id].append(Decision.model_validate(row, from_attributes=True))
    return {
        case.pk: CaseData(
            case_id=case.key,
            revision=case.revision.number,
            record=case.revision.record,
            protocols=protocols,
            trajectories=tuple(trajectories.get(case.pk, ())),
            answers=tuple(answers[case.pk]),
            rulings=tuple(rulings[case.pk]),
            decisions=tuple(decisions[case.pk]),
        )
        for case in cases
    }


def _trajectories(
    project: Project, cases: list[Case], states: list[str], only_run: int | None, with_verdicts: bool
) -> dict[int, list[TrajectoryData[Any]]]:
    wanted = [case.pk for case in cases]
    runs = {run.pk: run for run in _runs(project.pk, states) if only_run in (None, run.number)}
    rows = _trajectory_rows(wanted, list(runs))
    revisions = {case.revision.pk: case.revision for case in cases}
    revisions |= Revision.objects.in_bulk({row[3] for row in rows} - revisions.keys())
    verdicts: dict[int, dict[str, VerdictRecord]] = defaultdict(dict)
    if with_verdicts:
        for pk, judge, data in _verdicts(wanted, list(runs)):
            verdicts[pk][judge] = VerdictRecord.model_validate_json(data)

    by_case, selected = defaultdict(list), selections(project, wanted)
    for pk, case, run_id, revision, data in rows:
        run, seen = runs[run_id], revisions[revision]
        record = seen.record.benchmark.trajectory_record.model_validate_json(data)
        standing = selected(case, run.number), run.is_withdrawn
        by_case[case].append(
            TrajectoryData(
                run.number, run.settings, record, seen.number, seen.record, verdicts[pk], *standing
            )
        )
    return by_case


def _entries(rows: Iterable[Any], names: dict[int, str]) -> Iterator[tuple[int, AnswerData]]:
    # Few values are distinct. A list is not shared, since it could be changed.
    decoded = cache(json.loads)
    for row in rows:
        case, pk, kind, subject, basis, member, source, protocol, reason, supersedes, sheet, by = row[:12]
        value, flags, marks, at = row[12:16]
        purpose, independent, confirms = row[16:] or _OF_A_RULING
        entry = AnswerData(
            pk,
            kind,
            subject,
            basis,
            names[member],
            value and (json.loads if value[0] in "[{" else decoded)(value),
            _SOURCES[source],
            protocol,
            purpose,
            independent,
            confirms,
            () if flags == "[]" else tuple(json.loads(flags)),
            () if marks == "[]" else tuple(map(StoredMark.model_validate, json.loads(marks))),
            reason,
            supersedes,
            names.get(by, COMMAND_LINE) if sheet else None,
            f"{at[:10]}T{at[11:19]}+00:00",
        )
        yield case, entry


def _grouped(entries: Iterable[tuple[int, AnswerData]]) -> dict[int, list[AnswerData]]:
    by_case = defaultdict(list)
    for case_id, entry in entries:
        by_case[case_id].append(entry)
    return by_case


# The queries. Every read makes them, so their SQL is built once.


@prepared
def _cases(project_id: int, wanted: list[int]) -> QuerySet[Case]:
    published = Case.objects.filter(project=project_id, current__isnull=False)
    return published.filter(pk__in=wanted).select_related("current")


@prepared
def _protocols(project_id: int) -> QuerySet[Protocol]:
    return Protocol.objects.filter(project=project_id)


@prepared
def _members(project_id: int) -> QuerySet[Member, Any]:
    return Member.objects.filter(project=project_id).values_list("pk", "number", "same_as")


@prepared
def _runs(project_id: int, states: list[str]) -> QuerySet[Run]:
    return Run.objects.filter(project=project_id, state__in=states).only("number", "state", "values")


@prepared
def _trajectory_rows(cases: list[int], runs: list[int]) -> QuerySet[Trajectory, Any]:
    found = Trajectory.objects.filter(case__in=cases, run__in=runs).order_by("run__number")
    # As text, which pydantic reads at twice the speed of making dicts first.
    return found.values_list("pk", "case", "run", "revision", Cast("data", TextField()))


@prepared
def _verdicts(cases: list[int], runs: list[int]) -> QuerySet[Verdict, Any]:
    found = Verdict.objects.filter(trajectory__case__in=cases, trajectory__run__in=runs).order_by("pk")
    return found.values_list("trajectory", "judge", Cast("data", TextField()))


@prepared
def _answers(cases: list[int]) -> QuerySet[Any, Any]:
    return _judgements(Answer.objects.filter(question__case__in=cases), *_ANSWERS_OWN)


@prepared
def _rulings(cases: list[int]) -> QuerySet[Any, Any]:
    return _judgements(Ruling.objects.filter(question__case__in=cases))


def _judgements(found: QuerySet[Any], *more: str) -> QuerySet[Any, Any]:
    """The columns that `_entries` takes."""
    return found.order_by("pk").values_list(
        *("question__case", "pk", "question__kind", "question__subject", "question__basis", "member"),
        *("source", "protocol_version", "reason", "supersedes", "imported_in", "imported_in__imported_by"),
        # As text, since decoding these would take longer than all the rest. The database's time is UTC.
        *(Cast(name, TextField()) for name in ("value", "flags", "marks", "created_at")),
        *more,
    )


@prepared
def _decisions(cases: list[int]) -> QuerySet[CuratorDecision]:
    return CuratorDecision.objects.filter(case__in=cases).order_by("pk")
