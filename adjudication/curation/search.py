"""Which cases and drafts match the list's search and filters, as far as a member may know.

Someone who reads finds a case by its id and history alone, until they have seen its reference. Nobody finds
one by words that are hidden from them.
"""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.blinding.visibility import with_status_for
from adjudication.review.eligibility import avoids_references
from adjudication.review.indexing import facets_of, plain_words, revealing_words
from adjudication.review.models import CaseFacet, ExposureType
from cases.models import BLIND_ID, Case, Draft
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
    found = found.order_by("pk")
    if not search.q:
        # Counting is cheaper than fetching.
        return found.values_list("pk", flat=True)
    if (called := BLIND_ID.fullmatch(search.q)) and found.filter(pk=int(called[1])).exists():
        return [int(called[1])]
    words = query_words(search.q)
    for forms in words:
        found = found.filter((_holds("revealing", forms) & known) | _holds("plain", forms))
    if member.manages and not known:
        return list(found.values_list("pk", flat=True))
    return _found_as_shown(member, found, known, words)


def _found_as_shown(
    member: Member, found: QuerySet[Case], known: Q, words: list[tuple[str, ...]]
) -> list[int]:
    """The index also has the ids and the likely identifiers that this member is not shown."""
    seen = set(found.filter(known).values_list("pk", flat=True))

    def matches(case: Case) -> bool:
        key = case.key if case.pk in seen else case.blind_id
        hide = identifier_mask(member, case)
        if key == case.key and not hide.pattern:
            return True
        record = hide.over(case.revision.record)
        return _has_all(
            plain_words(key, record) + (revealing_words(record) if case.pk in seen else ""), words
        )

    return [case.pk for case in found.select_related("current").iterator() if matches(case)]


def _has_all(text: str, words: list[tuple[str, ...]]) -> bool:
    return all(any(form in text for form in forms) for forms in words)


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
        text = (
            plain_words(draft.blind_id, record)
            if is_blind
            else plain_words(draft.key, record) + revealing_words(record)
        )
        facets = set() if is_blind else facets_of(record)
        return search.facets <= facets and _has_all(text, words)

    return list(filter(matches, drafts)) if words or search.facets else drafts


def _known_to(member: Member, case_field: str) -> Q:
    """The cases that `visibility.references_shown` would show."""
    seen = member.exposures.filter(of=ExposureType.REFERENCE).values("case")
    return Q((f"{case_field}__in", seen)) if avoids_references(member) else Q()


def _holds(column: str, forms: tuple[str, ...]) -> Q:
    return Q(*((f"words__{column}__contains", form) for form in forms), _connector=Q.OR)
