"""Finding a case's duplicates in its project, through stored likenesses and a table of their marks.

The editor asks at every pause in typing, so it looks up the draft's few marks and reads nothing else. The
table is a cache: where it is behind and cannot be written just now, the same index is built in memory.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any

from django.db.models import Count, F, Q, QuerySet

from cases.caching import store_project_result
from cases.checks.duplicates import (
    MOST_HOLDERS,
    DuplicateIndex,
    Likeness,
    Mark,
    duplicate_findings,
    neighbours_of,
)
from cases.checks.findings import Finding
from cases.models import CachedProjectResult, Case, CaseLikeness, LikenessMark
from cases.revisions import active_cases
from cases.stored_checks import ActiveCase, findings_as_json, findings_from_json, records_of
from projects.audit import purge_count
from projects.bulk_rows import insert_copies
from projects.code_version import code_version
from projects.models import Project
from projects.prepared import prepared
from projects.progress import in_batches, silent
from projects.transactions import snapshot, write_if_free
from scoring.digests import digest

# Names of a project's cached results. The first says that its table of marks is whole and current, and counts
# the cases that have each common mark.
_INDEXED, _DUPLICATES = "marks", "duplicates"
_AT_A_TIME = 50


def duplicates_of(project: Project, key: str, likeness: Likeness) -> list[Finding]:
    """For one case, or a draft that will have this key."""
    with snapshot():
        if (common := _common_marks(project)) is not None:
            return _looked_up(project, key, likeness, common)
    refresh_index(project)
    with snapshot():
        if (common := _common_marks(project)) is not None:
            return _looked_up(project, key, likeness, common)
        return _in_memory(project).findings(key, likeness)


def project_duplicates(project: Project, cases: Mapping[int, ActiveCase]) -> dict[int, list[Finding]]:
    """Of every active case. Call this inside ``snapshot``, and after ``refresh_index`` to spare work."""
    purges = purge_count(project)
    version = digest(code_version(), purges, list(cases.values()))
    rows = CachedProjectResult.objects.filter(project=project, name=_DUPLICATES)
    stored_version, contents = rows.values_list("version", "contents").first() or ("", "{}")
    # By the case's key: a hash of the revisions that were compared, and its findings.
    found = json.loads(contents)
    if stored_version != version:
        index, revisions = _in_memory(project), dict(cases.values())
        earlier, found = found, {}
        for key, likeness in index.cases.items():
            near = index.neighbours(key, likeness)
            compared = [revisions[each] for each in (key, *near.history, *near.content)]
            stamp = digest(code_version(), purges, near, compared)
            if earlier.get(key, [""])[0] == stamp:
                found[key] = earlier[key]
            else:
                found[key] = stamp, findings_as_json(duplicate_findings(likeness, near, index.cases))

        def write() -> None:
            # What was found before a purge may name the very text that it removed.
            if purge_count(project) == purges:
                store_project_result(project, _DUPLICATES, version, json.dumps(found))

        write_if_free(project, write)
    return {pk: findings_from_json(found[case.key][1]) for pk, case in cases.items()}


def _in_memory(project: Project) -> DuplicateIndex:
    rows = _current_likenesses(project).values_list("case", "contents")
    likenesses = {pk: Likeness.from_json(contents) for pk, contents in rows}
    cases = list(active_cases(project).values_list("pk", "key", "current"))
    missing = [revision for pk, _, revision in cases if pk not in likenesses]
    likenesses |= {pk: Likeness.of(record) for pk, record in records_of(missing)}
    return DuplicateIndex({key: likenesses[pk] for pk, key, _ in cases})


# Looking one case up.


def _looked_up(project: Project, key: str, likeness: Likeness, common: Mapping[int, int]) -> list[Finding]:
    numbers = {mark: _number(mark) for mark in likeness.marks()}
    rare: dict[int, list[str]] = defaultdict(list)
    for number, holder in _holders(project.pk, [each for each in numbers.values() if each not in common]):
        rare[number].append(holder)

    def count(mark: Mark) -> int:
        return common.get(numbers[mark]) or len(rare[numbers[mark]])

    @cache
    def holders(mark: Mark) -> list[str]:
        return _first_holders(project.pk, numbers[mark]) if numbers[mark] in common else rare[numbers[mark]]

    near = neighbours_of(key, likeness, count, holders)
    rows = _likenesses(project.pk, list({*near.history, *near.content}))
    others = {other: Likeness.from_json(text) for other, text in rows}
    return list(duplicate_findings(likeness, near, others))


@prepared
def _holders(project_id: int, numbers: list[int]) -> QuerySet[LikenessMark, tuple[int, str]]:
    marks = LikenessMark.objects.filter(project=project_id, mark__in=numbers)
    return marks.order_by("mark", "case_id").values_list("mark", "case__key")


@prepared
def _likenesses(project_id: int, keys: list[str]) -> QuerySet[Case, tuple[str, Any]]:
    return (
        Case.objects.filter(project=project_id, key__in=keys)
        .order_by()
        .values_list("key", "likeness__contents")
    )


@prepared
def _first_holders(project_id: int, number: int) -> QuerySet[LikenessMark, str]:
    marks = LikenessMark.objects.filter(project=project_id, mark=number).order_by("case_id")
    return marks.values_list("case__key", flat=True)[:MOST_HOLDERS]


def _number(mark: Mark) -> int:
    """A mark can be a whole history, which is too long to index."""
    return int.from_bytes(hashlib.blake2b(ascii(mark).encode(), digest_size=8).digest(), signed=True)


# Keeping the table in step.


def refresh_index(project: Project) -> None:
    """Reads only the cases that changed. It stores a few at a time, so that processes share the work."""
    if _common_marks(project) is not None:
        return
    for some in in_batches(unindexed_cases(project), _AT_A_TIME, "", silent):
        with snapshot():
            revisions = dict(_unindexed(project, some).values_list("pk", "current"))
            likenesses = {pk: Likeness.of(record) for pk, record in records_of(list(revisions.values()))}
            if likenesses:
                write_if_free(project, partial(_index, project, purge_count(project), revisions, likenesses))
    write_if_free(project, partial(_finish, project))


def unindexed_cases(project: Project) -> list[int]:
    return list(_unindexed(project).values_list("pk", flat=True))


def _common_marks(project: Project) -> dict[int, int] | None:
    """How many cases have each. None if the table is not current."""
    for version, change_count, contents in _indexed_as(project.pk):
        if version == _version_at(change_count):
            return dict(json.loads(contents))
    return None


@prepared
def _indexed_as(project_id: int) -> QuerySet[CachedProjectResult, tuple[str, int, str]]:
    rows = CachedProjectResult.objects.filter(project=project_id, name=_INDEXED)
    return rows.values_list("version", "project__change_count", "contents")


def _version_at(change_count: int) -> str:
    return digest(code_version(), change_count)


def _current_likenesses(project: Project) -> QuerySet[CaseLikeness]:
    return CaseLikeness.objects.filter(
        case__project=project,
        case__is_retired=False,
        revision=F("case__current"),
        code_version=code_version(),
    )


def _unindexed(project: Project, among: Collection[int] | None = None) -> QuerySet[Case]:
    cases = active_cases(project) if among is None else active_cases(project).filter(pk__in=among)
    is_current = Q(likeness__revision=F("current"), likeness__code_version=code_version())
    return cases.filter(Q(likeness=None) | ~is_current)


def _index(
    project: Project, purges: int, revisions: Mapping[int, int], likenesses: Mapping[int, Likeness]
) -> None:
    if purge_count(project) != purges:
        return
    _forget(project, list(likenesses))
    CaseLikeness.objects.bulk_create(
        CaseLikeness(case_id=pk, revision=revisions[pk], code_version=code_version(), contents=each.as_json())
        for pk, each in likenesses.items()
    )
    blank = LikenessMark(project=project)
    rows = [(blank, (pk, _number(mark))) for pk, each in likenesses.items() for mark in each.marks()]
    insert_copies(LikenessMark, ("case", "mark"), rows)


def _finish(project: Project) -> None:
    """Under the lock, so no case changes between the check and the note."""
    if _unindexed(project).exists():
        return
    retired = project.cases.filter(is_retired=True, likeness__isnull=False)
    _forget(project, list(retired.values_list("pk", flat=True)))
    # The counts stand if only runs or the protocol have changed.
    if not (common := next((contents for _, _, contents in _indexed_as(project.pk)), "")):
        counts = LikenessMark.objects.filter(project=project).values_list("mark").annotate(count=Count("*"))
        common = json.dumps(list(counts.filter(count__gt=MOST_HOLDERS)))
    change_count = Project.objects.values_list("change_count", flat=True).get(pk=project.pk)
    store_project_result(project, _INDEXED, _version_at(change_count), common)


def _forget(project: Project, case_ids: Sequence[int]) -> None:
    for some in in_batches(case_ids, 500, "", silent):
        # Even a current note goes, since whoever made it may run other code, or have seen a later revision.
        CachedProjectResult.objects.filter(project=project, name=_INDEXED).delete()
        LikenessMark.objects.filter(case__in=some).delete()
        CaseLikeness.objects.filter(case__in=some).delete()
