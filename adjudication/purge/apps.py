from collections.abc import Collection
from typing import Any

from django.apps import AppConfig

from adjudication.releases.signals import deletions_due, purged_text_stored


class PurgeConfig(AppConfig):
    name = "adjudication.purge"

    def ready(self) -> None:
        from adjudication.purge.text_fields import clean_rows_when_stored

        clean_rows_when_stored()
        purged_text_stored.connect(_purge_again)
        deletions_due.connect(_delete)


# These import late, since few processes ever purge.
def _purge_again(**given: Any) -> str:
    from adjudication.purge.purging import purge_again

    return purge_again(given["project"], given["identifier"], given["by"])


def _delete(blobs: Collection[str] = (), **_: Any) -> list[str]:
    from adjudication.purge.models import OwedDeletion
    from adjudication.purge.pending_deletions import UNFINISHED, finish_purges

    if blobs:
        OwedDeletion.objects.create(blobs=sorted(blobs))
    return [] if finish_purges() else [UNFINISHED]
