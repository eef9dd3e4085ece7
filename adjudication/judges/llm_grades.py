"""Reading the language-model judge's stored grades."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from adjudication.gold.case_data import QuestionKey
from adjudication.judges.models import LlmGrade, LlmJudge
from adjudication.judges.verdicts import LlmGrades
from adjudication.trajectories.records import Remark
from cases.models import Case
from projects.models import Project

Cases = QuerySet[Case] | Sequence[int]


def current_judge(project: Project) -> LlmJudge | None:
    """One model grades every run, so that runs compare: the one that was used last."""
    return project.llm_judges.order_by("pk").last()


def current_grades(project: Project, cases: Cases | None = None) -> LlmGrades:
    judge = current_judge(project)
    return grades_by(judge, cases) if judge else LlmGrades()


def grades_by(judge: LlmJudge, cases: Cases | None = None) -> LlmGrades:
    grades = LlmGrade.objects.filter(
        call__case__project=judge.project_id,
        call__model=judge.model,
        call__prompt_version=judge.prompt_version,
        call__variant=judge.variant,
        **{} if cases is None else {"call__case__in": cases},
    )
    by_case: dict[str, dict[QuestionKey, Remark]] = defaultdict(dict)
    # Two jobs at once may both have asked. The first grade stands.
    for key, kind, subject, basis, score, sure, reason in grades.order_by("-pk").values_list(
        "call__case__key", "kind", "subject", "basis", "score", "sure", "reason"
    ):
        remark = Remark(kind=kind, subject=subject, score=score, sure=sure, reason=reason)
        by_case[key][QuestionKey(kind, subject, basis)] = remark
    return LlmGrades(judge.version, dict(by_case))
