"""The pages that only a workup has: reconfirming its rubrics, and trying a request on its draft."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from adjudication.benchmarks.workup.forms import ReconfirmForm
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.curation import decisions
from adjudication.curation.views.editor import open_draft
from adjudication.episodes.rules import comes_along
from adjudication.gold.standing import Grading, rubrics_basis, standing
from adjudication.review.blinding.visibility import reveal_settled_diagnosis
from adjudication.review.eligibility import avoids_references
from adjudication.review.loading import case_gold
from adjudication.review.refreshing import refresh_stale
from cases.agent_view import inventory
from cases.diffs import differences
from cases.models import Case
from cases.revisions import active_cases
from projects.access import for_roles
from projects.audit import purge_count
from projects.membership import MANAGERS
from projects.models import Member
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.matching.matcher import match


def reconfirm(request: HttpRequest, me: Member, case: Case) -> HttpResponse:
    purges = purge_count(me.project)
    # After the count, so that it covers the text that is shown.
    case.refresh_from_db()
    gold = case_gold(case)
    # What was typed stays on screen, even if a colleague was quicker.
    if request.method != "POST" and standing(gold).grading != Grading.AWAITS_CURATOR:
        messages.info(request, f"Case {case} has nothing to reconfirm.")
        return redirect("project", me.project.slug)
    reveal_settled_diagnosis(me, case)
    record = cast(WorkupCase, gold.data.record)
    data = request.POST if request.method == "POST" else None
    form = ReconfirmForm(
        data,
        record,
        revision=gold.data.revision,
        reference=rubrics_basis(gold.reference),
        purges=purges,
    )
    if form.is_valid():
        try:
            with writing(me.project):
                moved = "An identifier has been purged since you opened the page. Look at it again."
                require_seen(form.cleaned_data["purges"], purge_count(me.project), moved)
                decisions.reconfirm(case, by=me, **form.changes())
        except InputError as error:
            form.add_error(None, str(error))
            shown = case.revisions.filter(number=form.cleaned_data["revision"]).first()
            form.rebase(cast(WorkupCase, shown.record) if shown else record, record)
        else:
            messages.success(request, f"Case {case} is reconfirmed.")
            return _next_to_reconfirm(me)
    settled = {name: getattr(gold.reference, name) for name in ("diagnosis", "site", "other_sites")}
    changes = differences(record, record.model_copy(update=settled))
    context = {
        "case": case,
        "form": form,
        "proposal": record,
        "reference": gold.reference,
        "changes": changes,
    }
    return render(request, "workup/reconfirm.html", context)


def _next_to_reconfirm(me: Member) -> HttpResponse:
    """That page shows a settled diagnosis, so whoever must not see one unasked goes home instead."""
    refresh_stale(me.project)
    following = active_cases(me.project).filter(standing__grading=Grading.AWAITS_CURATOR).first()
    if following and not avoids_references(me):
        return redirect("reconfirm", me.project.slug, following.pk)
    return redirect("project", me.project.slug)


@for_roles(*MANAGERS)
@require_POST
def try_request(request: HttpRequest, me: Member, draft_id: int) -> JsonResponse:
    record = open_draft(me, draft_id).record
    if not isinstance(record, WorkupCase):
        return JsonResponse({"error": "Only a workup has evidence that must be requested."}, status=400)
    text, keys = request.POST.get("request", ""), record.keys
    found = match(text, inventory(record), ())
    along = comes_along(record, current_protocol(me.project).settings.reveal, text, found.unit, ())
    context = {
        "keys": [keys[unit] for unit in found.acceptable if unit not in along],
        "along": [keys[unit] for unit in along],
        "reason": found.reason,
    }
    return JsonResponse({"html": render_to_string("workup/_tried_request.html", context)})
