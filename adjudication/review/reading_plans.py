"""Each run's reading plan, and the trajectories that it selects. `results` decides both."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import Max, QuerySet

from adjudication.gold.case_data import Selection
from adjudication.review.models import Draw, ReadingPlan, Selected
from adjudication.trajectories.runs import published_runs
from cases.models import Case
from cases.revisions import published_cases
from projects.models import Project
from projects.prepared import prepared
from scoring.plans import SAMPLING, Plan, drawn_order
from scoring.protocol import Depth


def seed_of(project: Project) -> int | None:
    return Draw.objects.filter(project=project).values_list("seed", flat=True).first()


def current_plans(project: Project) -> dict[int, Plan]:
    """By run number. A run that never had a plan is absent, and is read whole."""
    chosen = project.reading_plans.filter(run_number__in=published_runs(project).values("number"))
    rows = list(chosen.annotate(opened=Max("openings__count", default=0)).order_by("pk"))
    seed = seed_of(project) if rows else None
    plans: dict[int, Plan] = {}
    for row in rows:
        reach = max(row.opened, plans.get(row.run_number, Plan()).reach)
        plans[row.run_number] = Plan.model_validate(
            {"kind": row.kind, "size": row.size, "half_width": row.half_width, "depth": row.depth or None}
            | {"seed": seed if reach or row.kind in SAMPLING else None, "opened": row.opened, "reach": reach}
        )
    return plans


def selections(
    project: Project, cases: QuerySet[Case] | Sequence[int]
) -> Callable[[int, int], tuple[Selection | None, Depth | None]]:
    """What is selected of a trajectory, and its run's own depth, by its case's key and its run's number."""
    rows = _plans(project.pk)
    kinds = {number: kind for number, kind, _ in rows}
    depths = {number: depth or None for number, _, depth in rows}
    limited = {number for number, kind in kinds.items() if kind != "everything"}
    if not limited:
        return lambda case, run: (None, depths.get(run))
    found = {
        (row.case_id, row.run_number): Selection(whole=row.whole, answers=row.answers)
        for row in Selected.objects.filter(case__in=cases, run_number__in=limited)
    }
    nothing = Selection()
    return lambda case, run: (found.get((case, run), nothing) if run in limited else None, depths.get(run))


@prepared
def _plans(project_id: int) -> QuerySet[ReadingPlan, Any]:
    found = ReadingPlan.objects.filter(project=project_id).order_by("pk")
    return found.values_list("run_number", "kind", "depth")


def drawn_places(project: Project) -> dict[int, int]:
    """Each case's place in the drawn order. Empty if nothing has been drawn."""
    seed = seed_of(project)
    if seed is None:
        return {}
    ids = dict(published_cases(project).values_list("key", "pk"))
    return {ids[key]: place for place, key in enumerate(drawn_order(seed, ids))}
