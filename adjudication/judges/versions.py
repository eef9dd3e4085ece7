"""What changes whenever a case's data or its automatic grades do. Stored caches are stamped with it."""

from collections.abc import Mapping

from django.db.models import Count, Max

from adjudication.judges.models import LlmCall
from cases.terms.thesaurus import terms_version
from projects.models import Project


def latest_judge(project: Project) -> object:
    """It changes with any judge's version, and with the jury."""
    return project.llm_judges.aggregate(latest=Max("pk"))["latest"]


def judged_versions(project: Project, of_cases: Mapping[int, object]) -> dict[int, object]:
    """``of_cases`` is from ``case_versions``."""
    latest = [latest_judge(project), terms_version(project)]
    # They are only ever added.
    calls = dict(LlmCall.objects.filter(case__project=project).values_list("case").annotate(Count("pk")))
    return {pk: [own, calls.get(pk), latest] for pk, own in of_cases.items()}
