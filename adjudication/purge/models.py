from django.db import models


class OwedDeletion(models.Model):
    """The files that a purge has yet to delete. It is stored with the purge, so a kill cannot lose it."""

    blobs = models.JSONField(default=list)
    uploads = models.JSONField(default=list)
    # The fields of each Stack row that was deleted.
    stacks = models.JSONField(default=list)
    # The ids of the stacks that lose only their DICOM headers.
    headers = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"Owed deletion {self.pk}"
