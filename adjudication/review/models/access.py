"""What decides who may read which case, and which trajectories are read."""

from django.db import models
from django.utils import timezone

from adjudication.trajectories.models import Run
from cases.models import Case
from projects.append_only import AppendOnly
from projects.models import Member, Project, Role


class ExposureType(models.TextChoices):
    REFERENCE = "reference", "the reference"
    CASE_ANSWERS = "case_answers", "others' answers on the case"
    TRAJECTORY_ANSWERS = "trajectory_answers", "others' grades"
    RUN_IDENTITY = "run_identity", "models' names and automatic grades"
    EPISODE = "episode", "the case, as a doctor's episode"
    POINTS = "points", "where a player put the lesion"


class Exposure(AppendOnly):
    """The record that someone was shown what a blind reader must not see."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="exposures")
    case = models.ForeignKey(Case, models.PROTECT, related_name="exposures")
    of = models.CharField(max_length=20, choices=ExposureType)
    # Runs with a higher number came later, and can still be read blind.
    through_run = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["member", "case", "of", "through_run"], name="one_exposure_of_each"
            )
        ]

    def __str__(self) -> str:
        return f"Exposure to {self.of}"


class Reservation(models.Model):
    """A case that waits to be played by a doctor, who must not be shown it meanwhile."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="reservations")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.PROTECT, related_name="reservations")
    is_paused = models.BooleanField(default=False, help_text="Its run is cancelled, and may be resumed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "case"], name="one_reservation_per_episode")]

    def __str__(self) -> str:
        return f"Reservation {self.pk}"


class Assignment(models.Model):
    """A case that comes first for one person, and on which their place is held against others."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    role = models.CharField(max_length=12, choices=Role)
    case = models.ForeignKey(Case, models.PROTECT, related_name="assignments")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "role", "case"], name="one_assignment_per_role")
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"


class Recusal(AppendOnly):
    """Someone has stepped back from a case for good, in every role."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="recusals")
    case = models.ForeignKey(Case, models.PROTECT, related_name="recusals")
    reason = models.TextField()
    recorded_by = models.ForeignKey(Member, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "case"], name="one_recusal_per_case")]

    def __str__(self) -> str:
        return f"Recusal {self.pk}"


class Draw(AppendOnly):
    """The seed of the drawn order. All runs share it, so one sitting on a case serves each one's sample."""

    project = models.OneToOneField(Project, models.PROTECT, related_name="+")
    seed = models.PositiveBigIntegerField()

    def __str__(self) -> str:
        return f"Seed {self.seed}"


class ReadingPlan(AppendOnly):
    """How much of a run is read, and how deeply. The latest is in force."""

    class Kind(models.TextChoices):
        EVERYTHING = "everything", "Everything"
        SAMPLE = "sample", "A random sample of a set size"
        UNTIL_NARROW = "until_narrow", "A random sample, until narrow enough"
        UNSURE = "unsure", "What the automatic judge is unsure of"

    project = models.ForeignKey(Project, models.PROTECT, related_name="reading_plans")
    # Not a key, since a fuller file of the run takes over its number, and with it the plan.
    run_number = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    size = models.PositiveIntegerField(null=True)
    half_width = models.FloatField(null=True)
    # Empty for the protocol's.
    depth = models.CharField(max_length=12, blank=True, default="")
    # Empty for a command run on the server.
    chosen_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Plan for run {self.run_number}"


class Opening(AppendOnly):
    """A plan has put this many of the drawn order to readers."""

    plan = models.ForeignKey(ReadingPlan, models.PROTECT, related_name="openings")
    count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Opening of {self.count}"
