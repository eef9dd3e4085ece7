"""The pictures that only an agent's conversation holds, such as a tool's overlay on a film."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from adjudication.trajectories.models import Run, Trajectory
from adjudication.trajectories.records import BaseTrajectory, load_trajectory
from cases.models import Revision
from cases.records import BaseCase, load_case
from cases.revisions import benchmark_of
from cases.text_search.places import images_of, mentions
from projects.models import Project
from projects.transactions import pages_of


def conversations(project: Project) -> QuerySet[Trajectory]:
    """The trajectories that may hold pictures, which share the project's store with those of its cases."""
    rows = Trajectory.objects.filter(run__project=project)
    return rows if benchmark_of(project).trajectory_record.holds_pictures else rows.none()


def is_played(project: Project, sha256: str) -> bool:
    mentioning = conversations(project).filter(data__icontains=sha256)
    return any(sha256 in record.pictures for record, _ in _with_pictures(mentioning))


def drawn_from(project: Project, originals: set[str]) -> set[str]:
    """All that may show what these do."""
    if not benchmark_of(project).trajectory_record.holds_pictures:
        return set()
    found: set[str] = set()
    revisions = Revision.objects.filter(case__project=project)
    showing = [pk for pk, _, _ in mentions(revisions, originals)]
    for record, seen in _with_pictures(conversations(project).filter(revision__in=showing)):
        others = {unit.id for unit in seen.evidence if originals.isdisjoint(images_of(unit))}
        found.update(record.pictures_apart_from(others))
    # A conversation repeats its case's own pictures, and may be given another case's.
    for rows in (revisions, project.drafts.all()):
        found = found.difference(*(hashes for _, _, hashes in mentions(rows, found)))
    return found


def in_trajectories(project: Project, hashes: Collection[str]) -> Iterator[tuple[int, str]]:
    """Each of these pictures that a published trajectory holds, after the id of its case."""
    published = conversations(project).filter(run__state=Run.State.PUBLISHED)
    for _, case_id, found in mentions(published, hashes):
        yield from ((case_id or 0, sha256) for sha256 in found)


def _with_pictures(rows: QuerySet[Trajectory]) -> Iterator[tuple[BaseTrajectory, BaseCase]]:
    for page in pages_of(rows, "data", "revision__data", size=200):
        for _, data, seen in page:
            if (record := load_trajectory(data)).pictures:
                yield record, load_case(seen)
