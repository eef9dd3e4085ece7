"""The pictures that tools returned, which share the project's store with those of its cases."""

from adjudication.trajectories.models import Trajectory
from projects.models import Project


def is_in_a_trajectory(project: Project, sha256: str) -> bool:
    mentioning = Trajectory.objects.filter(run__project=project, kind="tools", data__icontains=sha256)
    return any(sha256 in each.record.pictures for each in mentioning)
