"""Turning a normal slice into one patient's: disease, mass effect and a build of their own."""

from functools import cache

import numpy as np

from workup.demo.phantoms import atlas
from workup.demo.phantoms.anatomy import normal_slice
from workup.demo.phantoms.atlas import Disease, Push
from workup.demo.phantoms.canvas import WHOLE, Canvas
from workup.demo.phantoms.curves import trace
from workup.demo.phantoms.grid import Plane, X, Y, displace, distance_to, generator, mottle, ramp


def patient_slice(*, patient: str, disease_name: str, level_name: str, signals: tuple[str, ...]) -> Canvas:
    disease = atlas.diseases()[disease_name].get(level_name, Disease())
    traits = {shape.within for shape in (*disease.changes, *disease.masses) if shape.within}
    lifted = any(push.from_skull for push in disease.pushes)
    if lifted:
        traits.add("cavity")
    canvas = normal_slice(level_name).keeping((*signals, *sorted(traits)))
    random = generator("patient", patient, level_name)
    free = _freedom(level_name)
    cavity = normal_slice(level_name)["cavity"]
    # Mirroring and bending the shared anatomy keeps patients from looking alike.
    if generator("mirrored", patient).random() < 0.5:
        canvas.planes = np.ascontiguousarray(canvas.planes[:, :, ::-1])
    shift_x = 0.45 * mottle(random, 34) + 0.55 * mottle(random, 13) * free * ramp(np.abs(X), 0, 25)
    shift_y = 0.6 * mottle(random, 34) + 0.75 * mottle(random, 13) * free

    for shape in disease.changes:
        canvas.paint(shape, trace(shape), random)
    for push in disease.pushes:
        along_x, along_y = _shift(push)
        mobile = cavity if push.from_skull else free
        shift_x += along_x * mobile
        shift_y += along_y * mobile
    moved = Canvas(canvas.names, displace(canvas.planes, shift_x, shift_y))
    if lifted:
        # The skull stays where it was, so fluid fills the space that the brain has left.
        gap = ramp(moved["cavity"], 1, 0.9) * ramp(cavity, 0.5, 1) * ramp(np.hypot(shift_x, shift_y), 1, 2)
        moved.fill("csf", WHOLE, gap)
    for shape in disease.masses:
        moved.paint(shape, trace(shape), random)
    return moved


@cache
def _freedom(level_name: str) -> Plane:
    """How freely tissue moves: not at all at the skull."""
    return ramp(distance_to(normal_slice(level_name)["cavity"] < 0.3, 18), 0, 18)


def _shift(push: Push) -> tuple[Plane, Plane]:
    across, along = (X - push.at[0]) / push.reach[0], (Y - push.at[1]) / push.reach[1]
    fading = push.mm * np.exp(-(across**2 + along**2) / 2)
    if push.towards:
        return fading * push.towards[0], fading * push.towards[1]
    # The root of e makes the greatest shift, one reach from the centre, equal to ``mm``.
    return fading * across * np.e**0.5, fading * along * np.e**0.5
