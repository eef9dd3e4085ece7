"""A project's home page."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from adjudication.curation.concerns import home_inbox
from adjudication.gold.standing import Grading, Status
from adjudication.results.overview import Overview
from adjudication.review import leases, queue
from adjudication.review.blinding.visibility import held_unseen
from adjudication.review.eligibility import awaits_a_reader
from adjudication.review.models import Phase, Read
from adjudication.review.own_reads import reads_on_record
from adjudication.review.refreshing import refresh_stale, refresh_stale_among
from adjudication.review.views.training import home_cards
from adjudication.review.worklist import waiting_for
from cases.models import BurnedInText
from cases.revisions import active_cases, expected_benchmark
from projects.access import for_roles
from projects.membership import PEOPLE
from projects.models import Member, Role
from projects.protocols import current_protocol


def _work_for(me: Member, role: Role) -> dict[str, object]:
    waiting = waiting_for(me, role)
    read = queue.open_read(me, role)
    done = me.reads.filter(role=role, state=Read.State.SUBMITTED).count()
    return {
        "cases": sum(each.phase == Phase.CASE for each in waiting),
        "trajectories": sum(each.phase == Phase.TRAJECTORY for each in waiting),
        "questions": sum(each.questions for each in waiting),
        "open": read if read and leases.is_still_valid(read) else None,
        "done": done,
        "has_own": role == Role.READER and (done or reads_on_record(me).exists()),
    }


@for_roles(*PEOPLE)
def project_home(request: HttpRequest, me: Member) -> HttpResponse:
    open_cases = me.reads.filter(state=Read.State.DRAFT).values_list("case", flat=True)
    is_current = refresh_stale_among(me.project, open_cases)
    # A reader's counts may lag while the worker catches up, but must not say that nothing waits.
    if not is_current and (me.manages or me.adjudicates or not waiting_for(me, Role.READER)):
        refresh_stale(me.project)
    held = held_unseen(me)
    context: dict[str, object] = {
        **home_cards(me),
        "benchmark": expected_benchmark(me.project),
        "held": held.count(),
        "has_episodes": me.reservations.filter(is_paused=False).exists(),
        "awaits_a_reader": awaits_a_reader(me.project),
        "reading": me.is_reader and _work_for(me, Role.READER),
        "ruling": me.adjudicates and _work_for(me, Role.ADJUDICATOR),
        "instructions": current_protocol(me.project).settings.instructions,
    }
    if me.manages:
        needs_curator = Q(standing__status=Status.SENT_BACK) | Q(standing__grading=Grading.AWAITS_CURATOR)
        inbox = active_cases(me.project).filter(needs_curator).exclude(pk__in=held).select_related("standing")
        context |= {
            "inbox": inbox,
            "has_text": BurnedInText.objects.filter(search__project=me.project).exists(),
            "flags": home_inbox(me),
            "overview": Overview.of(me, held_up=len(inbox)),
        }
    return render(request, "results/home.html", context)
