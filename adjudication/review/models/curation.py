"""What curators decide, and what physicians ask them to look at."""

from django.db import models

from adjudication.review.models.judgements import Question
from cases.models import Case
from projects.append_only import AppendOnly
from projects.models import Member


class CuratorDecision(AppendOnly):
    case = models.ForeignKey(Case, models.PROTECT, related_name="decisions")
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=12)
    basis = models.CharField(max_length=32)
    rubrics = models.CharField(max_length=32, blank=True)
    edited = models.BooleanField(default=False)
    ask_again = models.BooleanField(default=False)
    reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.kind


class Concern(models.Model):
    """Something that a physician wants a curator or the lead to look at."""

    class About(models.TextChoices):
        CASE = "case"
        INSTRUCTIONS = "instructions"

    case = models.ForeignKey(Case, models.PROTECT, related_name="concerns")
    question = models.ForeignKey(Question, models.PROTECT, null=True, related_name="+")
    about = models.CharField(max_length=12, choices=About, default=About.CASE)
    raised_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    closed_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Concern {self.pk}"
