"""What the language-model judge was asked and has said."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import models
from django.db.models import QuerySet

from adjudication.gold.case_data import QuestionKey
from adjudication.judges.verdicts import LlmGrades
from adjudication.trajectories.records import Remark
from cases.models import Case
from projects.append_only import AppendOnly
from projects.models import Job, Project

Cases = QuerySet[Case] | Sequence[int]


class LlmJudge(AppendOnly):
    """The choice of a language model as the project's `llm` judge. The latest row is in force."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="llm_judges")
    model = models.CharField(max_length=200)
    prompt_version = models.PositiveSmallIntegerField()
    # In words, the options that can change a grade. With others, a model is another judge.
    variant = models.CharField(max_length=200, blank=True)
    # As they were given, to start it again with.
    options = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.version

    @property
    def version(self) -> str:
        return ", ".join(filter(None, (self.model, f"prompt {self.prompt_version}", self.variant)))


class LlmCall(AppendOnly):
    """One reply of a judging model, and what it cost. An unreadable or spoilt one has no grades."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    endpoint = models.CharField(max_length=200)
    model = models.CharField(max_length=200)
    prompt_version = models.PositiveSmallIntegerField()
    variant = models.CharField(max_length=200, blank=True)
    input_tokens = models.PositiveBigIntegerField()
    output_tokens = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"Call {self.pk}"


class LlmGrade(AppendOnly):
    """A model's answer to a question that physicians could be asked. It lapses when the basis moves."""

    call = models.ForeignKey(LlmCall, models.PROTECT, related_name="grades")
    kind = models.CharField(max_length=40)
    subject = models.TextField()
    basis = models.CharField(max_length=32)
    score = models.PositiveSmallIntegerField()
    sure = models.BooleanField()
    reason = models.TextField()

    class Meta:
        verbose_name = "language-model grade"

    def __str__(self) -> str:
        return f"Grade {self.pk}"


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
