"""The pictures that tools returned, which share the project's store with those of its cases."""

from collections.abc import Collection, Iterator

from adjudication.trajectories.models import Trajectory
from adjudication.trajectories.runs import published_trajectories
from cases.text_search.places import mentions
from projects.models import Project


def is_in_a_trajectory(project: Project, sha256: str) -> bool:
    mentioning = Trajectory.objects.filter(run__project=project, kind="tools", data__icontains=sha256)
    return any(sha256 in each.record.pictures for each in mentioning)


def in_trajectories(project: Project, hashes: Collection[str]) -> Iterator[tuple[int, str]]:
    """Each of these pictures that a trajectory of tool use has, after the id of its case."""
    for _, case_id, found in mentions(published_trajectories(project).filter(kind="tools"), hashes):
        yield from ((case_id or 0, sha256) for sha256 in found)
