"""What language-model judges were asked and have said. An imported judge's grades are kept the same way."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models import QuerySet

from adjudication.gold.case_data import QuestionKey
from adjudication.judges.verdicts import LlmGrades, in_words, is_undivided
from adjudication.trajectories.records import Remark
from cases.models import Case
from projects.append_only import AppendOnly
from projects.models import Job, Project
from scoring.judge_names import JURY

Cases = QuerySet[Case] | Sequence[int]
IMPORTED = "imported"
AT_ENDPOINT = "at endpoint "


class LlmJudge(AppendOnly):
    """One version of a judge whose grades are stored, or one choice of the jury. The latest is in force."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="llm_judges")
    source = models.CharField(
        max_length=20,
        default="llm",
        choices=[("llm", "Language model"), (IMPORTED, "Imported"), (JURY, "Jury")],
    )
    # Empty for the plain `llm`, and for the jury.
    name = models.CharField(max_length=80, blank=True, default="")
    # An imported judge has its name here, and a prompt version of 0.
    model = models.CharField(max_length=200)
    prompt_version = models.PositiveSmallIntegerField()
    # In words, all else that can change a grade. With another, a model is another judge.
    variant = models.CharField(max_length=200, blank=True)
    # As they were given, to start it again with. The jury's are its `members`.
    options = models.JSONField(default=dict)
    endpoint = models.CharField(max_length=200, blank=True, default="")
    instructions = models.TextField(blank=True, default="")
    # A row that has a reason takes this version out of force.
    withdrawn_because = models.TextField(blank=True, default="")

    def __str__(self) -> str:
        return self.version

    @property
    def key(self) -> str:
        """As `score --judge` takes it."""
        return f"{self.source}:{self.name}" if self.name else self.source

    @property
    def version(self) -> str:
        if self.source == IMPORTED:
            return self.variant
        return ", ".join(filter(None, (self.model, f"prompt {self.prompt_version}", self.variant)))

    @property
    def identity(self) -> str:
        """The same for one judge under two names, or at two endpoints."""
        return self.version.partition(f", {AT_ENDPOINT}")[0]

    @property
    def of_calls(self) -> dict[str, Any]:
        """The fields by which its calls are known."""
        return {"model": self.model, "prompt_version": self.prompt_version, "variant": self.variant}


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


def current_judge(project: Project, key: str = "llm") -> LlmJudge | None:
    """One version grades every run, so that runs compare: the one that was used last."""
    source, _, name = key.partition(":")
    latest = project.llm_judges.filter(source=source, name=name).order_by("pk").last()
    return None if latest and latest.withdrawn_because else latest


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
        if judge.source == IMPORTED and is_undivided(subject):
            by_case[key][QuestionKey(kind, in_words(subject), basis)] = remark
    return LlmGrades(judge.version, dict(by_case))
