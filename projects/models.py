from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models

from projects.append_only import AppendOnly
from scoring.protocol import ProtocolSettings


class User(AbstractUser):
    name = models.CharField(max_length=150)
    is_owner = models.BooleanField(default=False, help_text="Leads the projects that commands create.")
    is_demo = models.BooleanField(default=False)
    wants_reminders = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.name or self.username


class Project(models.Model):
    slug = models.SlugField(unique=True, max_length=60)
    name = models.CharField(max_length=150)
    is_synthetic = models.BooleanField(default=False)
    # Rises whenever cases, runs or the protocol change, so that review knows when to catch up.
    change_count = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    LEAD = "lead"
    CURATOR = "curator"
    READER = "reader"
    ADJUDICATOR = "adjudicator"
    AGENT = "agent"


class Member(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="members")
    # Empty for someone known only from a spreadsheet, who cannot sign in.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="memberships")
    name = models.CharField(max_length=150)
    number = models.PositiveIntegerField()
    # Empty for someone who has left. Their answers stay.
    roles = models.JSONField(default=list)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["project", "user"], name="one_membership_per_project"),
            models.UniqueConstraint(fields=["project", "number"], name="one_number_per_member"),
        ]

    def __str__(self) -> str:
        return self.name

    def has(self, *roles: Role) -> bool:
        return any(role in self.roles for role in roles)

    @property
    def pseudonym(self) -> str:
        return f"member-{self.number}"

    @property
    def leads(self) -> bool:
        return self.has(Role.LEAD)

    @property
    def manages(self) -> bool:
        return self.has(Role.LEAD, Role.CURATOR)

    @property
    def reads(self) -> bool:
        return self.has(Role.READER)

    @property
    def adjudicates(self) -> bool:
        return self.has(Role.ADJUDICATOR)


class Invitation(models.Model):
    # Empty for the link that creates the site's first account.
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="invitations")
    # Set when the invitation hands over the answers of a member who could not sign in.
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    issued_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="invitations")
    label = models.CharField(max_length=150, blank=True)
    roles = models.JSONField(default=list)
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.label or "Invitation"


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    secret_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Protocol(AppendOnly):
    project = models.ForeignKey(Project, models.PROTECT, related_name="protocols")
    version = models.PositiveIntegerField()
    values = models.JSONField()
    reason = models.TextField(blank=True)
    created_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    change_count = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["version"]
        constraints = [models.UniqueConstraint(fields=["project", "version"], name="one_protocol_version")]

    def __str__(self) -> str:
        return f"Protocol {self.version}"

    @cached_property
    def settings(self) -> ProtocolSettings:
        return ProtocolSettings.model_validate(self.values)


class AuditEvent(AppendOnly):
    project = models.ForeignKey(Project, models.PROTECT, related_name="events")
    # Empty for a command run on the server.
    actor = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=40)
    summary = models.TextField()

    def __str__(self) -> str:
        return self.summary


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    project = models.ForeignKey(Project, models.PROTECT, related_name="jobs")
    started_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    title = models.CharField(max_length=200)
    task = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    upload = models.CharField(max_length=300, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    stage = models.CharField(max_length=200, blank=True)
    done = models.PositiveBigIntegerField(default=0)
    total = models.PositiveBigIntegerField(default=0)
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    attempts = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["state", "lease_until"])]

    def __str__(self) -> str:
        return self.title

    @property
    def has_ended(self) -> bool:
        return self.state in (self.State.DONE, self.State.FAILED)
