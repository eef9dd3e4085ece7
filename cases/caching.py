"""Stored results for each case, stamped with what they rest on. Losing one loses nothing.

Nothing is ever invalidated: a row whose stamp is not the present one is passed by, and then replaced.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import chain
from typing import Any

from cases.models import CachedProjectResult, CachedResult, CaseLikeness, LikenessMark
from projects.audit import purge_count
from projects.code_version import code_version
from projects.models import Project
from projects.progress import in_batches, silent
from projects.transactions import write_if_free
from scoring.digests import digest

_WRITTEN_AT_A_TIME = 50
_READ_AT_A_TIME = 500


class CaseCache:
    """The rows of one name. Make it in the ``snapshot`` in which versions are read and results computed.

    ``versions`` has, by the case's primary key, a JSON value that changes whenever its result could. The
    version of the code and the project's purges are added here.
    """

    def __init__(self, project: Project, name: str, versions: Mapping[int, object]) -> None:
        self._project, self._name, self._purges = project, name, purge_count(project)
        self._stamps = {pk: digest(code_version(), self._purges, each) for pk, each in versions.items()}

    def named(self, name: str) -> "CaseCache":
        """Other rows that rest on the same. It reads nothing, so the snapshot may have ended."""
        other = copy(self)
        other._name = name
        vars(other).pop("stale", None)
        return other

    @cached_property
    def stale(self) -> list[int]:
        """The cases that had no current row when this was first asked, in the order of ``versions``."""
        current = {pk for pk, stamp in self._stored("version") if stamp == self._stamps[pk]}
        return [pk for pk in self._stamps if pk not in current]

    def current(self) -> dict[int, str]:
        rows = self._stored("version", "contents")
        return {pk: contents for pk, stamp, contents in rows if stamp == self._stamps[pk]}

    def get(self, compute: Callable[[Sequence[int]], Mapping[int, str]]) -> dict[int, str]:
        """Every case's contents, in the order of ``versions``. Those that are stale are computed and kept."""
        found = self.current()
        if stale := [pk for pk in self._stamps if pk not in found]:
            self.store(computed := compute(stale))
            found.update(computed)
        return {pk: found[pk] for pk in self._stamps}

    def store(self, contents: Mapping[int, str]) -> None:
        """Once the snapshot has ended, and not at all if the database is busy."""
        for some in in_batches(list(contents.items()), _WRITTEN_AT_A_TIME, "", silent):
            write_if_free(self._project, partial(self._write, some))

    def _stored(self, *columns: str) -> Iterable[Any]:
        return chain.from_iterable(
            CachedResult.objects.filter(name=self._name, case__in=some).values_list("case", *columns)
            for some in in_batches(list(self._stamps), _READ_AT_A_TIME, "", silent)
        )

    def _write(self, contents: Iterable[tuple[int, str]]) -> None:
        # What was computed before a purge may hold the very text that it removed.
        if purge_count(self._project) == self._purges:
            CachedResult.objects.bulk_create(
                (
                    CachedResult(case_id=pk, name=self._name, version=self._stamps[pk], contents=text)
                    for pk, text in contents
                ),
                update_conflicts=True,
                unique_fields=["case", "name"],
                update_fields=["version", "contents"],
            )


def project_result(
    project: Project, name: str, version: object, compute: Callable[[], str], *, purges: int | None = None
) -> str:
    """Something that rests on many cases. Call it in the ``snapshot`` in which ``version`` was read, or
    else give the count of purges as it was there."""
    purges = purge_count(project) if purges is None else purges
    stamp = digest(code_version(), purges, version)
    current = CachedProjectResult.objects.filter(project=project, name=name, version=stamp)
    if (contents := current.values_list("contents", flat=True).first()) is not None:
        return contents
    computed = compute()

    def write() -> None:
        if purge_count(project) == purges:
            store_project_result(project, name, stamp, computed)

    write_if_free(project, write)
    return computed


def store_project_result(project: Project, name: str, version: str, contents: str) -> None:
    CachedProjectResult.objects.bulk_create(
        [CachedProjectResult(project=project, name=name, version=version, contents=contents)],
        update_conflicts=True,
        unique_fields=["project", "name"],
        update_fields=["version", "contents"],
    )


def delete_cached(project: Project) -> None:
    CachedResult.objects.filter(case__project=project).delete()
    CachedProjectResult.objects.filter(project=project).delete()
    CaseLikeness.objects.filter(case__project=project).delete()
    LikenessMark.objects.filter(project=project).delete()
