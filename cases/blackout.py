"""Blacking out burned-in text, in a picture or in every frame of a stack."""

import io
import math

import numpy as np
from PIL import Image, ImageOps

from cases.formats.pictures import picture_of_png
from cases.imaging.found import FoundStack
from cases.imaging.manifest import Manifest
from cases.imaging.packing import pack
from cases.imaging.rendering import rendered_size
from cases.models import Stack
from cases.records import CaseRecord, Evidence, Picture
from cases.stacks import frame_header, frame_values, store_stack, stored_stack
from cases.stored_pictures import store_key_image, store_picture
from projects.blobs import open_blob
from projects.models import Project
from scoring.digests import digest
from scoring.errors import InputError

# Left, top, width and height, in pixels.
Box = tuple[float, float, float, float]


def black_out(project: Project, sha256: str, box: Box) -> str:
    """Store a copy of the picture or stack without what is in the box, and return the copy's hash."""
    if stack := project.stacks.filter(sha256=sha256).first():
        return _in_stack(stack, box)
    with open_blob(sha256) as file, Image.open(file) as opened:
        picture = ImageOps.exif_transpose(opened)
    if picture.mode not in ("L", "RGB", "I;16"):
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
        picture = picture.convert("RGB")
    values = np.array(picture)
    values[_covered(box, *picture.size)] = 0
    buffer = io.BytesIO()
    Image.fromarray(values).save(buffer, "PNG")
    return store_picture(project, picture_of_png(buffer.getvalue())).sha256


def at_source(project: Project, case: CaseRecord, sha256: str, box: Box) -> tuple[str, Box]:
    """Text in a key image is in its stack too, so a box on the one belongs on the other."""
    for unit in case.evidence:
        if unit.stack and any(picture.key and picture.sha256 == sha256 for picture in unit.images):
            manifest = stored_stack(project, unit.stack).manifest
            wide, tall = rendered_size(manifest)
            across, down = manifest.columns / wide, manifest.rows / tall
            x, y, width, height = box
            return unit.stack.sha256, (x * across, y * down, width * across, height * down)
    return sha256, box


def with_image_replaced(project: Project, case: CaseRecord, original: str, replacement: str) -> CaseRecord:
    """Put a picture or stack in another's place. A stack's key images are rendered again."""
    if stack := project.stacks.filter(sha256=replacement).first():
        units = tuple(
            _on_stack(u, stack) if u.stack and u.stack.sha256 == original else u for u in case.evidence
        )
        return case.model_copy(update={"evidence": units})
    with open_blob(replacement) as file:
        clean = store_picture(project, picture_of_png(file.read()))

    def swapped(picture: Picture | None) -> Picture | None:
        return clean if picture and picture.sha256 == original else picture

    units = tuple(u.model_copy(update={"pictures": tuple(map(swapped, u.pictures))}) for u in case.evidence)
    figures = tuple(f.model_copy(update={"picture": swapped(f.picture)}) for f in case.figures)
    return case.model_copy(update={"evidence": units, "figures": figures})


def _on_stack(unit: Evidence, stack: Stack) -> Evidence:
    pictures = tuple(store_key_image(stack, p.key) if p.key else p for p in unit.pictures)
    return unit.model_copy(update={"stack": stack.reference, "pictures": pictures})


def _in_stack(stack: Stack, box: Box) -> str:
    manifest = stack.manifest
    covered = _covered(box, manifest.columns, manifest.rows)

    def packed(frame: int) -> bytes:
        values = frame_values(stack, frame).copy()
        values[covered] = _black(values, manifest, frame)
        return pack(values)

    pixels = digest(stack.pixels, [[edge.start, edge.stop] for edge in covered])
    return store_stack(
        stack.project, FoundStack(manifest, pixels, packed, lambda n: frame_header(stack, n))
    ).sha256


def _black(values: np.ndarray, manifest: Manifest, frame: int) -> float:
    if manifest.values == "rgb":
        return 0
    highest_is_black = manifest.inverted != (manifest.frames[frame].slope < 0)
    return float(values.max() if highest_is_black else min(values.min(), 0))


def _covered(box: Box, columns: int, rows: int) -> tuple[slice, slice]:
    """Every pixel that the box touches."""
    x, y, width, height = box
    if all(map(math.isfinite, (*box, x + width, y + height))):
        down = slice(max(0, math.floor(y)), min(rows, math.ceil(y + height)))
        across = slice(max(0, math.floor(x)), min(columns, math.ceil(x + width)))
        if down.start < down.stop and across.start < across.stop:
            return down, across
    raise InputError("The box covers nothing. Drag it over the text in the image.")
