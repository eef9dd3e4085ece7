from django.db import models

from projects.append_only import AppendOnly
from projects.models import Member, Project


class Release(AppendOnly):
    project = models.ForeignKey(Project, models.PROTECT, related_name="releases")
    version = models.CharField(max_length=40)
    provisional = models.BooleanField()
    case_count = models.PositiveIntegerField()
    # Each path in the release, with the hash under which its bytes are stored.
    files = models.JSONField()
    created_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "version"], name="one_release_per_version")]

    def __str__(self) -> str:
        return self.version

    @property
    def folder_name(self) -> str:
        return f"{self.project.slug}-{self.version}"
