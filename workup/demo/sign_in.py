"""Links that sign in to the demo's accounts, which have no passwords."""

from datetime import timedelta

from django.contrib.auth.decorators import login_not_required
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from projects.authentication.sessions import let_in
from projects.models import User

_SALT = "workup.demo"
_VALID_FOR = timedelta(days=7)


def sign_in_path(user: User) -> str:
    return reverse("demo-sign-in", args=[signing.dumps(user.pk, salt=_SALT).replace(":", ".")])


@login_not_required
def demo_sign_in(request: HttpRequest, token: str) -> HttpResponse:
    try:
        pk = signing.loads(token.replace(".", ":"), salt=_SALT, max_age=_VALID_FOR)
        user = User.objects.get(pk=pk, is_demo=True, is_active=True)
    except (signing.BadSignature, User.DoesNotExist):
        return render(request, "projects/link_spent.html", status=404)
    first = user.memberships.select_related("project").order_by("pk").first()
    return let_in(request, user, reverse("project", args=[first.project.slug]) if first else reverse("home"))
