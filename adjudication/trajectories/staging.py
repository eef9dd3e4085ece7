"""Storing planned runs in short transactions, unseen until one update publishes them all."""

from adjudication.trajectories.models import Run, Trajectory, Verdict
from adjudication.trajectories.planning import Plan
from adjudication.trajectories.runs import published_runs
from cases.models import Case
from cases.revisions import mark_changed
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, in_batches
from projects.transactions import writing
from scoring.errors import InputError

_OVERTAKEN = "Another import of runs started during this one, so this one was undone. Import again."


def store_runs(
    project: Project,
    plans: list[Plan],
    cases: dict[str, Case],
    known: list[Run],
    by: Member | None,
    progress: Progress,
) -> None:
    """``known`` is the runs that the plans were made against. If they have changed, nothing is stored."""
    with writing(project):
        project.runs.filter(state=Run.State.STAGED).delete()
        staged = [_stage_run(project, plan, by) for plan in plans]
    for run, plan in zip(staged, plans, strict=True):
        _stage_trajectories(run, plan.taken_out(), cases, progress)
    _publish(project, staged, known, by)


def _stage_run(project: Project, plan: Plan, by: Member | None) -> Run:
    last = max(project.runs.values_list("number", flat=True), default=0)
    return project.runs.create(
        number=plan.replaces.number if plan.replaces else last + 1,
        name=plan.name,
        values=plan.file.settings.model_dump(mode="json"),
        failures=plan.file.failures,
        own_failures=[key for key in plan.file.failures if key in plan.file.own_failures],
        extra=plan.file.extra,
        imported_by=by,
    )


def _stage_trajectories(run: Run, plan: Plan, cases: dict[str, Case], progress: Progress) -> None:
    size = 500 if plan.file.settings.is_final_answer else 50
    for some in in_batches(list(plan.file.trajectories.items()), size, f"Storing run {run.number}", progress):
        rows = [
            Trajectory(
                run=run,
                case=cases[key],
                revision=plan.pinned.get(key) or cases[key].revision,
                kind=read.record.kind,
                data=read.record.model_dump(mode="json"),
                extra=read.extra,
            )
            for key, read in some
        ]
        with writing(run.project):
            if not Run.objects.filter(pk=run.pk).exists():
                raise InputError(_OVERTAKEN)
            stored = Trajectory.objects.bulk_create(rows)
            Verdict.objects.bulk_create(
                Verdict(trajectory=trajectory, judge=judge, data=verdict.model_dump(mode="json"))
                for trajectory, (_, read) in zip(stored, some, strict=True)
                for judge, verdict in read.verdicts.items()
            )


def _publish(project: Project, staged: list[Run], known: list[Run], by: Member | None) -> None:
    with writing(project):
        mine = Run.objects.filter(pk__in=[run.pk for run in staged])
        if overtaken := mine.count() != len(staged) or list(published_runs(project)) != known:
            mine.delete()
        else:
            published_runs(project).filter(name__in=[run.name for run in staged]).update(
                state=Run.State.SUPERSEDED
            )
            mine.update(state=Run.State.PUBLISHED)
            mark_changed(project, set(Trajectory.objects.filter(run__in=mine).values_list("case", flat=True)))
            for run in staged:
                audit.record(project, by, "run.imported", f"Imported run {run.number}")
    if overtaken:
        raise InputError(_OVERTAKEN)
