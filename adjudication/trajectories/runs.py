"""Finding a project's runs and trajectories."""

from collections.abc import Iterable

from django.db.models import Max, QuerySet

from adjudication.trajectories.models import Run, Trajectory, Withdrawal
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import some_of

ON_RECORD = (Run.State.PUBLISHED, Run.State.WITHDRAWN)


def published_runs(project: Project) -> QuerySet[Run]:
    return project.runs.filter(state=Run.State.PUBLISHED).defer("extra")


def withdrawn_runs(project: Project) -> QuerySet[Run]:
    return project.runs.filter(state=Run.State.WITHDRAWN).defer("extra")


def recorded_runs(project: Project) -> QuerySet[Run]:
    """With the withdrawn ones, which blinding and purges must still cover, since they can come back."""
    return project.runs.filter(state__in=ON_RECORD).defer("extra")


def published_trajectories(project: Project) -> QuerySet[Trajectory]:
    return Trajectory.objects.filter(run__project=project, run__state=Run.State.PUBLISHED).defer("extra")


def next_number(project: Project) -> int:
    """Exposures rest on numbers, so none is given twice. Call this inside ``writing``."""
    last: int = recorded_runs(project).aggregate(last=Max("number", default=0))["last"]
    return last + 1


def withdrawal_count(project: Project) -> int:
    """It rises whenever a run is withdrawn or restored."""
    return Withdrawal.objects.filter(run__project=project).count()


def runs_called(runs: Iterable[Run], name_or_number: str) -> list[Run]:
    """Only withdrawn runs can share a name."""
    runs = list(runs)
    named = [run for run in runs if run.name == name_or_number]
    return named or [run for run in runs if str(run.number) == name_or_number]


def find_run(project: Project, name_or_number: str) -> Run:
    runs = list(published_runs(project))
    if found := runs_called(runs, name_or_number):
        return found[0]
    if found := runs_called(withdrawn_runs(project), name_or_number):
        raise InputError(f"Run {found[-1].number} is withdrawn. `withdraw_run --restore` brings it back.")
    known = some_of([f"{run.number} ({run.name})" for run in runs])
    remedy = f"Give a name or a number: {known}." if runs else "Import or play one first."
    raise InputError(f"The project has no run “{name_or_number}”. {remedy}")
