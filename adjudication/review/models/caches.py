"""Caches, which `refreshing` and the reading plans can derive again."""

import uuid

from django.db import models

from adjudication.review.models.judgements import Phase
from cases.models import Case
from projects.models import Project


class CaughtUp(models.Model):
    """The project's change counter when its questions were last brought up to date."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="caught_up")
    change_count = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Caught up to {self.change_count}"


class CaseStanding(models.Model):
    """A cache of where a case stands."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="standing")
    status = models.CharField(max_length=20)
    grading = models.CharField(max_length=20)
    # The project's change counter when the case's caches were last rebuilt.
    change_count = models.PositiveBigIntegerField(default=0)
    # New with every refresh, which shows that one was overtaken by another.
    version = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return self.status


class WorkItem(models.Model):
    """A cache that counts a case's live questions which want answers, so the queue need not read them."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    phase = models.CharField(max_length=12, choices=Phase)
    wanted = models.PositiveSmallIntegerField()
    # The pseudonyms of those who have answered these questions, each between commas.
    answered_by = models.TextField()
    questions = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"{self.questions} questions"


class CaseWords(models.Model):
    """A cache of what the list's search looks through."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="words")
    # Repeated here, so that a search joins no other table.
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    plain = models.TextField(help_text="The id and the history, which a blind reader sees.")
    revealing = models.TextField(help_text="The title, the diagnosis and the tags.")

    def __str__(self) -> str:
        return f"Words of case {self.pk}"


class CaseFacet(models.Model):
    """A cache of a case's section, or of one of its tags, for the list's filters."""

    class Of(models.TextChoices):
        SECTION = "section"
        TAG = "tag"

    case = models.ForeignKey(Case, models.CASCADE, related_name="facets")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    of = models.CharField(max_length=10, choices=Of)
    value = models.CharField(max_length=200)

    class Meta:
        indexes = [models.Index(fields=["project", "of", "value", "case"])]

    def __str__(self) -> str:
        return self.value


class Selected(models.Model):
    """A cache of what a run's plan puts to readers of one trajectory. See `Selection`."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    run_number = models.PositiveIntegerField()
    whole = models.BooleanField()
    answers = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "run_number"], name="one_selection_per_trajectory")
        ]

    def __str__(self) -> str:
        return f"Selection from run {self.run_number}"
