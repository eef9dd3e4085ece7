"""Training, instructions, qualifications and reminders."""

from django.db import models

from cases.models import Case
from projects.append_only import AppendOnly
from projects.models import Member, Project


class TrainingCase(models.Model):
    """A settled case on which readers practise."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="training")

    def __str__(self) -> str:
        return f"Training case {self.pk}"


class Acknowledgement(AppendOnly):
    """The record that someone has read the instructions of one version of the protocol."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="acknowledgements")
    protocol = models.ForeignKey("projects.Protocol", models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "protocol"], name="one_acknowledgement")]

    def __str__(self) -> str:
        return f"Acknowledgement {self.pk}"


class Qualification(models.Model):
    """An empty one means that the member was asked, and did not say."""

    class Level(models.TextChoices):
        STUDENT = "student", "Student"
        RESIDENT = "resident", "Resident or registrar"
        FELLOW = "fellow", "Fellow"
        ATTENDING = "attending", "Attending or consultant"
        OTHER = "other", "Other"

    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="qualification")
    speciality = models.CharField(max_length=100, blank=True)
    level = models.CharField(max_length=12, choices=Level, blank=True)
    years = models.PositiveSmallIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Qualification {self.pk}"


class ReminderSchedule(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    every_days = models.PositiveSmallIntegerField(default=0, help_text="0 sends none by itself.")
    failed_at = models.DateTimeField(null=True, help_text="Set while automatic reminders cannot be sent.")

    def __str__(self) -> str:
        return f"Every {self.every_days} days"


class LastReminder(models.Model):
    member = models.OneToOneField(Member, models.CASCADE, primary_key=True, related_name="+")
    sent_at = models.DateTimeField(null=True)
    claimed_until = models.DateTimeField(null=True, help_text="Some process is sending one.")

    def __str__(self) -> str:
        return f"Reminder of member {self.pk}"
