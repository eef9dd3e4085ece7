from functools import cache

import numpy as np
import pytest

from workup.demo.phantoms import atlas
from workup.demo.phantoms.drawing import PIXELS_PER_MM, SIZE, displace, distance_to
from workup.demo.phantoms.pictures import View, draw_patient


@cache
def pixels(disease, level, sequence, patient="someone"):
    view = View(disease=disease, level=level, sequence=sequence)
    return np.asarray(draw_patient(patient, [view])[view], float)


def patch(picture, x, y, radius=4):
    """The pixels around a point, in millimetres towards the picture's right and bottom."""
    column, row = (round(SIZE / 2 + mm * PIXELS_PER_MM) for mm in (x, y))
    reach = round(radius * PIXELS_PER_MM)
    return picture[row - reach : row + reach, column - reach : column + reach]


ACROSS = {"left": 1, "right": -1}  # the patient's left is the picture's right


@pytest.mark.parametrize(
    ("disease", "level", "sequence", "side", "x", "y", "looks"),
    [
        ("infarct", "ganglia", "dwi", "left", 48, -12, "bright"),
        ("infarct", "ganglia", "adc", "left", 48, -12, "dark"),
        ("evolved_infarct", "ganglia", "ct", "left", 28, -10, "dark"),
        ("subdural", "ventricles", "ct", "right", 56, 0, "bright"),
        ("glioblastoma", "midbrain", "adc", "left", 43, -2, "bright"),
        ("glioblastoma", "midbrain", "dwi", "left", 43, -2, "dark"),
        ("abscess", "ventricles", "dwi", "right", 28, -46, "bright"),
        ("abscess", "ventricles", "adc", "right", 28, -46, "dark"),
        ("schwannoma", "pons", "t1_gd", "left", 21, 11, "bright"),
        ("meningioma", "centrum", "t1_gd", "right", 43, -21, "bright"),
        ("haemorrhage", "ganglia", "ct", "left", 27, -6, "bright"),
        ("haemorrhage", "ganglia", "swi", "left", 27, -6, "dark"),
        ("encephalitis", "midbrain", "flair", "right", 28, -12, "bright"),
    ],
)
def test_a_lesion_stands_out_from_the_other_side(disease, level, sequence, side, x, y, looks):
    picture = pixels(disease, level, sequence)
    lesion, opposite = (np.median(patch(picture, sign * ACROSS[side] * x, y)) for sign in (1, -1))
    assert (lesion - opposite if looks == "bright" else opposite - lesion) > 25


def test_plaques_lie_in_both_hemispheres_and_were_fewer_before():
    def bright_areas(disease):
        picture = pixels(disease, "ventricles", "flair")
        return np.array([(patch(picture, x, 0, radius=22) > 185).sum() for x in (-22, 22)])

    before, now = bright_areas("early_multiple_sclerosis"), bright_areas("multiple_sclerosis")
    assert before.min() > 30
    assert (now > before).all()


def test_the_colloid_cyst_is_dense_and_on_the_midline():
    picture = pixels("colloid_cyst", "ganglia", "ct")
    assert patch(picture, 0, -7, radius=3).mean() > 190
    assert max(patch(picture, x, -7, radius=2).mean() for x in (-12, 12)) < 140


def test_the_blocked_artery_does_not_fill_with_contrast():
    picture = pixels("infarct", "midbrain", "cta")
    assert patch(picture, -25, -25).max() > 230
    assert patch(picture, 25, -25).max() < 130


def test_a_subdural_haematoma_shifts_the_ventricles_away():
    def centre_of_the_ventricles(disease):
        columns = np.nonzero(patch(pixels(disease, "ventricles", "t2"), 0, -5, radius=24) > 215)[1]
        return columns.mean() / PIXELS_PER_MM

    assert centre_of_the_ventricles("subdural") - centre_of_the_ventricles("early_multiple_sclerosis") > 4


def test_mass_effect_leaves_no_bone_inside_the_head():
    row_by_row = pixels("meningioma", "centrum", "ct_bone")[130:290, 60 : SIZE // 2] > 130
    crossings = (np.diff(row_by_row.astype(int), axis=1) == 1).sum(axis=1)
    widths = [np.ptp(np.nonzero(row)[0]) / PIXELS_PER_MM for row in row_by_row]
    assert crossings.min() >= 1
    assert max(widths) < 9


@pytest.mark.parametrize(
    ("sequence", "fluid_is_brighter"), [("ct", 0), ("t1", 0), ("flair", 0), ("t2", 1), ("adc", 1)]
)
def test_the_ventricles_have_the_signal_of_fluid(sequence, fluid_is_brighter):
    picture = pixels("colloid_cyst", "ventricles", sequence)
    difference = patch(picture, 11, -15).mean() - patch(picture, 29, -10, radius=2).mean()
    assert (difference if fluid_is_brighter else -difference) > 40


def test_a_picture_is_marked_with_its_sides_and_as_synthetic():
    picture = pixels("subdural", "ventricles", "ct")
    assert min(picture[214:236, :24].max(), picture[214:236, -24:].max(), picture[-22:, :70].max()) > 90
    assert picture[:22, :70].max() == 0


def test_a_picture_does_not_depend_on_what_is_drawn_with_it():
    views = [View(disease="abscess", level="ventricles", sequence=name) for name in ("ct", "dwi")]
    together = draw_patient("someone", views)
    assert np.array_equal(together[views[1]], pixels("abscess", "ventricles", "dwi"))


def test_two_patients_do_not_look_alike():
    first, second = (pixels("abscess", "ventricles", "t2", patient) for patient in ("one", "another"))
    assert np.abs(first - second).mean() > 5


def test_every_tissue_has_a_value_for_every_signal():
    table = atlas.tissues()
    assert {len(values) for values in table.values.values()} == {len(table.signals)}
    assert {name for members in table.traits.values() for name in members} <= set(table.values)


def test_distances_are_euclidean_up_to_the_limit():
    mask = np.zeros((40, 40), bool)
    mask[10, 10] = True
    distances = distance_to(mask, 8)
    assert (distances[10, 10], distances[16, 18], distances[39, 39]) == (0, 5, 8)


def test_displacing_moves_a_point_by_millimetres():
    planes = np.zeros((1, SIZE, SIZE), np.float32)
    planes[0, 100, 100] = 1
    shift = np.ones((SIZE, SIZE), np.float32)
    assert np.argwhere(displace(planes, 3 * shift, -shift)[0] > 0.9).tolist() == [[98, 106]]
