"""Stored pictures as they are shown, and their thumbnails.

An earlier version stored some deep or transparent. Their rows stay, and a plain copy is shown.
"""

import hashlib
import io
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import IO, TypeVar

from django.db.models import F
from PIL import Image as Pillow
from PIL import ImageOps

from cases.evidence import Picture
from cases.formats.picture_tones import hides_detail
from cases.formats.pictures import as_shown, open_picture
from cases.models import Image
from cases.pictures import claim_pictures, store_if_lost
from cases.record_base import Record
from cases.records import BaseCase
from projects.models import Project
from projects.progress import Progress, in_batches
from projects.storage import open_blob, store_blob
from projects.transactions import writing

AnyRecord = TypeVar("AnyRecord", bound=Record)

# Twice the size at which the list shows thumbnails, for dense screens.
_THUMBNAIL_SIDE = 104


def shown_picture(sha256: str) -> bytes:
    with open_blob(sha256) as file:
        return as_shown(file.read())


def open_shown(image: Image) -> IO[bytes]:
    is_plain = image.media_type != "image/png" or image.plain_copy == image.sha256
    return open_blob(image.sha256) if is_plain else io.BytesIO(shown_picture(image.sha256))


def store_plain_copies(project: Project, progress: Progress) -> None:
    """Each picture is looked at once."""
    pictures = project.images.exclude(sha256__in=project.blackouts.values("original"))
    unknown = list(pictures.filter(media_type="image/png", plain_copy=""))
    for some in in_batches(unknown, 200, "Checking images", progress):
        plain = [image.pk for image in some if not _store_copy(project, image)]
        with writing(project):
            Image.objects.filter(pk__in=plain).update(plain_copy=F("sha256"))


def _store_copy(project: Project, image: Image) -> bool:
    """Whether it is anything but a plain picture."""
    try:
        data = shown_picture(image.sha256)
    except FileNotFoundError:
        return True
    if (copy := hashlib.sha256(data).hexdigest()) == image.sha256:
        return False
    with writing(project):
        # It may have been purged meanwhile.
        if Image.objects.filter(pk=image.pk).update(plain_copy=copy):
            claim_pictures(project, {store_blob(data): image.media_type})
    store_if_lost([copy], lambda _: data)
    return True


def plain_copies(project: Project) -> dict[str, str]:
    """The hash of each stored copy, by its original's."""
    copied = project.images.exclude(plain_copy="").exclude(plain_copy=F("sha256"))
    return dict(copied.values_list("sha256", "plain_copy"))


def hide_detail(project: Project, hashes: set[str], progress: Progress) -> bool:
    """Whether any of these stored files has something under its transparency."""
    store_plain_copies(project, progress)
    for sha256 in hashes & plain_copies(project).keys():
        with open_blob(sha256) as file, open_picture(file.read()) as picture:
            if hides_detail(picture):
                return True
    return False


def with_copies(record: AnyRecord, copies: Mapping[str, str]) -> AnyRecord:
    """Each picture keeps the hash of its pixels, so that no question changes."""
    text = record.model_dump_json()
    swapped = re.sub('(?<=")[0-9a-f]{64}(?=")', lambda found: copies.get(found[0], found[0]), text)
    return record if swapped == text else type(record).model_validate_json(swapped)


def shown_hashes(stored: Iterable[str]) -> dict[str, str]:
    """For each of these stored pictures, the hash that it would have if it were imported today."""
    found = {}
    for sha256 in stored:
        with suppress(FileNotFoundError):
            found[sha256] = hashlib.sha256(shown_picture(sha256)).hexdigest()
    return found


def keep_pictures(record: BaseCase, earlier: BaseCase) -> BaseCase:
    """A picture that is shown just as an earlier one is takes that one's hashes, on which answers rest."""
    held = {picture.sha256: picture for picture in earlier.all_pictures() if picture.sha256}
    arriving = {picture.sha256 for picture in record.all_pictures() if picture.sha256}
    if arriving - held.keys():
        held = {copy: held[old] for old, copy in shown_hashes(held.keys() - arriving).items()} | held

    def kept(picture: Picture) -> Picture:
        old = held.get(picture.sha256)
        return picture.model_copy(update={"sha256": old.sha256, "pixels": old.pixels}) if old else picture

    units = (u.model_copy(update={"pictures": tuple(map(kept, u.pictures))}) for u in record.evidence)
    figures = (f.model_copy(update={"picture": f.picture and kept(f.picture)}) for f in record.figures)
    changed = record.model_copy(update={"evidence": tuple(units), "figures": tuple(figures)})
    return changed.following_pictures_of(record)


def make_thumbnail(file: IO[bytes], side: int = _THUMBNAIL_SIDE) -> bytes:
    """Of a picture as it is shown. It is a JPEG without the original's metadata."""
    with Pillow.open(file) as original:
        original.draft(None, (side * 2, side * 2))
        picture = ImageOps.exif_transpose(original)
    buffer = io.BytesIO()
    shrunk(picture, side).save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def shrunk(picture: Pillow.Image, side: int) -> Pillow.Image:
    """In RGB, and no longer than ``side``."""
    picture = picture.convert("RGB")
    picture.thumbnail((side, side))
    return picture
