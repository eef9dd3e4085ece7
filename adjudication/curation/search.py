"""Which cases and drafts match the list's search and filters, as far as a member may know.

Someone who reads finds a case by its id and history alone, until they have seen its reference.
"""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from adjudication.review.blinding.visibility import with_status_for
from adjudication.review.eligibility import avoids_references
from adjudication.review.models import CaseFacet, ExposureType
from adjudication.review.refreshing import facets_of, plain_words, revealing_words
from cases.models import Case, Draft
from cases.revisions import published_cases
from projects.models import Member
from scoring.words import query_words

DRAFT, RETIRED = "draft", "retired"


@dataclass(frozen=True)
class Search:
    q: str = ""
    status: str = ""
    section: str = ""
    tag: str = ""

    @property
    def facets(self) -> set[tuple[str, str]]:
        chosen = ((CaseFacet.Of.SECTION, self.section), (CaseFacet.Of.TAG, self.tag))
        return {(of, value) for of, value in chosen if value}

    @property
    def is_only_punctuation(self) -> bool:
        return bool(self.q) and not query_words(self.q)


def matching_cases(member: Member, search: Search) -> QuerySet[Case, int] | list[int]:
    """Their ids, oldest first."""
    if search.status == DRAFT or search.is_only_punctuation:
        return []
    project, known = member.project, _known_to(member, "pk")
    found = published_cases(project)
    for of, value in search.facets:
        having = CaseFacet.objects.filter(project=project, of=of, value=value)
        found = found.filter(known, pk__in=having.values("case"))
    if search.status == RETIRED:
        found = found.filter(is_retired=True)
    elif search.status:
        found = with_status_for(member, found).filter(status=search.status, is_retired=False)
    for forms in query_words(search.q):
        found = found.filter((_holds("revealing", forms) & known) | _holds("plain", forms))
    ids = found.order_by("pk").values_list("pk", flat=True)
    # Text is scanned once for both the count and the page. Without it, counting is cheaper than fetching.
    return list(ids) if search.q else ids


def facet_values(member: Member) -> dict[str, list[str]]:
    """The sections and the tags that can be filtered by."""
    # A member's exposures are all in one project, and are the quicker way in.
    facets = CaseFacet.objects.filter(_known_to(member, "case") or Q(project=member.project))
    pairs = sorted(facets.values_list("of", "value").distinct(), key=lambda pair: pair[1].casefold())
    return {wanted: [value for of, value in pairs if of == wanted] for wanted in CaseFacet.Of.values}


def matching_drafts(member: Member, search: Search) -> list[Draft]:
    """The latest first. Drafts are few and change with each keystroke, so they have no cache."""
    if not member.manages or search.status not in ("", DRAFT) or search.is_only_punctuation:
        return []
    drafts = list(member.project.drafts.select_related("updated_by").order_by("-updated_at"))
    words, is_blind = query_words(search.q), avoids_references(member)

    def matches(draft: Draft) -> bool:
        record = draft.record
        text = plain_words(draft.key, record) + ("" if is_blind else revealing_words(record))
        facets = set() if is_blind else facets_of(record)
        return search.facets <= facets and all(any(form in text for form in forms) for forms in words)

    return list(filter(matches, drafts)) if words or search.facets else drafts


def _known_to(member: Member, case_field: str) -> Q:
    """The cases that `visibility.references_shown` would show."""
    seen = member.exposures.filter(of=ExposureType.REFERENCE).values("case")
    return Q((f"{case_field}__in", seen)) if avoids_references(member) else Q()


def _holds(column: str, forms: tuple[str, ...]) -> Q:
    return Q(*((f"words__{column}__contains", form) for form in forms), _connector=Q.OR)
