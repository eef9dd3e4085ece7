"""Loading cases' data from the database, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from adjudication.gold.case_data import CaseData, Decision, TrajectoryData
from adjudication.gold.labels import CaseGold, derive
from adjudication.review.case_rows import CaseRows, TrajectoryRow
from adjudication.review.linked_accounts import discounts
from adjudication.review.models import Answer, CuratorDecision, Ruling
from adjudication.review.reading_plans import selections
from adjudication.trajectories.models import Run, Trajectory, Verdict
from adjudication.trajectories.runs import ON_RECORD
from cases.models import Case, Revision
from cases.revisions import active_cases
from cases.terms.thesaurus import thesaurus_of
from projects.models import Member, Project, Protocol, pseudonym_of
from projects.prepared import prepared
from projects.progress import Progress, in_batches, silent
from projects.transactions import snapshot
from scoring.terms.synonyms import NO_THESAURUS

_CASES_AT_A_TIME = 50
# SQLite limits a query's parameters.
_MOST_NAMED = 500
# Runs are numbered from 1.
_NO_RUN = 0


def project_gold(project: Project) -> list[CaseGold]:
    return list(each_gold(project))


def each_gold(project: Project) -> Iterator[CaseGold]:
    """Every case that is not retired, as of one moment. Write nothing until the last has been taken."""
    with snapshot():
        for _, case_data in each_case_data(project, list(active_cases(project).values_list("pk", flat=True))):
            yield derive(case_data)


def each_case_data(
    project: Project,
    case_ids: Sequence[int],
    stage: str = "",
    progress: Progress = silent,
    *,
    with_verdicts: bool = True,
    with_withdrawn: bool = False,
) -> Iterator[tuple[int, CaseData]]:
    """Call this inside ``snapshot``, and drop each before taking the next.

    A case is thousands of objects, and Python keeps searching all that are alive for cycles.
    """
    for some in in_batches(case_ids, _CASES_AT_A_TIME, stage, progress):
        fetched = fetch_rows(project, some, with_verdicts=with_verdicts, with_withdrawn=with_withdrawn)
        yield from ((pk, rows.case_data()) for pk, rows in fetched.items())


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
    for some in in_batches(sorted(set(wanted)), _MOST_NAMED, "", silent):
        fetched = fetch_rows(
            project,
            some,
            only_run,
            with_verdicts=with_verdicts,
            with_withdrawn=with_withdrawn,
            counted_as=counted_as,
        )
        loaded |= {pk: rows.case_data() for pk, rows in fetched.items()}
    return loaded


def fetch_rows(
    project: Project,
    case_ids: Sequence[int],
    only_run: int | None = None,
    *,
    with_verdicts: bool = True,
    with_withdrawn: bool = False,
    counted_as: Mapping[int, int] | None = None,
) -> dict[int, CaseRows]:
    """Of a few hundred cases at most."""
    wanted = sorted(set(case_ids))
    cases = _cases(project.pk, wanted)
    protocols = {protocol.version: protocol.settings for protocol in _protocols(project.pk)}
    members = _members(project.pk)
    if counted_as is None:
        counted_as = {pk: same_as for pk, _, same_as in members if same_as}
    names = {pk: pseudonym_of(number) for pk, number, _ in members}
    names |= {pk: names[kept] for pk, kept in counted_as.items()}
    states: list[str] = [*ON_RECORD] if with_withdrawn else [Run.State.PUBLISHED]
    played = {} if only_run == _NO_RUN else _trajectories(project, wanted, states, only_run, with_verdicts)
    revisions = {case.revision.pk: case.revision for case in cases}
    seen = {row.revision for rows in played.values() for row in rows}
    revisions |= Revision.objects.in_bulk(seen - revisions.keys())
    answers, rulings = _by_first(_answers(wanted)), _by_first(_rulings(wanted))
    left_out = discounts(project, wanted, counted_as) if counted_as else None
    decisions = load_decisions(wanted)
    thesaurus = thesaurus_of(project) if with_verdicts else NO_THESAURUS
    return {
        case.pk: CaseRows(
            key=case.key,
            current=case.revision.pk,
            revisions={
                pk: (revisions[pk].number, revisions[pk].data)
                for pk in {case.revision.pk, *(row.revision for row in played.get(case.pk, ()))}
            },
            protocols=protocols,
            trajectories=played.get(case.pk, ()),
            answers=answers[case.pk],
            rulings=rulings[case.pk],
            decisions=tuple(decisions[case.pk]),
            names=names,
            left_out=left_out,
            thesaurus=thesaurus,
        )
        for case in cases
    }


def load_decisions(case_ids: list[int]) -> dict[int, list[Decision]]:
    decisions = defaultdict(list)
    for row in _decisions(case_ids):
        decisions[row.case_id].append(Decision.model_validate(row, from_attributes=True))
    return decisions


def load_trajectories(case: Case) -> tuple[TrajectoryData[Any], ...]:
    """Those of the published runs, without verdicts."""
    rows = _trajectories(case.project, [case.pk], [Run.State.PUBLISHED], None, False)[case.pk]
    seen = {case.revision.pk: case.revision}
    seen |= Revision.objects.in_bulk({row.revision for row in rows} - seen.keys())
    return tuple(row.data(seen[row.revision].number, seen[row.revision].record) for row in rows)


def _trajectories(
    project: Project, wanted: list[int], states: list[str], only_run: int | None, with_verdicts: bool
) -> dict[int, list[TrajectoryRow]]:
    runs = {run.pk: run for run in _runs(project.pk, states) if only_run in (None, run.number)}
    rows = _trajectory_rows(wanted, list(runs))
    verdicts = _by_first(_verdicts(wanted, list(runs)) if with_verdicts else ())
    by_case, planned = defaultdict(list), selections(project, wanted)
    for case, pk, run_id, revision, data in rows:
        run, given = runs[run_id], {judge: text for _, judge, text in verdicts[pk]}
        selection, depth = planned(case, run.number)
        standing = selection, run.is_withdrawn, depth
        by_case[case].append(TrajectoryRow(run.number, run.settings, revision, data, given, *standing))
    return by_case


def _by_first(rows: Iterable[Any]) -> dict[int, list[Any]]:
    """By their first column."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[row[0]].append(row)
    return grouped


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
    return found.values_list("case", "pk", "run", "revision", Cast("data", TextField()))


@prepared
def _verdicts(cases: list[int], runs: list[int]) -> QuerySet[Verdict, Any]:
    found = Verdict.objects.filter(trajectory__case__in=cases, trajectory__run__in=runs).order_by("pk")
    return found.values_list("trajectory", "judge", Cast("data", TextField()))


@prepared
def _answers(cases: list[int]) -> QuerySet[Any, Any]:
    return _judgements(
        Answer.objects.filter(question__case__in=cases),
        "purpose",
        *_as_text("independent", "confirms", "proposal_hidden"),
    )


@prepared
def _rulings(cases: list[int]) -> QuerySet[Any, Any]:
    return _judgements(Ruling.objects.filter(question__case__in=cases))


def _judgements(found: QuerySet[Any], *more: str | Cast) -> QuerySet[Any, Any]:
    """The columns that `CaseRows` takes."""
    return found.order_by("pk").values_list(
        *("question__case", "pk", "question__kind", "question__subject", "question__basis", "member"),
        *("source", "protocol_version", "reason", "supersedes", "imported_in", "imported_in__imported_by"),
        # The database's time is UTC.
        *_as_text("value", "flags", "marks", "created_at", "placement"),
        *more,
    )


def _as_text(*names: str) -> list[Cast]:
    """Django's decoding of these columns would take longer than all the rest."""
    return [Cast(name, TextField()) for name in names]


@prepared
def _decisions(cases: list[int]) -> QuerySet[CuratorDecision]:
    return CuratorDecision.objects.filter(case__in=cases).order_by("pk")
