"""Choosing a run's reading plan, and keeping what it selects in step with the reading.

It is decided here and stored by `review`, since deciding takes judges and scores. The worker looks for
changes every few seconds, so that a submission never waits for that and no page need be opened.
"""

import logging
import secrets
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import Count, Q

from adjudication.gold.case_data import Selection
from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.gold.standing import Grading
from adjudication.judges.models import LlmGrade
from adjudication.judges.panel import current_grades
from adjudication.judges.stored_verdicts import StoredVerdicts
from adjudication.judges.verdicts import OWN_JUDGES
from adjudication.results.samples import for_sample, size_for
from adjudication.review.loading import load_case_data
from adjudication.review.models import Draw, ReadingPlan, Selected
from adjudication.review.reading_plans import current_plans, seed_of
from adjudication.review.refreshing import refresh_stale, refresh_stale_among
from adjudication.trajectories.runs import published_runs, published_trajectories
from cases.benchmark_types import BenchmarkType
from cases.revisions import active_cases, benchmark_of, mark_changed
from projects import audit
from projects.models import Member, Project
from projects.protocols import current_protocol
from projects.transactions import snapshot, writing
from projects.versions import require_seen, version_of
from projects.workers import has_worker, repeat
from scoring.digests import digest
from scoring.errors import InputError
from scoring.plans import SAMPLING, Plan, drawn_order

logger = logging.getLogger(__name__)
Kind = ReadingPlan.Kind
_SMALLEST, _LARGEST = 10, 1_000_000
_NARROWEST, _WIDEST = 0.01, 0.25
_PAUSE_SECONDS = 3
_CHOSEN = {"kind", "size", "half_width", "depth"}


def plan_kinds(benchmark: BenchmarkType, project: Project) -> list[ReadingPlan.Kind]:
    """Those that it can have. There are none unless physicians are asked about its trajectories."""
    if not any(kind.phase == "trajectory" for kind in benchmark.questions) and not any(
        question.phase == "trajectory" for question in current_protocol(project).settings.questions
    ):
        return []
    needs = {Kind.UNTIL_NARROW: benchmark.metrics.correction, Kind.UNSURE: benchmark.metrics.unsure}
    return [kind for kind in Kind if needs.get(kind, True)]


def plans_offered(project: Project) -> list[ReadingPlan.Kind]:
    return benchmark_of(project).require("A reading plan", lambda each: plan_kinds(each, project))


def choose_plan(
    by: Member,
    number: int,
    *,
    kind: str | None = None,
    size: int | None = None,
    half_width: float | None = None,
    depth: str | None = None,
    seen: str | None = None,
) -> None:
    """Without a kind, or a depth, the run keeps the one that it has. An empty depth is the protocol's."""
    project = by.project
    check_has_run(project, number)
    asked = {} if kind is None else _checked(plans_offered(project), kind, size, half_width)
    _choose(project, by, number, asked, depth, seen)
    # Preparing a whole run's questions takes long, and the worker does it unasked.
    if not has_worker():
        advance(project, number)
    elif kind:
        _select(project, number)


def set_depth(project: Project, number: int, depth: str) -> None:
    """For a command on the server. An empty depth is the protocol's."""
    _choose(project, None, number, {}, depth, None)


def check_has_run(project: Project, number: int) -> None:
    plans_offered(project)
    if not published_runs(project).filter(number=number).exists():
        raise InputError(f"The project has no run {number}. The Runs page lists their numbers.")


def _choose(
    project: Project,
    by: Member | None,
    number: int,
    asked: dict[str, Any],
    depth: str | None,
    seen: str | None,
) -> None:
    if depth is not None:
        asked["depth"] = checked_depth(benchmark_of(project), depth) if depth else None
    with writing(project):
        earlier = current_plans(project).get(number, Plan())
        chosen = earlier.model_copy(update=asked)
        if chosen != earlier:
            now, yours = describe(earlier), describe(chosen)
            stale = f"The plan for run {number} has meanwhile become: {now}. Yours was not saved: {yours}."
            require_seen(seen, plan_version(earlier), stale)
            if chosen.kind in SAMPLING and seed_of(project) is None:
                seed = Draw.objects.create(project=project, seed=secrets.randbits(48)).seed
                audit.record(project, by, "sample.drawn", f"Drew the order of cases, with seed {seed}")
            row = project.reading_plans.create(
                run_number=number, chosen_by=by, **chosen.model_dump(include=_CHOSEN)
            )
            if chosen.opened and plan_version(
                chosen.model_copy(update={"depth": earlier.depth})
            ) == plan_version(earlier):
                # A new depth takes no case from the readers.
                row.openings.create(count=chosen.opened)
            mark_changed(project, _trajectories(project, number).values())
            audit.record(project, by, "plan.chosen", f"Chose to read run {number}: {yours}")


def plan_version(plan: Plan) -> str:
    """Of what a lead chooses. The rest moves as the reading goes on."""
    return version_of(plan.kind, plan.size, plan.half_width, plan.depth)


def describe(plan: Plan) -> str:
    if plan.kind == "sample":
        words = f"a random sample of {plan.size}"
    elif plan.kind == "until_narrow":
        words = f"a random sample, until within ±{plan.half_width:g}"
    else:
        words = Kind(plan.kind).label.lower()
    return f"{words}, at the depth “{plan.depth}”" if plan.depth else words


def checked_depth(benchmark: BenchmarkType, depth: str) -> str:
    if depth not in (offered := benchmark.require("A depth", lambda each: each.depths)):
        raise InputError(f"“{depth}” is not a depth for this project. Choose one of: {', '.join(offered)}.")
    return depth


def plan_rows(project: Project) -> list[dict[str, Any]]:
    """Each run's plan, by number alone. It holds no name or grade, so a blind reader may see it."""
    refresh_stale_among(project)
    plans, cases = current_plans(project), active_cases(project)
    counts = {"count": Count("pk"), "held": Count("pk", filter=~Q(case__standing__grading=Grading.OPEN))}
    whole = published_trajectories(project).filter(case__in=cases).values_list("run__number")
    part = Selected.objects.filter(case__in=cases).values_list("run_number")
    everything, selected = ({row[0]: row[1:] for row in each.annotate(**counts)} for each in (whole, part))
    rows = []
    for number in published_runs(project).values_list("number", flat=True):
        plan = plans.get(number, Plan())
        count, held = (everything if plan.kind == "everything" else selected).get(number, (0, 0))
        rows.append(
            {
                "run": number,
                **plan.model_dump(),
                "depth": plan.depth,
                "trajectories": everything.get(number, (0, 0))[0],
            }
            | {"selected": count, "awaiting_reference": held, "version": plan_version(plan)}
        )
    return rows


def advance(project: Project, number: int) -> None:
    _select(project, number)
    refresh_stale(project)


def _select(project: Project, number: int) -> None:
    """Select what the run's plan now calls for. It is idempotent, and does its thinking outside the lock."""
    with snapshot():
        # A run that has always been read whole has none.
        if not (plan := project.reading_plans.filter(run_number=number).order_by("pk").last()):
            return
        opened, wanted = _decide(project, plan)
    with writing(project):
        is_overtaken = project.reading_plans.filter(run_number=number, pk__gt=plan.pk).exists()
        if is_overtaken or plan.openings.filter(count__gt=opened).exists():
            return
        if opened and not plan.openings.filter(count=opened).exists():
            plan.openings.create(count=opened)
            if plan.kind == Kind.UNTIL_NARROW:
                audit.record(project, None, "sample.opened", f"Opened the first {opened} of run {number}")
        _store(project, number, wanted)


def _checked(offered: Sequence[str], kind: str, size: int | None, half_width: float | None) -> dict[str, Any]:
    if kind not in offered:
        raise InputError(f"“{kind}” is not a plan for this project. Choose one of: {', '.join(offered)}.")
    if kind == Kind.SAMPLE and not (size and _SMALLEST <= size <= _LARGEST):
        raise InputError(f"A sample needs a size from {_SMALLEST} to {_LARGEST:,}, such as 50.")
    if kind == Kind.UNTIL_NARROW and not (half_width and _NARROWEST <= half_width <= _WIDEST):
        raise InputError(f"Give the interval's half-width, from {_NARROWEST} to {_WIDEST}, such as 0.05.")
    return {
        "kind": kind,
        "size": size if kind == Kind.SAMPLE else None,
        "half_width": half_width if kind == Kind.UNTIL_NARROW else None,
    }


def _trajectories(project: Project, number: int) -> dict[str, int]:
    found = published_trajectories(project).filter(run__number=number, case__is_retired=False)
    return dict(found.values_list("case__key", "case"))


def _decide(project: Project, plan: ReadingPlan) -> tuple[int, dict[int, Selection]]:
    """How much of the drawn order is open, and what is selected of each case."""
    metric_set = benchmark_of(project).metrics
    if plan.kind == Kind.UNSURE and metric_set.unsure:
        return 0, {
            pk: Selection(answers=tuple(sorted(digest(*answer) for answer in answers)))
            for pk, case in _judged(project, plan.run_number).items()
            if (answers := set(metric_set.unsure(case, case.data.trajectories[0])))
        }
    seed = seed_of(project)
    if seed is None or plan.kind == Kind.EVERYTHING:
        return 0, {}
    opened = plan.size or 0
    if plan.half_width:
        cases = _judged(project, plan.run_number).values()
        played = {
            case.data.case_id: for_sample(metric_set, case, case.data.trajectories[0], "best")
            for case in cases
        }
        # A changed reference can shorten the settled start, but what was opened stays open.
        opened = max(
            [
                size_for(metric_set, played, seed, plan.half_width),
                *plan.openings.values_list("count", flat=True),
            ]
        )
    ids = _trajectories(project, plan.run_number)
    return opened, {ids[key]: Selection(whole=True) for key in drawn_order(seed, ids)[:opened]}


def _judged(project: Project, number: int) -> dict[int, CaseGold]:
    cases_data, llm = load_case_data(project, active_cases(project), number), current_grades(project)
    verdicts = StoredVerdicts(project, cases_data)
    judged = {
        pk: verdicts.judged(pk, gold_for_scoring(case_data), OWN_JUDGES, llm)
        for pk, case_data in cases_data.items()
        if case_data.trajectories
    }
    verdicts.store()
    return judged


def _store(project: Project, number: int, wanted: dict[int, Selection]) -> None:
    rows = Selected.objects.filter(case__project=project, run_number=number)
    stored = {row.case_id: Selection(whole=row.whole, answers=row.answers) for row in rows}
    if changed := [pk for pk in stored.keys() | wanted.keys() if stored.get(pk) != wanted.get(pk)]:
        rows.filter(case__in=changed).delete()
        Selected.objects.bulk_create(
            Selected(case_id=pk, run_number=number, **wanted[pk].model_dump(mode="json"))
            for pk in changed
            if pk in wanted
        )
        mark_changed(project, changed)


def follow_plans(seen: dict[int, object]) -> None:
    """Advance the plans of each project in which something has happened since `seen` noted it."""
    for project in Project.objects.filter(pk__in=ReadingPlan.objects.values("project")):
        # Taken first, so that whatever happens meanwhile is met next time.
        state = (
            project.change_count,
            project.events.order_by("pk").values_list("pk").last(),
            project.llm_judges.count(),
            LlmGrade.objects.filter(call__case__project=project).count(),
        )
        if seen.get(project.pk) == state:
            continue
        try:
            for number, plan in current_plans(project).items():
                if plan.kind != "everything":
                    advance(project, number)
            seen[project.pk] = state
        except Exception:
            logger.exception("Could not advance the reading plans of project %s", project.pk)


def start_following() -> None:
    repeat(partial(follow_plans, {}), every=_PAUSE_SECONDS, name="reading-plans")
