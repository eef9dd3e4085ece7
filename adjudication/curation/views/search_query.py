"""The search that an address holds. The list and its bulk actions read it alike."""

from django.http import HttpRequest

from adjudication.curation.search import DRAFT, RETIRED, Search
from adjudication.gold.standing import Status
from projects.models import Member


def statuses_for(me: Member) -> list[str]:
    return [*([DRAFT] if me.manages else []), *Status, RETIRED]


def search_in(request: HttpRequest, me: Member) -> Search:
    q, status, section, tag = (
        request.GET.get(name, "").replace("\0", "").strip()[:300]
        for name in ("q", "status", "section", "tag")
    )
    return Search(q, status if status in statuses_for(me) else "", section, tag)
