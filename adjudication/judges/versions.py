"""What changes whenever a case's data or its language-model grades do. Stored caches are stamped with it."""

from collections.abc import Sequence

from django.db.models import Count

from adjudication.judges.models import LlmCall, current_judge
from adjudication.review.case_versions import case_versions
from projects.models import Project


def judged_versions(project: Project, among: Sequence[int] | None = None) -> dict[int, object]:
    llm = current_judge(project)
    # They are only ever added.
    calls = dict(LlmCall.objects.filter(case__project=project).values_list("case").annotate(Count("pk")))
    return {pk: [own, calls.get(pk), llm and llm.pk] for pk, own in case_versions(project, among).items()}
