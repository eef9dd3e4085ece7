"""Storing stacks, and reading their frames back.

A stack has a folder of its own and shares no file, so that a purge can remove it whole.
"""

import gzip
import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.crypto import salted_hmac

from cases.checks.picture_text import LineKind
from cases.evidence import StackRef
from cases.imaging.frame_values import unpack
from cases.imaging.painting import frame_hashes, painted_stack
from cases.imaging.slices import FoundStack
from cases.models import BurnedInText, Revision, Stack
from cases.removed_images import PurgedImageError, RemovedImages, Successor
from projects.identifier_pattern import readings_of_bytes
from projects.models import Project
from projects.purged_text import purged_texts
from scoring.errors import InputError

_PARTS = ("frame", "header")
_SAME_AS = b"same as frame "


def reference_to(found: FoundStack) -> StackRef:
    sha256 = hashlib.sha256(f"{found.manifest.model_dump_json()}{found.pixels}".encode()).hexdigest()
    return StackRef(sha256=sha256, pixels=found.pixels, frames=len(found.manifest.frames))


def store_stack(
    project: Project, found: FoundStack, on_frame: Callable[[], object] = lambda: None
) -> StackRef:
    """Returns its clean copy instead, if the project has blacked out this series or some of its frames."""
    removed, original = RemovedImages(project), reference_to(found).sha256
    same = removed.successor(original) or removed.successor_of_pixels(found.pixels)
    if not (successors := [same] if same else _sharing_frames(removed, found)):
        return _store(project, found, on_frame)
    steps = [removed.boxes_for(each) for each in successors]
    stored = project.stacks.filter(sha256=same.sha256).first() if same else None
    # The same pixels with another geometry get a copy of their own, where the boxes are known.
    if stored and (original in removed or not all(steps)):
        return stored.reference
    if not all(steps):
        raise PurgedImageError
    boxes = [box for step in steps for box in step]
    copy = _store(project, painted_stack(found, boxes), on_frame)
    first = project.blackouts.get(original=successors[0].replaces[0])
    made = {"replacement": copy.sha256, "boxes": boxes}
    facts = {"pixels": found.pixels, "keeps_answers": first.keeps_answers, "identifies": first.identifies}
    project.blackouts.update_or_create(
        original=original, defaults=made, create_defaults=made | facts | {"part_of": first.part_of or first}
    )
    return copy


def _sharing_frames(removed: RemovedImages, found: FoundStack) -> list[Successor]:
    rows = removed.project.blackouts.order_by("pk").values_list("original", "frames")
    known = {original: frames for original, frames in rows if frames} if removed else {}
    frames = set(frame_hashes(found)) if known else set()
    sharing = (original for original in known if not frames.isdisjoint(known[original]))
    return list(filter(None, map(removed.successor, sharing)))


def _store(project: Project, found: FoundStack, on_frame: Callable[[], object]) -> StackRef:
    reference = reference_to(found)
    if not project.stacks.filter(sha256=reference.sha256).exists():
        stack = Stack(project=project, sha256=reference.sha256)
        first_with: dict[bytes, int] = {}
        has_headers = not _holds_purged_text(project, found)
        for frame in range(reference.frames):
            header = found.header(frame) if has_headers else b""
            # The frames of a multi-frame file share a header that grows with their number.
            if header and (first := first_with.setdefault(hashlib.sha256(header).digest(), frame)) != frame:
                header = _SAME_AS + str(first).encode()
            for part, data in zip(_PARTS, (found.packed(frame), header), strict=True):
                if data:
                    default_storage.save(_name(stack, part, frame), ContentFile(data))
            on_frame()
        data_of_row = {"data": found.manifest.model_dump(mode="json"), "pixels": found.pixels}
        project.stacks.get_or_create(sha256=reference.sha256, defaults=data_of_row)
    return reference


def _holds_purged_text(project: Project, found: FoundStack) -> bool:
    """A purge deletes all the headers of such a stack."""
    if not (purged := purged_texts(project)):
        return False
    headers = (header for header, _ in groupby(map(found.header, range(len(found.manifest.frames)))))
    return any(purged.found_in(readings_of_bytes(gzip.decompress(header))) for header in headers)


def stored_stack(project: Project, reference: StackRef) -> Stack:
    if not (stack := project.stacks.filter(sha256=reference.sha256).first()):
        raise InputError(
            "This case came from a release, which gave only its key images. Import the series anew."
        )
    return stack


def as_found(stack: Stack) -> FoundStack:
    return FoundStack(
        stack.manifest, stack.pixels, partial(packed_frame, stack), partial(frame_header, stack)
    )


def packed_frame(stack: Stack, frame: int) -> bytes:
    return _read(_name(stack, "frame", frame))


def frame_values(stack: Stack, frame: int) -> np.ndarray:
    return unpack(packed_frame(stack, frame), stack.manifest)


def frame_header(stack: Stack, frame: int) -> bytes:
    name = _name(stack, "header", frame)
    header = _read(name) if default_storage.exists(name) else b""
    return frame_header(stack, int(header[len(_SAME_AS) :])) if header.startswith(_SAME_AS) else header


def case_holding(stack: Stack) -> str:
    """The id of the first case that has it, or has had it."""
    revisions = Revision.objects.filter(case__project=stack.project_id).order_by("case")
    for rows, key in ((revisions, "case__key"), (stack.project.drafts.order_by("pk"), "key")):
        if found := rows.filter(data__icontains=stack.sha256).values_list(key, flat=True).first():
            return str(found)
    return ""


def dicom_files(stack: Stack, case: str) -> Iterator[tuple[str, bytes]]:
    """The stack as de-identified DICOM, with one file for each frame. ``case`` is the case's folder."""
    from cases.imaging.dicom_writing import Blackout, write_dicom

    # Keyed, since a case's id can be a hospital's number.
    keyed = salted_hmac("workup.patients", f"{stack.project.slug} {case}", algorithm="sha256")
    patient = keyed.hexdigest()[:12].upper() if case else ""
    blackout = Blackout.NONE
    if stack.project.blackouts.filter(replacement=stack.sha256).exists():
        is_left = BurnedInText.objects.filter(
            search__stack=stack, kind__in=(LineKind.PATIENT, LineKind.OTHER)
        ).exists()
        blackout = Blackout.PARTIAL if is_left else Blackout.CLEAN
    for frame in range(len(stack.manifest.frames)):
        values, header = frame_values(stack, frame), frame_header(stack, frame)
        yield (
            f"{frame + 1:05}.dcm",
            write_dicom(
                stack.manifest,
                frame,
                values,
                header,
                stack_id=stack.sha256,
                patient=patient,
                blackout=blackout,
            ),
        )


def delete_stack(stack: Stack) -> None:
    for frame in range(len(stack.manifest.frames)):
        for part in _PARTS:
            default_storage.delete(_name(stack, part, frame))
    stack.delete()


def delete_headers(stack: Stack) -> None:
    for frame in range(len(stack.manifest.frames)):
        default_storage.delete(_name(stack, "header", frame))


def _name(stack: Stack, part: str, frame: int) -> str:
    return f"stacks/{stack.project_id}/{stack.sha256}/{part}-{frame}"


def _read(name: str) -> bytes:
    with default_storage.open(name, "rb") as file:
        return bytes(file.read())
