from functools import cached_property
from typing import Any

from django.db import models

from adjudication.trajectories.records import RunSettings, load_trajectory
from cases.models import Case, Revision
from projects.append_only import AppendOnly
from projects.models import Member, Project


class Run(models.Model):
    class State(models.TextChoices):
        STAGED = "staged"
        PUBLISHED = "published"
        # By a fuller file of the same run, which takes over its name and number.
        SUPERSEDED = "superseded"
        # It gives up its name and keeps its number. Its `withdrawals` say why.
        WITHDRAWN = "withdrawn"

    project = models.ForeignKey(Project, models.PROTECT, related_name="runs")
    # What stands for the run wherever its name would unblind someone.
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=200)
    state = models.CharField(max_length=12, choices=State, default=State.STAGED)
    values = models.JSONField()
    # Why each case that ended without an answer has none, by the case's key.
    failures = models.JSONField(default=dict)
    # The keys of those that are the model's own doing, and so count as wrong. The others are missing.
    own_failures = models.JSONField(default=list)
    extra = models.JSONField(default=dict)
    imported_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(
                fields=["project", field], condition=models.Q(state="published"), name=f"one_run_per_{field}"
            )
            for field in ("name", "number")
        ]

    def __str__(self) -> str:
        return f"Run {self.number}"

    @property
    def is_withdrawn(self) -> bool:
        return self.state == self.State.WITHDRAWN

    @cached_property
    def settings(self) -> RunSettings:
        return RunSettings.model_validate(self.values)


class Withdrawal(AppendOnly):
    """A run was withdrawn, or restored. The reason may name a model, so the audit trail does not have it."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="withdrawals")
    restores = models.BooleanField(default=False)
    reason = models.TextField(blank=True)
    # Empty for a command run on the server.
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Withdrawal {self.pk}"


class Trajectory(AppendOnly):
    run = models.ForeignKey(Run, models.CASCADE, related_name="trajectories")
    case = models.ForeignKey(Case, models.PROTECT, related_name="trajectories")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=20)
    data = models.JSONField()
    # The rest of the source's entry, such as prompts and raw replies. Readers never get it.
    extra = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "case"], name="one_trajectory_per_case")]

    def __str__(self) -> str:
        return f"Trajectory {self.pk}"

    @cached_property
    def record(self) -> Any:
        """The record of its kind."""
        return load_trajectory(self.data)


class Verdict(AppendOnly):
    trajectory = models.ForeignKey(Trajectory, models.CASCADE, related_name="verdicts")
    judge = models.CharField(max_length=40)
    data = models.JSONField()

    def __str__(self) -> str:
        return f"Verdict {self.pk}"
