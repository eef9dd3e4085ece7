"""Drawing every picture of one synthetic patient."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from workup.demo.phantoms.anatomy import patient_slice
from workup.demo.phantoms.atlas import Record, sequences
from workup.demo.phantoms.drawing import SIZE, Canvas, Points, X, Y, blur, generator, mottle, to_pixels

_MARKER_GREY = 170


def scan(canvas: Canvas, *, patient: str, level_name: str, sequence_name: str, visit: str) -> Image.Image:
    sequence = sequences()[sequence_name]
    anatomy = generator("texture", patient, level_name)
    random = generator("noise", patient, level_name, sequence_name, visit)
    black, white = sequence.window
    # Unbounded, bone and air would bleed far into a narrow window once they are blurred.
    signal = np.clip(canvas[sequence.signal], 2 * black - white, 3 * white)
    signal *= 1 + sequence.texture * (mottle(anatomy, 1.6) + 0.8 * mottle(anatomy, 6))
    signal = blur(signal, sequence.blur)
    noise = sequence.noise * mottle(random, sequence.grain)
    if sequence.magnetic:
        # Surface coils favour the periphery, and a magnitude picture has no negative noise.
        coil = 0.96 + (X**2 + Y**2) / 80_000
        signal = np.abs(signal * coil + noise)
    else:
        signal = signal + noise
    grey = np.clip((signal - black) * (255 / (white - black)), 0, 255).astype(np.uint8)
    matrix = _pose(patient, visit).ravel().tolist()
    return Image.fromarray(grey).transform(
        (SIZE, SIZE), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )


def _pose(patient: str, visit: str) -> Points:
    """From a picture's pixels to the canvas's. Heads differ in size and shape, and nobody lies straight."""
    wide, long = generator("build", patient).uniform((0.96, 1.0), (1.04, 1.05))
    tilt = np.radians(generator("tilt", patient, visit).uniform(-3, 3))
    turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]]) * [[wide], [long]]
    centre = np.full(2, SIZE / 2)
    return np.column_stack([turn, centre - turn @ centre])


def in_picture(points: Points, patient: str, visit: str) -> Points:
    """The pixels at which a picture shows these points of the anatomy."""
    pose = _pose(patient, visit)
    return np.asarray(np.linalg.solve(pose[:, :2], (to_pixels(points) - pose[:, 2]).T).T)


def with_markers(picture: Image.Image) -> Image.Image:
    marked = picture.copy()
    marked.paste(_MARKER_GREY, mask=_markers())
    return marked


@cache
def _markers() -> Image.Image:
    mask = Image.new("L", (SIZE, SIZE))
    pen = ImageDraw.Draw(mask)
    pen.text((9, SIZE / 2 - 8), "R", fill=255, font=ImageFont.load_default(14))
    pen.text((SIZE - 17, SIZE / 2 - 8), "L", fill=255, font=ImageFont.load_default(14))
    pen.text((9, SIZE - 19), "SYNTHETIC", fill=210, font=ImageFont.load_default(10))
    return mask


class View(Record):
    """One picture, by its names in the data files."""

    disease: str
    level: str
    sequence: str


def draw_patient(patient: str, views: Iterable[View]) -> dict[View, Image.Image]:
    """The same patient and view always give the same 8-bit grey picture."""
    return {view: with_markers(picture) for view, picture in unmarked_pictures(patient, views).items()}


def unmarked_pictures(patient: str, views: Iterable[View]) -> dict[View, Image.Image]:
    by_slice: dict[tuple[str, str], list[View]] = defaultdict(list)
    for view in views:
        by_slice[view.disease, view.level].append(view)
    pictures = {}
    for (disease, level), wanted in by_slice.items():
        signals = tuple(sorted({sequences()[view.sequence].signal for view in wanted}))
        canvas = patient_slice(patient=patient, disease_name=disease, level_name=level, signals=signals)
        for view in wanted:
            pictures[view] = scan(
                canvas, patient=patient, level_name=level, sequence_name=view.sequence, visit=disease
            )
    return pictures
