from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from projects.append_only import AppendOnly
from projects.secrets import decrypt, secret_hash
from projects.versions import version_of
from scoring.protocol import ProtocolSettings


class User(AbstractUser):
    name = models.CharField(max_length=150)
    is_owner = models.BooleanField(default=False, help_text="Leads the projects that commands create.")
    is_demo = models.BooleanField(default=False)
    wants_reminders = models.BooleanField(default=True)
    # Encrypted. Two-step sign-in is on while there is one, whether or not it can be decrypted.
    totp_secret = models.CharField(max_length=200, blank=True)
    # The half minute of the last code that was accepted, so that none works twice.
    totp_last_step = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name or self.username

    @property
    def has_second_factor(self) -> bool:
        return bool(self.totp_secret)

    @property
    def totp_key(self) -> str | None:
        """What the person's app has. None too if the site's secret key has changed since."""
        return decrypt(self.totp_secret) if self.has_second_factor else None

    def get_session_auth_hash(self) -> str:
        """A change of second factor ends the person's other sessions, as a change of password does."""
        usual = super().get_session_auth_hash()
        # The key itself, since encrypting it anew is no change.
        return secret_hash(usual + (self.totp_key or self.totp_secret)) if self.has_second_factor else usual


class RecoveryCode(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="recovery_codes")
    secret_hash = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"Recovery code {self.pk}"


class OutsideIdentity(models.Model):
    """Who a person is to an OpenID Connect provider."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")]

    def __str__(self) -> str:
        return self.subject


class SignInAttempt(models.Model):
    """One that failed, or has not ended. Both texts are hashes, since people mistype passwords as names."""

    account = models.CharField(max_length=64)
    address = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return f"Attempt {self.pk}"


class Project(models.Model):
    slug = models.SlugField(unique=True, max_length=60)
    name = models.CharField(max_length=150)
    # The name of its kind of benchmark. Blank until it has a case.
    kind = models.CharField(max_length=20, blank=True, default="")
    is_synthetic = models.BooleanField(default=False)
    requires_second_factor = models.BooleanField(default=False)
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


PSEUDONYM_PREFIX = "member-"


def pseudonym_of(number: int) -> str:
    return f"{PSEUDONYM_PREFIX}{number}"


class Member(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="members")
    # Empty for someone known only from a spreadsheet, who cannot sign in.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="memberships")
    name = models.CharField(max_length=150)
    number = models.PositiveIntegerField()
    # Empty for someone who has left. Their answers stay.
    roles = models.JSONField(default=list)
    # When they last lost a role. No invitation from before then gives them one.
    demoted_at = models.DateTimeField(null=True)
    # Caches of the declarations. A closed account has the member as whom its person goes on, and that
    # member has the keys of their closed accounts, which spares the queue a subquery in each condition.
    same_as = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    closed_accounts = models.JSONField(default=list)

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
        return pseudonym_of(self.number)

    @property
    def described(self) -> str:
        """For where a namesake is near."""
        return f"{self.name} ({self.user.username if self.user else 'from a spreadsheet'})"

    @property
    def accounts(self) -> list[int]:
        """The keys of all members who are this person."""
        return [self.pk, *self.closed_accounts]

    @property
    def version(self) -> str:
        """What a form about this member carries."""
        return version_of(self.roles, self.user_id, self.same_as_id, str(self.demoted_at))

    @property
    def leads(self) -> bool:
        return self.has(Role.LEAD)

    @property
    def manages(self) -> bool:
        return self.has(Role.LEAD, Role.CURATOR)

    @property
    def is_reader(self) -> bool:
        return self.has(Role.READER)

    @property
    def adjudicates(self) -> bool:
        return self.has(Role.ADJUDICATOR)


class Declaration(AppendOnly):
    """A lead's word on whether ``other`` is the same person as ``member``. The latest for a pair holds."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="declarations")
    member = models.ForeignKey(Member, models.PROTECT, related_name="+")
    other = models.ForeignKey(Member, models.PROTECT, related_name="+")
    is_same = models.BooleanField()
    reason = models.TextField()
    # For undoing it: the roles that ``other`` had, and those of them that were new to ``member``.
    roles = models.JSONField(default=list)
    gained = models.JSONField(default=list)
    by = models.ForeignKey(Member, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"Declaration {self.pk}"


class PasswordReset(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="resets")
    # Empty for a command run on the server.
    issued_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="resets")
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Password reset {self.pk}"

    @property
    def issuer(self) -> str:
        return self.issued_by.name if self.issued_by else "the site's operator"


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
    # Empty for all of its owner's projects.
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="+")
    is_read_only = models.BooleanField(default=False)
    # Whether a password alone could not have made it.
    had_second_factor = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()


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
    """A link of the project's chain. `audit_chain` explains the hashes."""

    created_at = models.DateTimeField(default=timezone.now)
    project = models.ForeignKey(Project, models.PROTECT, related_name="events")
    # Empty for a command run on the server.
    actor = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    actor_name = models.CharField(max_length=150, blank=True)
    action = models.CharField(max_length=40)
    summary = models.TextField()
    number = models.PositiveBigIntegerField()
    salt = models.CharField(max_length=32)
    summary_hash = models.CharField(max_length=64)
    rewrites = models.JSONField(default=dict)
    previous = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_event_per_number")]

    def __str__(self) -> str:
        return self.summary


class AuditHead(models.Model):
    """The last entry of a project's chain, so that entries cut off its end are missed."""

    project = models.OneToOneField(Project, models.PROTECT, primary_key=True, related_name="+")
    number = models.PositiveBigIntegerField(default=0)
    hash = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return self.hash


class PurgedText(models.Model):
    """A keyed hash of a text that was purged, or of an id or name that a purge changed. See `purged_text`."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="purged_texts")
    key_file = models.CharField(max_length=40)
    digest = models.CharField(max_length=64)
    # For a text: a short hash of its longest word, and how many words and signs it has.
    clue = models.CharField(max_length=4, blank=True)
    pieces = models.PositiveIntegerField(default=0)
    # For an id or a name.
    became = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Purged text {self.pk}"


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
    attempts_before_retry = models.PositiveIntegerField(default=0)
    # It ends as failed, since programs that wait for a job know only two endings.
    is_cancelled = models.BooleanField(default=False)
    # Until when a failed job can be tried again. Its upload is kept that long.
    retry_until = models.DateTimeField(null=True)
    lease_until = models.DateTimeField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["state", "lease_until"])]

    def __str__(self) -> str:
        return self.title

    @property
    def has_ended(self) -> bool:
        return self.state in (self.State.DONE, self.State.FAILED)

    @property
    def can_be_retried(self) -> bool:
        return self.retry_until is not None and self.retry_until > timezone.now()


class WorkerPulse(models.Model):
    """One row, which every worker keeps fresh."""

    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.seen_at.isoformat()
