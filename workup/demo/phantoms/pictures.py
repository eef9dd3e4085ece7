"""Drawing every picture of one synthetic patient."""

from collections import defaultdict
from collections.abc import Iterable

from PIL import Image

from workup.demo.phantoms.atlas import Record, sequences
from workup.demo.phantoms.disease import patient_slice
from workup.demo.phantoms.scanner import scan


class View(Record):
    """One picture, by its names in the data files."""

    disease: str
    level: str
    sequence: str


def draw_patient(patient: str, views: Iterable[View]) -> dict[View, Image.Image]:
    """The same patient and view always give the same 8-bit grey picture."""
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
