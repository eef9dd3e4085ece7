"""Storing stacks, and reading their frames back.

A stack has a folder of its own and shares no file, so that a purge can remove it whole.
"""

import hashlib
from collections.abc import Callable, Iterator

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from cases.imaging.found import FoundStack
from cases.imaging.packing import unpack
from cases.models import Stack
from cases.records import StackRef
from projects.models import Project
from scoring.errors import InputError

_PARTS = ("frame", "header")
_SAME_AS = b"same as frame "


def reference_to(found: FoundStack) -> StackRef:
    sha256 = hashlib.sha256(f"{found.manifest.model_dump_json()}{found.pixels}".encode()).hexdigest()
    return StackRef(sha256=sha256, pixels=found.pixels, frames=len(found.manifest.frames))


def store_stack(
    project: Project, found: FoundStack, on_frame: Callable[[], object] = lambda: None
) -> StackRef:
    reference = reference_to(found)
    if not project.stacks.filter(sha256=reference.sha256).exists():
        stack = Stack(project=project, sha256=reference.sha256)
        first_with: dict[bytes, int] = {}
        for frame in range(reference.frames):
            header = found.header(frame)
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


def stored_stack(project: Project, reference: StackRef) -> Stack:
    if not (stack := project.stacks.filter(sha256=reference.sha256).first()):
        raise InputError(
            "This case came from a release, which gave only its key images. Import the series anew."
        )
    return stack


def packed_frame(stack: Stack, frame: int) -> bytes:
    return _read(_name(stack, "frame", frame))


def frame_values(stack: Stack, frame: int) -> np.ndarray:
    return unpack(packed_frame(stack, frame), stack.manifest)


def frame_header(stack: Stack, frame: int) -> bytes:
    name = _name(stack, "header", frame)
    header = _read(name) if default_storage.exists(name) else b""
    return frame_header(stack, int(header[len(_SAME_AS) :])) if header.startswith(_SAME_AS) else header


def dicom_files(stack: Stack) -> Iterator[tuple[str, bytes]]:
    """The stack as de-identified DICOM, with one file for each frame."""
    from cases.imaging.dicom_writing import write_dicom

    for frame in range(len(stack.manifest.frames)):
        values, header = frame_values(stack, frame), frame_header(stack, frame)
        yield f"{frame + 1:05}.dcm", write_dicom(stack.manifest, frame, values, header, stack_id=stack.sha256)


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
