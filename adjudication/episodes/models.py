import uuid

from django.db import models

from adjudication.episodes.protocol import PlayedTurn, Position
from adjudication.trajectories.models import Run
from cases.models import Case, Revision
from projects.models import Member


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


class Episode(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        PLAYING = "playing"
        FINISHED = "finished"
        FAILED = "failed"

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
    turns = models.JSONField(default=list)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["play", "case"], name="one_episode_per_case")]
        indexes = [models.Index(fields=["play", "state"])]

    def __str__(self) -> str:
        return f"Episode {self.pk}"

    @property
    def position(self) -> Position:
        if self.revision is None:
            raise Revision.DoesNotExist
        turns = tuple(map(PlayedTurn.model_validate, self.turns))
        return Position(self.revision.record, self.play.run.settings, self.schedule, turns)
