"""A project's home and progress pages."""

from collections import Counter, defaultdict

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from adjudication.review import queue
from adjudication.review.concern_inbox import home_inbox
from adjudication.review.derivation.labels import KINDS
from adjudication.review.derivation.reports import agreement_by_kind
from adjudication.review.derivation.standing import Grading, Status
from adjudication.review.dossiers import project_gold
from adjudication.review.eligibility import asked_questions, awaits_a_reader
from adjudication.review.models import Phase, Read
from adjudication.review.sync import catch_up
from adjudication.review.visibility import held_unseen, with_status_for
from adjudication.trajectories.runs import published_runs
from cases.revisions import active_cases
from projects.access import for_roles
from projects.membership import MANAGERS, PEOPLE
from projects.models import Member, Role
from projects.protocols import current_protocol


def _work_for(me: Member, role: Role) -> dict[str, object]:
    waiting = queue.waiting_for(me, role)
    read = queue.open_read(me, role)
    return {
        "cases": sum(each.phase == Phase.CASE for each in waiting),
        "trajectories": sum(each.phase == Phase.TRAJECTORY for each in waiting),
        "questions": sum(each.questions for each in waiting),
        "open": read if read and queue.is_still_valid(read) else None,
        "done": me.sittings.filter(role=role, state=Read.State.SUBMITTED).count(),
    }


def _statuses(me: Member) -> dict[str, int]:
    counts = dict(
        with_status_for(me, active_cases(me.project)).values_list("status").annotate(Count("pk")).order_by()
    )
    return {status.value: counts.get(status, 0) for status in Status}


@for_roles(*PEOPLE)
def project_home(request: HttpRequest, me: Member) -> HttpResponse:
    catch_up(me.project)
    held = held_unseen(me)
    context: dict[str, object] = {
        "held": held.count(),
        "has_episodes": me.reservations.filter(is_paused=False).exists(),
        "awaits_a_reader": awaits_a_reader(me.project),
        "reading": me.reads and _work_for(me, Role.READER),
        "ruling": me.adjudicates and _work_for(me, Role.ADJUDICATOR),
        "instructions": current_protocol(me.project).settings.instructions,
    }
    if me.manages:
        needs_curator = Q(standing__status=Status.SENT_BACK) | Q(standing__grading=Grading.AWAITS_CURATOR)
        statuses = _statuses(me)
        people = list(me.project.members.filter(user__isnull=False))
        context |= {
            "inbox": active_cases(me.project)
            .filter(needs_curator)
            .exclude(pk__in=held)
            .select_related("standing"),
            "flags": home_inbox(me),
            "statuses": statuses,
            "case_count": sum(statuses.values()),
            "run_count": published_runs(me.project).count(),
            "readers_short": current_protocol(me.project).settings.readers - sum(m.reads for m in people),
            "has_adjudicator": any(member.adjudicates for member in people),
        }
    return render(request, "review/home.html", context)


@for_roles(*MANAGERS)
def progress(request: HttpRequest, me: Member) -> HttpResponse:
    """Counts and coefficients only, so that it is safe for a lead who also reads."""
    catch_up(me.project)
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, state, count in asked_questions(me.project).values_list("kind", "state").annotate(Count("pk")):
        states[kind][state] = count
    agreement = agreement_by_kind(project_gold(me.project))
    rows = [
        {
            "kind": kind,
            "states": dict(states[name]),
            "total": states[name].total(),
            "settled": states[name]["agreed"] + states[name]["ruled"],
            "agreement": agreement.get(name),
        }
        for name, kind in KINDS.items()
        if states[name] or name in agreement
    ]
    sources = sorted({source for each in agreement.values() for source in each["sources"]})
    return render(
        request, "review/progress.html", {"rows": rows, "statuses": _statuses(me), "sources": sources}
    )
