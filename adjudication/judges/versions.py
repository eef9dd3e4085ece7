"""What changes whenever a case's data or its language-model grades do. Stored caches are stamped with it."""

from collections.abc import Mapping

from django.db.models import Count

from adjudication.judges.models import LlmCall, current_judge
from projects.models import Project


def judged_versions(project: Project, of_cases: Mapping[int, object]) -> dict[int, object]:
    """``of_cases`` is from ``case_versions``."""
    llm = current_judge(project)
    # They are only ever added.
    calls = dict(LlmCall.objects.filter(case__project=project).values_list("case").annotate(Count("pk")))
    return {pk: [own, calls.get(pk), llm and llm.pk] for pk, own in of_cases.items()}
