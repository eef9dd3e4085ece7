"""A project's cases and their kind, and changing them one revision at a time."""

from collections.abc import Callable, Iterable
from functools import cache

from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from cases.benchmark_types import DEFAULT_KIND, BenchmarkType, benchmark_type
from cases.edits import with_changed_unit
from cases.filing import CARRIED_OVER
from cases.models import Case, CaseImport, Revision
from cases.records import BaseCase
from projects import audit
from projects.models import Member, Project
from projects.transactions import count_change, while_locked, writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.text import normalise

_LONGEST_ALIAS = 1000


def published_cases(project: Project) -> QuerySet[Case]:
    return project.cases.filter(current__isnull=False)


def active_cases(project: Project) -> QuerySet[Case]:
    return published_cases(project).filter(is_retired=False)


def case_finder(project: Project) -> Callable[[str], Case | None]:
    """Gives the published case of a key, and loads only those that are asked for."""
    cases = published_cases(project)
    # Users' keys stay out of the query, since a database refuses some characters.
    ids = dict(cases.values_list("key", "pk"))
    return cache(lambda key: cases.select_related("current").get(pk=ids[key]) if key in ids else None)


def benchmark_of(project: Project) -> BenchmarkType:
    """The kind of its cases, or the default kind while it has none. Only that second answer costs a query."""
    return benchmark_type(_settled_kind(project) or DEFAULT_KIND)


def expected_benchmark(project: Project) -> BenchmarkType:
    """For words on a page: until a case decides, the latest draft's kind is the best guess."""
    if kind := _settled_kind(project):
        return benchmark_type(kind)
    draft = project.drafts.order_by("pk").last()
    return draft.record.benchmark if draft else benchmark_type(DEFAULT_KIND)


def check_benchmark(project: Project, kind: str) -> None:
    """Refuses a case of another kind than the project's, before any work is spent on it."""
    if (own := _settled_kind(project)) and own != kind:
        raise InputError(
            f"This project holds {benchmark_type(own).title.lower()}, "
            f"and cannot take {benchmark_type(kind).title.lower()} too. Use a project of their own."
        )


def settle_benchmark(project: Project, kind: str) -> None:
    """Call this inside the ``writing`` that publishes a case. The first one decides for good."""
    Project.objects.filter(pk=project.pk, kind="").update(kind=kind)
    check_benchmark(project, kind)


def current_benchmark(request: HttpRequest) -> dict[str, object]:
    """Gives every page of a project its ``benchmark``."""
    member = getattr(request, "member", None)
    return {"benchmark": SimpleLazyObject(lambda: benchmark_of(member.project))} if member else {}


def _settled_kind(project: Project) -> str:
    """A kind never changes, so only a blank can be out of date."""
    if project.kind:
        return project.kind
    kind = Project.objects.filter(pk=project.pk).values_list("kind", flat=True).first() or ""
    # What is read under the lock may yet be undone.
    if while_locked(project) is None:
        project.kind = kind
    return kind


def published_revisions(project: Project) -> QuerySet[Revision]:
    return Revision.objects.filter(case__project=project, number__lte=F("case__current__number"))


def mark_changed(project: Project, case_ids: Iterable[int]) -> None:
    """Tell review that these cases need another look. Call this inside ``writing``."""
    project.cases.filter(pk__in=list(case_ids)).update(change_count=count_change(project))


def discard_staged(project: Project) -> None:
    """Remove what a killed or overtaken import left. If it still runs, it will find out and stop."""
    staged = Q(imported_in__project=project, imported_in__published_at=None)
    Revision.objects.filter(staged).discard_staged()
    CaseImport.objects.filter(project=project, published_at=None).delete()
    project.cases.filter(current=None).delete()


def require_no_purge_since(purges: int, project: Project) -> None:
    """A purge rewrites revisions in place, so their numbers do not show it. Call this inside ``writing``."""
    require_seen(
        purges,
        audit.purge_count(project),
        "An identifier was purged during this import, so nothing was imported. Import again.",
    )


def revise(
    case: Case,
    record: BaseCase,
    *,
    based_on: int,
    by: Member | None,
    reason: str,
    authoring: bool = True,
    from_draft: int | None = None,
) -> None:
    """Save a member's change. ``based_on`` is the number of the revision that they were shown.

    Filing, such as adding a tag, is not ``authoring``, and does not bar them from reading the case.
    """
    with writing(case.project):
        case.refresh_from_db()
        moved = f"Someone else has changed case {case} meanwhile. Check it, and save again."
        require_seen(based_on, case.revision.number, moved)
        if record == case.revision.record:
            return
        # A draft has kept track of its own marks.
        record = record if from_draft else record.edited_from(case.revision.record)
        discard_staged(case.project)
        case.current = case.revisions.create(
            number=based_on + 1,
            kind=record.kind,
            data=record.model_dump(mode="json"),
            author=by,
            reason=reason,
            from_draft=from_draft,
        )
        case.save(update_fields=["current"])
        if by and authoring:
            case.authors.add(by)
        if not authoring:
            for carry_over in CARRIED_OVER:
                carry_over(case, based_on)
        mark_changed(case.project, [case.pk])
        audit.record(case.project, by, "case.revised", f"Made revision {based_on + 1} of case {case}")


def set_retired(case: Case, retired: bool, *, by: Member, reason: str) -> None:
    """A retired case is not read, scored or released. Its answers stay on record."""
    if retired and not reason.strip():
        raise InputError("Say why the case is retired. Releases list it with that reason.")
    with writing(case.project):
        case.refresh_from_db()
        # The reason of whoever came first stands.
        if case.is_retired == retired:
            return
        case.is_retired, case.retired_because = retired, reason.strip() if retired else ""
        case.save(update_fields=["is_retired", "retired_because"])
        mark_changed(case.project, [case.pk])
        action = "retired" if retired else "restored"
        audit.record(case.project, by, f"case.{action}", f"{action.capitalize()} case {case}")


def add_alias(
    case: Case, unit_id: str, wording: str, *, based_on: int, by: Member, purges: str | None = None
) -> None:
    """Add a wording of a request that gets a unit. ``purges`` is their count when the wording was shown."""
    # Read under the lock, since a purge changes the record and not its revision's number.
    with writing(case.project):
        case.refresh_from_db()
        moved = "An identifier has been purged since the list was shown. Look at it again."
        require_seen(purges, audit.purge_count(case.project), moved)
        record, wording = case.revision.record, " ".join(wording.replace("\0", "").split())
        unit = next((unit for unit in record.requestable if unit.id == unit_id), None)
        if unit is None:
            raise InputError(f"Choose the evidence of case {case} that this request should get.")
        if not 0 < len(wording) <= _LONGEST_ALIAS:
            raise InputError(
                f"An alias has 1 to {_LONGEST_ALIAS:,} characters. Write a shorter one in the editor."
            )
        if normalise(wording) not in map(normalise, unit.aliases):
            changed = with_changed_unit(record, unit.id, aliases=(*unit.aliases, wording))
            reason = f"An alias for {unit.key}"
            revise(case, changed, based_on=based_on, by=by, reason=reason, authoring=False)


def drafted_by(project: Project, model: str) -> set[str]:
    """The ids of the cases that a model drafted. A gateway puts its maker before its name."""
    cases = published_cases(project).filter(current__data__icontains="drafted_by")
    return {
        key
        for key, data in cases.values_list("key", "current__data")
        if (draft := data.get("drafted_by"))
        and draft["model"].rpartition("/")[2].casefold() == model.rpartition("/")[2].casefold()
    }
