"""The list of cases."""

from collections import defaultdict

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from adjudication.review.derivation.standing import Status
from adjudication.review.models import Question
from adjudication.review.sync import catch_up
from adjudication.review.views.cases import OVERSEERS
from adjudication.review.visibility import references_shown, with_status_for
from cases.revisions import published_cases
from projects.access import for_roles
from projects.models import Member


@for_roles(*OVERSEERS)
def case_list(request: HttpRequest, me: Member) -> HttpResponse:
    catch_up(me.project)
    cases = with_status_for(me, published_cases(me.project).select_related("current").order_by("pk"))
    status = request.GET.get("status", "")
    if status == "retired":
        cases = cases.filter(is_retired=True)
    elif status in list(Status):
        cases = cases.filter(status=status, is_retired=False)
    page = Paginator(cases, 50).get_page(request.GET.get("page"))
    counts = (
        Question.objects.filter(case__in=[case.pk for case in page], asked=True)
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
    shown = references_shown(me, page)
    rows = [{"case": case, "counts": by_case[case.pk], "shows_reference": case.pk in shown} for case in page]
    context = {"page": page, "rows": rows, "status": status, "statuses": [*Status, "retired"]}
    return render(request, "review/cases.html", context)


routes = [path("cases/", case_list, name="cases")]
