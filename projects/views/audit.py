"""The lead's page of the audit trail."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header

from projects import audit
from projects.access import for_roles
from projects.forms import AuditFilterForm
from projects.models import Member, Role
from scoring.errors import InputError
from scoring.wording import count_of


@for_roles(Role.LEAD)
def audit_trail(request: HttpRequest, me: Member) -> HttpResponseBase:
    if request.method == "POST":
        return _verify(request, me)
    form = AuditFilterForm(me.project, request.GET)
    found = audit.events(me.project, **form.cleaned_data) if form.is_valid() else me.project.events.none()
    if form.is_valid() and (ending := request.GET.get("export", "")) in audit.MEDIA_TYPES:
        name = content_disposition_header(True, f"{me.project.slug}-audit.{ending}")
        return StreamingHttpResponse(
            audit.exported(found, ending),
            content_type=audit.MEDIA_TYPES[ending],
            headers={"Content-Disposition": str(name)},
        )
    page = Paginator(found.order_by("-number"), 100).get_page(request.GET.get("page"))
    context = {"page": page, "form": form, "head": audit.head_of(me.project)}
    return render(request, "projects/audit.html", context)


def _verify(request: HttpRequest, me: Member) -> HttpResponseBase:
    try:
        head = audit.verify_project(me.project)
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"The chain is whole, with {count_of(head.number, 'entry', 'entries')}.")
    return redirect("audit", me.project.slug)
