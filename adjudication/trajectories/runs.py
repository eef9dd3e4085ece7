"""Finding the runs and trajectories that have been published."""

from django.db.models import QuerySet

from adjudication.trajectories.models import Run, Trajectory
from projects.models import Project


def published_runs(project: Project) -> QuerySet[Run]:
    return project.runs.filter(state=Run.State.PUBLISHED).defer("extra")


def published_trajectories(project: Project) -> QuerySet[Trajectory]:
    return Trajectory.objects.filter(run__project=project, run__state=Run.State.PUBLISHED).defer("extra")
