"""The full series behind some of the demo's pictures, which a case file cannot bring."""

import hashlib

import numpy as np
from PIL import Image

from adjudication.releases.faces import state_faces
from cases.edits import with_changed_unit
from cases.evidence import KeyImage, Window
from cases.imaging.frame_values import pack
from cases.imaging.manifest import Frame, Manifest
from cases.imaging.slices import FoundStack
from cases.revisions import revise
from cases.stacks import store_stack
from projects.models import Project
from scoring.digests import digest
from workup.demo.phantoms.drawing import PIXELS_PER_MM, SIZE, X
from workup.demo.phantoms.volumes import HEIGHTS, SLICES, draw_series
from workup.demo.scripts import Case, cases

_WHOLE_BYTE = Window(level=127.5, width=255)


def add_series(project: Project) -> None:
    for script in cases():
        if figures := [figure for figure, unit in script.figures.items() if unit.has_series]:
            _add_to_case(project, script, figures)
    state_faces(project, "no_face", all_lacking=True, reason="A drawn phantom, of no person.")


def _add_to_case(project: Project, script: Case, figures: list[int]) -> None:
    case = project.cases.get(key=script.id)
    record, views = case.revision.record, {figure: [*script.pictures(figure).values()] for figure in figures}
    series = draw_series(script.id, script.disease, [each[0].sequence for each in views.values()])
    for figure, shown in views.items():
        unit = record.evidence[figure - 1]
        keys = (KeyImage(frame=SLICES.index(HEIGHTS[view.level]), window=_WHOLE_BYTE) for view in shown)
        pictures = (
            each.model_copy(update={"key": key}) for each, key in zip(unit.pictures, keys, strict=True)
        )
        stack = store_stack(project, _as_stack(script.id, series[shown[0].sequence]))
        record = with_changed_unit(record, unit.id, stack=stack, pictures=tuple(pictures))
    revise(case, record, based_on=case.revision.number, by=None, reason="Added the full series")


def _as_stack(patient: str, slices: list[Image.Image]) -> FoundStack:
    volume, corner = np.stack([np.asarray(each) for each in slices]), float(X[0, 0])
    manifest = Manifest(
        rows=SIZE,
        columns=SIZE,
        values="uint8",
        frames=tuple(Frame(position=(corner, corner, height)) for height in SLICES),
        across=(1, 0, 0),
        down=(0, 1, 0),
        pixel_size=(1 / PIXELS_PER_MM, 1 / PIXELS_PER_MM),
        calibrated=True,
        frame_of_reference=f"2.25.{int(digest(patient)[:30], 16)}",
        window=_WHOLE_BYTE,
    )
    return FoundStack(
        manifest, hashlib.sha256(volume.tobytes()).hexdigest()[:32], lambda at: pack(volume[at])
    )
