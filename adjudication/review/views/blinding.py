"""The way past the page that stands in for anything that would unblind someone."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from adjudication.review.blinding.visibility import ANSWERS, give_up_blindness, held_unseen
from adjudication.review.models import ExposureType
from cases.revisions import published_cases
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member, Role


@for_roles(*MANAGERS, Role.ADJUDICATOR)
@require_POST
def give_up(request: HttpRequest, me: Member) -> HttpResponse:
    # The page that offers this must not say which case is held, since that is a reader's answer.
    if "held" in request.POST and (held := held_unseen(me).first()):
        give_up_blindness(me, ANSWERS, held)
        return redirect("case", me.project.slug, held.pk)
    what = [ExposureType(name) for name in request.POST.getlist("what") if name in ExposureType.values]
    case_id = request.POST.get("case", "")
    case = get_object_or_404(published_cases(me.project), pk=case_id) if case_id.isdecimal() else None
    if what:
        give_up_blindness(me, what, case)
    target = request.POST.get("next", "")
    is_local = target.startswith("/") and url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return redirect(target) if is_local else redirect("project", me.project.slug)
