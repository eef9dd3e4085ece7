import uuid

from django.db import models
from django.utils import timezone

from adjudication.episodes.rules import PlayedTurn, Position
from adjudication.trajectories.models import Run
from cases.models import Case, Revision
from cases.records import BaseCase
from projects.models import Job, Member


class Play(models.Model):
    """A run that is played here. Each episode becomes one of its trajectories on finishing."""

    class Player(models.TextChoices):
        AGENT = "agent"
        MODEL = "model"
        DOCTOR = "doctor"

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="play")
    player = models.CharField(max_length=10, choices=Player)
    # The agent or the doctor. Nobody else may take a step.
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="plays")
    seed = models.PositiveBigIntegerField(default=0)
    is_cancelled = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.run)


def corrected_findings(reference: BaseCase, record: BaseCase) -> dict[str, list[str]]:
    """By the unit's id."""
    proposed = {unit.id: unit.findings for unit in record.evidence}
    return {u.id: list(u.findings) for u in reference.evidence if tuple(u.findings) != proposed.get(u.id)}


class ReleasedCase(models.Model):
    """A case as a release has it, so that it can be played as it then stood."""

    version = models.CharField(max_length=40)
    case = models.ForeignKey(Case, models.PROTECT, related_name="released")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    # Each unit's `need` and `rank` in the release's gold, and any corrected `findings`, by its id.
    gold = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "version"], name="one_entry_per_release")]

    def __str__(self) -> str:
        return f"Case {self.case_id} of release {self.version}"

    @staticmethod
    def gold_of(reference: BaseCase, record: BaseCase) -> dict[str, object]:
        corrected = {id_: {"findings": lines} for id_, lines in corrected_findings(reference, record).items()}
        units = reference.evidence
        return {
            unit.id: {"need": unit.need, "rank": unit.rank} | corrected.get(unit.id, {}) for unit in units
        }

    @property
    def reference(self) -> BaseCase:
        record = self.revision.record
        units = tuple(unit.model_copy(update=self.gold[unit.id]) for unit in record.evidence)
        return record.model_copy(update={"evidence": units})


class Episode(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        PLAYING = "playing"
        FINISHED = "finished"
        FAILED = "failed"
        # Its doctor has seen the case elsewhere. It is neither scored nor counted as failed.
        DROPPED = "dropped"

    # Random, so that an agent cannot tell which case it has.
    token = models.UUIDField(unique=True, default=uuid.uuid4)
    play = models.ForeignKey(Play, models.PROTECT, related_name="episodes")
    case = models.ForeignKey(Case, models.PROTECT, related_name="episodes")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # Pinned when the episode starts.
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    # A hash of the key that it was started with, so that a retry gets the same episode.
    started_with = models.CharField(max_length=32, blank=True)
    # In a passive setting, the ids of the units that come with each turn.
    schedule = models.JSONField(default=list)
    # The written findings that gold had corrected when it started, by the unit's id.
    findings = models.JSONField(default=dict)
    turns = models.JSONField(default=list)
    # It was put back after failing, so another failure says little about the endpoint.
    has_failed = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["play", "case"], name="one_episode_per_case")]
        indexes = [models.Index(fields=["play", "state"])]

    def __str__(self) -> str:
        return f"Episode {self.pk}"

    @property
    def pinned(self) -> BaseCase:
        if self.revision is None:
            raise Revision.DoesNotExist
        record = self.revision.record
        if not self.findings:
            return record
        units = (
            unit.model_copy(update={"findings": tuple(self.findings.get(unit.id, unit.findings))})
            for unit in record.evidence
        )
        return record.model_copy(update={"evidence": tuple(units)})

    @property
    def position(self) -> Position:
        """Only an episode that the engine plays has one, and not one that follows a script."""
        turns = tuple(map(PlayedTurn.model_validate, self.turns))
        return Position(self.pinned, self.play.run.settings, self.schedule, turns)


class Runner(models.Model):
    """What plays a model's run: a job or a command, and only one at a time."""

    play = models.OneToOneField(Play, models.PROTECT, primary_key=True, related_name="runner")
    # The operator's name for it, and never its address.
    endpoint = models.CharField(max_length=200)
    concurrency = models.PositiveSmallIntegerField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    holder = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    # Why it stopped before the end.
    error = models.TextField(blank=True)
    # The endpoint's last error, while a request is being tried again.
    trouble = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Runner {self.pk}"

    @property
    def is_held(self) -> bool:
        return self.lease_until is not None and self.lease_until > timezone.now()

    @property
    def is_active(self) -> bool:
        return self.is_held or (self.job is not None and not self.job.has_ended)


class ModelCall(models.Model):
    """One reply that was paid for. It is stored before it is played, so that it is never bought twice."""

    episode = models.ForeignKey(Episode, models.PROTECT, related_name="calls")
    turn = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    # Why it could not be played. Empty if it could.
    problem = models.TextField(blank=True)
    response_format = models.CharField(max_length=12)
    # The options as the endpoint accepted them, and what was done to each picture that had to change.
    request_fields = models.JSONField(default=dict)
    changed_pictures = models.JSONField(default=list)
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    # It counts only as a cost: the endpoint spoilt it, or the model was given the turn afresh.
    is_written_off = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Call {self.pk}"
