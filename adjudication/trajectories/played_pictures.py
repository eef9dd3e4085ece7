"""The pictures that only an agent's conversation holds, such as a tool's overlay on a film."""

from collections.abc import Iterator

from django.db.models import QuerySet

from adjudication.benchmarks.tools.records import ToolTrajectory
from adjudication.trajectories.models import Trajectory
from cases.models import Revision
from cases.pictures import images_of
from cases.records import BaseCase, load_case
from cases.text_search.places import mentions
from projects.models import Project
from projects.transactions import pages_of


def conversations(project: Project) -> QuerySet[Trajectory]:
    return Trajectory.objects.filter(run__project=project, kind="tools")


def is_played(project: Project, sha256: str) -> bool:
    mentioning = conversations(project).filter(data__icontains=sha256)
    return any(sha256 in record.pictures for record, _ in _with_pictures(mentioning))


def drawn_from(project: Project, originals: set[str]) -> set[str]:
    """All that may show what these do. Only a call that names other evidence alone is known not to."""
    found: set[str] = set()
    revisions = mentions(Revision.objects.filter(case__project=project, kind="tools"), originals)
    for record, seen in _with_pictures(
        conversations(project).filter(revision__in=[pk for pk, _, _ in revisions])
    ):
        others = {unit.id for unit in seen.evidence if originals.isdisjoint(images_of(unit))}
        found.update(sha256 for message in record.messages for sha256 in message.pictures)
        for call in record.calls:
            found.update(() if call.evidence and others.issuperset(call.evidence) else call.pictures)
    # A conversation repeats its case's own pictures, and may be given another case's.
    for rows in (Revision.objects.filter(case__project=project), project.drafts.all()):
        found = found.difference(*(hashes for _, _, hashes in mentions(rows, found)))
    return found


def _with_pictures(rows: QuerySet[Trajectory]) -> Iterator[tuple[ToolTrajectory, BaseCase]]:
    for page in pages_of(rows, "data", "revision__data", size=200):
        for _, data, seen in page:
            if (record := ToolTrajectory.model_validate(data)).pictures:
                yield record, load_case(seen)
