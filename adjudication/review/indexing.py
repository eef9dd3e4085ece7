"""The words and facets of each case, which the list's search and filters read."""

from collections.abc import Mapping

from adjudication.gold.case_data import CaseData
from adjudication.review.models import (
    CaseFacet,
    CaseWords,
)
from cases.records import BaseCase
from projects.models import Project
from scoring.words import searchable


def index_cases(project: Project, cases_data: Mapping[int, CaseData]) -> None:
    """Call this inside ``writing``."""
    words = [
        CaseWords(
            case_id=case_id,
            project=project,
            plain=plain_words(case_data.case_id, case_data.record),
            revealing=revealing_words(case_data.record),
        )
        for case_id, case_data in cases_data.items()
    ]
    CaseWords.objects.bulk_create(
        words, update_conflicts=True, unique_fields=["case"], update_fields=["plain", "revealing"]
    )
    wanted = {(case_id, *facet) for case_id, each in cases_data.items() for facet in facets_of(each.record)}
    rows = CaseFacet.objects.filter(case__in=list(cases_data)).values_list("pk", "case", "of", "value")
    stored = {(case_id, of, value): pk for pk, case_id, of, value in rows}
    CaseFacet.objects.filter(pk__in=[stored[key] for key in stored.keys() - wanted]).delete()
    CaseFacet.objects.bulk_create(
        CaseFacet(case_id=case_id, project=project, of=of, value=value)
        for case_id, of, value in sorted(wanted - stored.keys())
    )


def plain_words(key: str, record: BaseCase) -> str:
    return searchable(key, record.lead_in)


def revealing_words(record: BaseCase) -> str:
    return searchable(*record.revealing_texts())


def facets_of(record: BaseCase) -> set[tuple[str, str]]:
    named = [(CaseFacet.Of.SECTION, record.filed_under), *((CaseFacet.Of.TAG, tag) for tag in record.tags)]
    return {(of, " ".join(value.split())[:200].strip()) for of, value in named if value.strip()}
