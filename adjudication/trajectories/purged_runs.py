"""Recognising the file of a run from which an identifier was purged. The identifier itself is not kept."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from adjudication.trajectories.benchmarks.loading import AnyTrajectory, load_trajectory
from adjudication.trajectories.formats.run_file import RunFile
from adjudication.trajectories.models import Run
from adjudication.trajectories.planning import as_imported
from adjudication.trajectories.runs import recorded_runs
from projects.append_only import REMOVED
from projects.models import Project
from scoring.errors import InputError


def purged_runs(project: Project) -> list[Run]:
    marked = Q(trajectories__data__icontains=REMOVED) | Q(trajectories__extra__icontains=REMOVED)
    return list(recorded_runs(project).filter(pk__in=project.runs.filter(marked).values("pk")))


def refuse_if_purged(file: RunFile, purged: list[Run]) -> None:
    """Importing it again, after a withdrawal or under another name, would bring the identifier back."""
    for run in purged:
        if _fills_gaps(file, run):
            raise InputError(
                f"The file is that of run {run.number}, and holds an identifier that was purged from it. "
                f"Replace the identifier with {REMOVED} in the file, and import it again."
            )


def _fills_gaps(file: RunFile, run: Run) -> bool:
    """Whether they have the same words in every case that they share, but for what was removed."""
    fills = False
    for key, data, extra in run.trajectories.values_list("case__key", "data", "extra").iterator():
        if not (read := file.trajectories.get(key)):
            continue
        stored, given = _values(load_trajectory(data), extra), _values(read.record, read.extra)
        if len(stored) != len(given):
            return False
        # Numbers are passed over, since a purge moves the places of highlights.
        for kept, new in zip(stored, given, strict=True):
            if isinstance(kept, str) and kept != new:
                if not _fits(kept, str(new)):
                    return False
                fills = True
    return fills


def _values(record: AnyTrajectory, extra: dict[str, Any]) -> list[object]:
    return list(_leaves([as_imported(record).model_dump(mode="json"), extra]))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value


def _fits(kept: str, text: str) -> bool:
    first, *rest = kept.split(REMOVED)
    if not (rest and text.startswith(first) and text.endswith(rest[-1])):
        return False
    text = text[len(first) :]
    for part in filter(None, rest):
        _, found, text = text.partition(part)
        if not found:
            return False
    return True
