"""The list of cases, with its search and filters, and changing or exporting many at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from adjudication.curation.search import DRAFT, RETIRED, Search, facet_values, matching_cases, matching_drafts
from adjudication.curation.tasks import change_cases_job
from adjudication.curation.views.cases import OVERSEERS, templates_for
from adjudication.gold.standing import Status
from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.blinding.visibility import references_shown, with_status_for
from adjudication.review.eligibility import avoids_references, questions_in_review
from adjudication.review.models import CaseFacet, Exposure, ExposureType
from adjudication.review.project_kinds import kinds_of
from adjudication.review.refreshing import refresh_stale
from adjudication.review.views.team import assign_cases, assignees
from cases import draft_queue
from cases.anonymising import Anonymiser
from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.bulk import BulkChange, change_cases, checked_value
from cases.export_stamps import Stamps
from cases.formats.case_format import case_sheet_for
from cases.formats.spreadsheet import MEDIA_TYPES
from cases.models import Case
from cases.revisions import benchmark_of, published_cases
from projects import audit
from projects.access import for_roles
from projects.downloads import saved_as
from projects.jobs import start_job
from projects.membership import MANAGERS
from projects.models import Member
from projects.progress import in_batches, silent
from projects.versions import require_seen, version_of
from scoring.errors import InputError
from scoring.wording import count_of

MOST_WITHOUT_A_JOB = 50

PAGE_SIZE = 50
DRAFTS_ABOVE_CASES = 5


@for_roles(*OVERSEERS)
def case_list(request: HttpRequest, me: Member) -> HttpResponse:
    refresh_stale(me.project)
    search = _search_in(request, me)
    ids, drafts = matching_cases(me, search), matching_drafts(me, search)
    facets, benchmark = facet_values(me), benchmark_of(me.project)
    context: dict[str, object] = {
        "search": search,
        "is_filtered": search != Search(),
        "reads_trajectories": any(kind.phase == "trajectory" for kind in kinds_of(me.project).values()),
        "statuses": _statuses_for(me),
        "sections": facets[CaseFacet.Of.SECTION],
        "tags": facets[CaseFacet.Of.TAG],
        "actions": _actions_for(benchmark),
        "kinds": {}
        if published_cases(me.project).exists()
        else {each.name: each.title for each in benchmark_types()},
        "assignees": assignees(me.project) if me.leads else {},
        "avoids_references": avoids_references(me),
        "matches": version_of(sorted(ids)),
        "held_out_count": len(_held_out(me).intersection(ids)),
        "draft_count": len(drafts),
        "drafts_left": me.manages and draft_queue.waiting(me.project).count(),
    }
    if search.status == DRAFT:
        of_drafts = Paginator(drafts, PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {"page": of_drafts, "drafts": list(of_drafts), "rows": []}
    else:
        page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
        latest = drafts[:DRAFTS_ABOVE_CASES] if page.number == 1 else []
        context |= {"page": page, "drafts": latest, "rows": _rows(me, list(page))}
    return render(request, templates_for(benchmark, "cases.html"), context)


def _rows(me: Member, ids: Sequence[int]) -> list[dict[str, object]]:
    cases = list(with_status_for(me, Case.objects.filter(pk__in=ids).select_related("current")))
    counts = (
        questions_in_review(me.project)
        .filter(case__in=ids)
        .values("case", "phase")
        .annotate(
            total=Count("pk"),
            settled=Count("pk", Q(state__in=("agreed", "ruled"))),
            disputed=Count("pk", Q(state="disputed")),
        )
    )
    by_case: dict[int, dict[str, object]] = defaultdict(dict)
    for row in counts:
        by_case[row["case"]][row["phase"]] = row
    shown = references_shown(me, cases)
    return [
        {
            "case": case,
            "id": case.key if case.pk in shown else case.blind_id,
            "record": (record := identifier_mask(me, case).over(case.revision.record)),
            "picture": next((picture for unit in record.requestable for picture in unit.images), None),
            "counts": by_case[case.pk],
            "shows_reference": case.pk in shown,
        }
        for case in cases
    ]


def _statuses_for(me: Member) -> list[str]:
    return [*([DRAFT] if me.manages else []), *Status, RETIRED]


def _search_in(request: HttpRequest, me: Member) -> Search:
    """The list and its bulk actions read an address alike."""
    q, status, section, tag = (
        request.GET.get(name, "").replace("\0", "").strip()[:300]
        for name in ("q", "status", "section", "tag")
    )
    return Search(q, status if status in _statuses_for(me) else "", section, tag)


class _BulkAction(NamedTuple):
    label: str
    asks_for: str = ""
    # Whether a tag changed anything tells whether the case had it.
    reveals: bool = False


_ACTIONS: dict[str, _BulkAction] = {
    BulkChange.ADD_TAG: _BulkAction("Add a tag", "Tag", reveals=True),
    BulkChange.REMOVE_TAG: _BulkAction("Remove a tag", "Tag", reveals=True),
    BulkChange.SET_LICENCE: _BulkAction("Set the licence", "Licence"),
    BulkChange.SET_PUBLISHED: _BulkAction("Set the date of publication", "2024-05-31, 2024-05 or 2024"),
    BulkChange.RETIRE: _BulkAction("Retire", "Reason"),
    BulkChange.RESTORE: _BulkAction("Restore"),
    "csv": _BulkAction("Export as CSV", reveals=True),
    "xlsx": _BulkAction("Export as xlsx", reveals=True),
}


def _actions_for(benchmark: BenchmarkType) -> dict[str, _BulkAction]:
    return {name: each for name, each in _ACTIONS.items() if benchmark.case_sheet or name not in MEDIA_TYPES}


@for_roles(*MANAGERS)
@require_POST
def bulk_action(request: HttpRequest, me: Member) -> HttpResponse:
    action = request.POST.get("action", "")
    try:
        if action == "assign" and me.leads:
            messages.success(request, assign_cases(request, me, _chosen(request, me)))
            return _back_to_list(request, me)
        if action not in _ACTIONS:
            raise InputError("Choose what to do with the cases.")
        ids = _chosen(request, me)
        value = (
            "" if action in MEDIA_TYPES else checked_value(BulkChange(action), request.POST.get("value", ""))
        )
        if action in MEDIA_TYPES:
            benchmark_of(me.project).require("A spreadsheet of cases", lambda each: each.case_sheet)
            ids = _not_held_out(request, me, ids)
        if _ACTIONS[action].reveals:
            _record_exposure(me, ids, agreed="unblind" in request.POST)
        if action in MEDIA_TYPES:
            return _export(request, me, ids, "csv" if action == "csv" else "xlsx")
        shown = request.POST.get("seen", "")
        seen = int(shown) if shown.isdecimal() and len(shown) < 19 else None
        if len(ids) > MOST_WITHOUT_A_JOB:
            title = f"{_ACTIONS[action].label}: {count_of(len(ids), 'case')}"
            job = start_job(
                change_cases_job, by=me, title=title, cases=ids, change=action, value=value, seen=seen
            )
            return redirect("job", me.project.slug, job.pk)
        messages.success(request, change_cases(ids, BulkChange(action), value, by=me, seen=seen))
    except InputError as error:
        messages.error(request, str(error))
    return _back_to_list(request, me)


def _back_to_list(request: HttpRequest, me: Member) -> HttpResponse:
    if (back := request.POST.get("back")) in ("checks", "releases"):
        return redirect(back, me.project.slug)
    return redirect(f"{reverse('cases', args=[me.project.slug])}?{request.GET.urlencode()}".rstrip("?"))


def _chosen(request: HttpRequest, me: Member) -> list[int]:
    """``all`` holds the number of matches that the member was shown, and ``matches`` their version."""
    if "all" in request.POST:
        refresh_stale(me.project)
        ids = list(matching_cases(me, _search_in(request, me)))
        moved = "The cases that match have changed, so nothing was done. Check them again."
        require_seen(request.POST["all"], len(ids), moved)
        require_seen(request.POST.get("matches"), version_of(sorted(ids)), moved)
    else:
        ticked = [text for text in request.POST.getlist("case") if text.isdecimal() and len(text) < 19]
        ids = list(published_cases(me.project).filter(pk__in=ticked).values_list("pk", flat=True))
    if not ids:
        raise InputError("Tick at least one case.")
    return ids


def _held_out(me: Member) -> set[int]:
    return set(me.project.cases.filter(is_held_out=True).values_list("pk", flat=True))


def _not_held_out(request: HttpRequest, me: Member, ids: Sequence[int]) -> list[int]:
    held_out = _held_out(me)
    if not (kept := [case_id for case_id in ids if case_id not in held_out]):
        raise InputError("Held-out cases are not exported. Choose others.")
    if dropped := len(ids) - len(kept):
        messages.warning(request, f"The export lacks {count_of(dropped, 'held-out case')}.")
    return kept


def _record_exposure(me: Member, ids: Sequence[int], *, agreed: bool) -> None:
    reference = ExposureType.REFERENCE
    unseen = set(ids).difference(me.exposures.filter(of=reference).values_list("case", flat=True))
    if unseen and avoids_references(me) and not agreed:
        raise InputError(
            f"Nothing was done: this would give away {count_of(len(unseen), 'case')} that you have not read. "
            "Choose other cases, or tick “Include cases that I have not read”."
        )
    exposures = (Exposure(member=me, case_id=case_id, of=reference) for case_id in sorted(unseen))
    Exposure.objects.bulk_create(exposures, ignore_conflicts=True)


def _export(
    request: HttpRequest, me: Member, ids: Sequence[int], format: Literal["csv", "xlsx"]
) -> HttpResponse:
    # The stamps come first: one that is too old makes an import keep a correction, and never undo one.
    stamps, anonymiser, records = Stamps(me.project), Anonymiser(me.project), {}
    for case in _cases(ids):
        record = anonymiser.of_case(case.key, case.revision.record).exported(case.revision.record)
        records[case.key] = stamps.added_to(case.key, record)
    sheet = case_sheet_for(benchmark_of(me.project)).write(records, format)
    for warning in anonymiser.warnings():
        messages.warning(request, f"In the sheet that you downloaded: {warning}")
    audit.record(me.project, me, "cases.exported", f"Exported {count_of(len(ids), 'case')} as {format}")
    headers = saved_as(f"{me.project.slug}-cases.{format}")
    return HttpResponse(sheet, content_type=MEDIA_TYPES[format], headers=headers)


def _cases(ids: Sequence[int]) -> Iterator[Case]:
    for some in in_batches(ids, 500, "Exporting", silent):
        yield from Case.objects.filter(pk__in=some).select_related("current")
