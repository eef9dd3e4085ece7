"""Projects share the file of a picture, so one may delete it as unused while another is storing it."""

from collections.abc import Callable, Iterable, Mapping

from cases.models import Image
from projects.models import Project
from projects.storage import has_blob, store_blob
from projects.transactions import lock_blobs, writing


def claim_pictures(project: Project, media_types: Mapping[str, str], *, are_plain: bool = True) -> None:
    """From now on no other project deletes their files. Follow it with ``store_if_lost``."""
    if media_types:
        with writing(project):
            lock_blobs()
            images = (
                Image(project=project, sha256=key, media_type=kind, plain_copy=key if are_plain else "")
                for key, kind in media_types.items()
            )
            Image.objects.bulk_create(images, ignore_conflicts=True)


def store_if_lost(hashes: Iterable[str], read: Callable[[str], bytes]) -> None:
    for sha256 in hashes:
        # One that has no row any more was purged meanwhile.
        if not has_blob(sha256) and Image.objects.filter(sha256=sha256).exists():
            store_blob(read(sha256))
