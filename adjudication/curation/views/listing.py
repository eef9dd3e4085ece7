"""The list of cases, with its search and filters."""

from collections import defaultdict
from collections.abc import Sequence

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from adjudication.curation.search import DRAFT, Search, facet_values, matching_cases, matching_drafts
from adjudication.curation.views.bulk import actions_for, bulk_action
from adjudication.curation.views.cases import OVERSEERS
from adjudication.curation.views.search_query import search_in, statuses_for
from adjudication.review.blinding.visibility import references_shown, with_status_for
from adjudication.review.eligibility import avoids_references
from adjudication.review.models import CaseFacet, Question
from adjudication.review.refreshing import refresh_stale
from adjudication.review.views.team import assignees
from cases.models import Case
from cases.revisions import kind_of, published_cases
from projects.access import for_roles
from projects.models import Member
from projects.versions import version_of
from scoring.benchmarks import TITLES

PAGE_SIZE = 50
DRAFTS_ABOVE_CASES = 5
_HEADLINES = {
    "workup": "Proposed diagnosis and history",
    "staged": "Diagnosis or title, and scenario",
    "explained": "Proposed differential and note",
    "tools": "Title or question",
}


@for_roles(*OVERSEERS)
def case_list(request: HttpRequest, me: Member) -> HttpResponse:
    refresh_stale(me.project)
    search = search_in(request, me)
    ids, drafts = matching_cases(me, search), matching_drafts(me, search)
    facets, benchmark = facet_values(me), kind_of(me.project)
    context: dict[str, object] = {
        "search": search,
        "is_filtered": search != Search(),
        "statuses": statuses_for(me),
        "sections": facets[CaseFacet.Of.SECTION],
        "tags": facets[CaseFacet.Of.TAG],
        "actions": actions_for(benchmark),
        "headlines": _HEADLINES[benchmark],
        "has_gate": benchmark == "tools",
        "kinds": {} if published_cases(me.project).exists() else TITLES,
        "assignees": assignees(me.project) if me.leads else {},
        "avoids_references": avoids_references(me),
        "matches": version_of(sorted(ids)),
        "draft_count": len(drafts),
    }
    if search.status == DRAFT:
        of_drafts = Paginator(drafts, PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {"page": of_drafts, "drafts": list(of_drafts), "rows": []}
    else:
        page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
        latest = drafts[:DRAFTS_ABOVE_CASES] if page.number == 1 else []
        context |= {"page": page, "drafts": latest, "rows": _rows(me, list(page))}
    return render(request, "curation/cases.html", context)


def _rows(me: Member, ids: Sequence[int]) -> list[dict[str, object]]:
    cases = list(with_status_for(me, Case.objects.filter(pk__in=ids).select_related("current")))
    counts = (
        Question.objects.filter(case__in=ids, asked=True)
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
            "record": (record := case.revision.record),
            "picture": next((picture for unit in record.requestable for picture in unit.images), None),
            "counts": by_case[case.pk],
            "shows_reference": case.pk in shown,
        }
        for case in cases
    ]


routes = [path("cases/", case_list, name="cases"), path("cases/bulk/", bulk_action, name="bulk")]
