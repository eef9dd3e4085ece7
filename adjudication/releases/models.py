import uuid

from django.db import models

from projects.append_only import AppendOnly
from projects.models import Member, Project


class Release(AppendOnly):
    project = models.ForeignKey(Project, models.PROTECT, related_name="releases")
    version = models.CharField(max_length=40)
    provisional = models.BooleanField()
    is_public = models.BooleanField(default=False, help_text="It holds only the allowed fields.")
    is_imported = models.BooleanField(default=False, help_text="Another server froze it.")
    case_count = models.PositiveIntegerField()
    held_out_count = models.PositiveIntegerField(default=0)
    # Each path in the release, with the hash under which its bytes are stored.
    files = models.JSONField()
    # The same for the record of the held-out cases, which is never exported.
    held_out_files = models.JSONField(default=dict)
    created_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    # What was stored after this is not in it, and freezing can take minutes. Null where it is not known.
    snapshot_at = models.DateTimeField(null=True)
    # Set by a purge, which also empties both. The row stays, so that the version is never used again.
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_because = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "version"], name="one_release_per_version")]

    def __str__(self) -> str:
        return self.version

    @property
    def folder_name(self) -> str:
        return f"{self.project.slug}-{self.version}"

    @property
    def stored_files(self) -> list[tuple[str, str]]:
        return [*self.files.items(), *self.held_out_files.items()]

    @property
    def withdrawal(self) -> str:
        """What to tell someone who asks for a release that was withdrawn."""
        return (
            f"Release {self} was withdrawn on {self.withdrawn_at:%Y-%m-%d} by a purge "
            f"(“{self.withdrawn_because}”), and its files are deleted. Freeze a new version."
        )


class Statement(models.Model):
    """What the lead says in the card of the next releases."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    description = models.TextField(blank=True)
    rationale = models.TextField(blank=True)
    ethics = models.TextField(blank=True)
    licence = models.CharField(max_length=200, blank=True)
    url = models.CharField(max_length=500, blank=True)
    creator = models.CharField(max_length=200, blank=True)
    # One for all releases, so that one search finds any of them in a training corpus.
    canary = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return f"Statement of project {self.pk}"


class FaceStatement(AppendOnly):
    """A curator's word on the face in a head volume. The latest for a stack holds."""

    class Says(models.TextChoices):
        DEFACED = "defaced", "Defaced"
        NO_FACE = "no_face", "Does not include the face"
        CONSENT = "consent", "Consent covers the face"
        WITHDRAWN = "withdrawn", "Statement withdrawn"

    project = models.ForeignKey(Project, models.PROTECT, related_name="face_statements")
    # Its hash, in whose place the purge of a blacked-out stack puts the copy's.
    stack = models.CharField(max_length=64)
    says = models.CharField(max_length=10, choices=Says)
    reason = models.TextField(blank=True)
    # Empty for a command run on the server.
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return self.get_says_display()
