"""Pages that make sense only for workups."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from adjudication.episodes.runs import require_engine
from projects.access import MemberView
from projects.models import Member
from scoring.errors import InputError


def for_workups(what: str, otherwise: str) -> Callable[[MemberView], MemberView]:
    """In a project of another kind, say so on the page whose route is named ``otherwise``."""

    def decorate(view: MemberView) -> MemberView:
        @wraps(view)
        def guarded(request: HttpRequest, me: Member, /, **kwargs: Any) -> HttpResponseBase:
            try:
                require_engine(me.project, what)
            except InputError as error:
                messages.error(request, str(error))
                return redirect(otherwise, me.project.slug)
            return view(request, me, **kwargs)

        return guarded

    return decorate
