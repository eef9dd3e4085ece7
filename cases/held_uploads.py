"""Uploads that wait for their uploader to check a preview."""

import uuid
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from cases.models import HeldUpload
from projects.models import Member
from projects.purged_text import purged_texts
from scoring.errors import InputError

KEPT_FOR = timedelta(days=1)


def hold(member: Member, what: str, file: "File[bytes]", file_name: str, **details: Any) -> HeldUpload:
    file_name = purged_texts(member.project).cleaned(file_name)
    # The row comes first, so that a file that was half written expires with it.
    held = member.held_uploads.create(
        what=what, stored=f"uploads/{uuid.uuid4().hex}", file_name=file_name, details=details
    )
    try:
        default_storage.save(held.stored, file)
    except Exception:
        discard(held)
        raise
    return held


def waiting_for(member: Member) -> QuerySet[HeldUpload]:
    discard_expired()
    return member.held_uploads.order_by("-pk")


def open_held(held: HeldUpload) -> "File[bytes]":
    if not default_storage.exists(held.stored):
        raise InputError("The uploaded file is no longer on the server. Upload it again.")
    return default_storage.open(held.stored, "rb")


def discard(held: HeldUpload) -> None:
    default_storage.delete(held.stored)
    HeldUpload.objects.filter(pk=held.pk).delete()


def discard_expired() -> None:
    for held in HeldUpload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).defer("details"):
        discard(held)
