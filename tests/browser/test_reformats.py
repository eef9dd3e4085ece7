"""Reformats and slabs, against an independent resampling of the files that were imported."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from cases.evidence import Evidence, Window
from cases.imaging.manifest import Frame
from cases.imaging.painting import painted_stack
from cases.intake.importing import import_images
from cases.stacks import store_stack
from tests.browser.volumes import Pane, Shown, dicom_resampler, nifti_resampler, open_viewer
from tests.imaging_files import encoded, image
from tests.stacks import found_stack, ramp, stack_unit

pytestmark = pytest.mark.browser
# The screen's right and bottom in the patient, and the letters at the left, right, top and bottom.
PLANES = {
    "Axial": ((1, 0, 0), (0, 1, 0), "RLAP"),
    "Coronal": ((1, 0, 0), (0, 0, -1), "RLHF"),
    "Sagittal": ((0, 1, 0), (0, 0, -1), "APHF"),
}
# On the patient's left, in front, and towards the head.
BEAD = np.array([12.0, -9, 36])
TABLE = (*range(0, 20, 2), *range(20, 52, 4))


def write_phantom(folder):
    """A gantry tilted by 25 degrees, a head turned by 12, two slice spacings, and a rescale per slice."""
    tilt, turn = np.radians([25, 12])
    across = np.array([np.cos(turn), np.sin(turn), 0])
    down = np.array([-np.sin(turn) * np.cos(tilt), np.cos(turn) * np.cos(tilt), -np.sin(tilt)])
    y, x = np.indices((40, 64))[..., None]
    noise = np.random.default_rng(0)
    folder.mkdir()
    for number, z in enumerate(TABLE):
        origin = np.round(np.array([0, 0, z]) - 25 * across - 25 * down, 4)
        distance = np.linalg.norm(origin + x * 0.8 * across + y * 1.3 * down - BEAD, axis=-1)
        true = np.where(distance < 6, 900, noise.uniform(0, 200, distance.shape))
        slope, intercept = 0.5 + number % 3, -100 * (number % 4)
        file = image(
            np.round((true - intercept) / slope).astype(np.int16),
            SOPClassUID="1.2.840.10008.5.1.4.1.1.2",
            Modality="CT",
            ImageOrientationPatient=np.round([*across, *down], 8).tolist(),
            ImagePositionPatient=origin.tolist(),
            PixelSpacing=[1.3, 0.8],
            RescaleSlope=slope,
            RescaleIntercept=intercept,
            WindowCenter=500,
            WindowWidth=1000,
        )
        (folder / f"{number}.dcm").write_bytes(encoded(file))
    return folder


def open_imported(team, visit, path):
    import_images(team.project, "c1", path)
    [unit] = [each for each in team.case().revision.record.evidence if each.stack]
    page = open_viewer(team, visit)
    page.evaluate("(unit) => viewer.openStack(unit)", unit.id)
    return page


def choose(page, plane):
    page.get_by_label("Plane", exact=True).select_option(label=plane)
    across, down, letters = PLANES[plane]
    edges = dict(zip(("left", "right", "top", "bottom"), letters, strict=True))
    Pane(page).says(made=re.compile(f"^{plane} reformat"), **edges)
    shown = Shown(page)
    assert (tuple(shown.across), tuple(shown.down)) == (across, down)
    return shown


def assert_equal_inside(values, expected):
    inside = ~np.isnan(expected)
    assert inside.sum() > 1000
    assert np.std(expected[inside]) > 1
    np.testing.assert_allclose(values[inside], expected[inside], atol=np.ptp(expected[inside]) / 1000)
    # Only the outer half of the outermost voxels is drawn besides.
    assert np.isnan(values[~inside]).sum() >= (~inside).sum() - 0.12 * inside.sum()


def test_a_tilted_phantom_is_reformatted_as_scipy_does_it(team, visit, tmp_path):
    folder = write_phantom(tmp_path / "phantom")
    page, resample = open_imported(team, visit, folder), dicom_resampler(folder.iterdir())
    pane = Pane(page)
    for plane in PLANES:
        shown = choose(page, plane)
        assert_equal_inside(shown.values, resample(shown.points))

        page.keyboard.press("ArrowRight")
        step = Shown(page).origin - shown.origin
        slices = round((BEAD - shown.origin) @ step / (step @ step)) - 1
        for _ in range(abs(slices)):
            page.keyboard.press("ArrowRight" if slices > 0 else "ArrowLeft")
        shown = Shown(page)
        bead = shown.from_middle(BEAD)
        assert pane.millimetres_of("white", shown.size) == pytest.approx([*bead - 6, *bead + 6], abs=1.6)
        pane.point_at(shown.size, bead)
        pane.says(value=re.compile(r"^(899|900)(\.\d+)? HU$"))

        for mode, extreme in (("MIP", np.max), ("MinIP", np.min)):
            page.get_by_label("Slab").select_option(label=f"{mode} 10 mm")
            pane.says(made=f"{plane} reformat · {mode} 10 mm")
            reach = int(5.01 / np.linalg.norm(step))
            # Each step uses part of the slab before it.
            for key in ("ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowRight"):
                page.keyboard.press(key)
                slab = Shown(page)
                planes = [resample(slab.points + index * step) for index in range(-reach, reach + 1)]
                expected = extreme(planes, axis=0)
                inside = ~np.isnan(expected)
                assert inside.sum() > 300
                np.testing.assert_allclose(slab.values[inside], expected[inside], atol=0.5)
        page.get_by_label("Slab").select_option(label="No slab")

    page.keyboard.press("l")
    # In whole pixels of the screen, to which Firefox rounds the pointer.
    box = pane.canvas.bounding_box()
    x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
    page.mouse.move(x - 108, y - 144)
    page.mouse.down()
    page.mouse.move(x + 108, y + 144)
    page.mouse.up()
    pixels_per_mm = min(np.array([box["width"], box["height"]]) / shown.size)
    pane.says(length=f"{np.hypot(216, 288) / pixels_per_mm:.1f} mm")


@pytest.mark.parametrize(
    "name",
    [
        "oblique-t1",
        "ms-nifti/study1_FLAIR.nii.gz",
        pytest.param("ms-nifti/study1_T2W.nii.gz", marks=pytest.mark.lengthy),
        pytest.param("schwannoma-t1", marks=pytest.mark.lengthy),
    ],
)
def test_real_series_are_reformatted_as_scipy_and_nibabel_do_it(shared, team, visit, name):
    path = shared / "imaging" / name
    resample = dicom_resampler(path.glob("*.dcm")) if path.is_dir() else nifti_resampler(path)
    page = open_imported(team, visit, path)
    for plane in PLANES:
        shown = choose(page, plane)
        assert_equal_inside(shown.values, resample(shown.points))


def test_a_colour_stack_keeps_its_colours(team, visit):
    volume = np.zeros((4, 20, 30, 3), np.uint8)
    volume[:, :, :15], volume[:, :, 15:] = (10, 120, 250), (200, 30, 0)
    page = open_viewer(team, visit, [stack_unit(team.project, volume)])
    page.get_by_label("Plane", exact=True).select_option("coronal")
    page.keyboard.press("t")
    pane = Pane(page)
    pane.says(made="Coronal reformat · MIP 10 mm")
    for x, value in ((-8, "RGB 10 120 250"), (8, "RGB 200 30 0")):
        pane.point_at((30, 20), (x, 0))
        pane.says(value=value)


def placed(levels, shear=0):
    return tuple(Frame(position=(0, shear * z, z)) for z in levels)


def test_gaps_and_blacked_out_boxes_stay_black_and_a_refusal_says_why(team, visit):
    white = {"window": Window(level=100, width=200)}
    volume = np.full((10, 20, 30), 200, np.uint8)
    gapped = found_stack(volume, frames=placed([0, 2, 4, 6, 8, 20, 22, 24, 26, 28]), **white)
    blacked = store_stack(team.project, painted_stack(gapped, [(0, 5, 10, 10)]))
    tilted = np.zeros((5, 20, 30), np.int16)
    # A vessel that runs along the normal, and so moves through the frames of a tilted gantry.
    tilted[range(5), [12, 11, 10, 9, 8], 7] = [900, 500, 100, 300, 800]
    refused = {
        "no position or scale": (ramp(5), {"calibrated": False}),
        "fewer than three slices": (ramp(2), {}),
        "same places again": (ramp(6), {"frames": placed([0, 2, 4] * 2)}),
        "over 15 mm apart": (ramp(4), {"frames": placed([0, 20, 40, 60])}),
    }
    units = [
        Evidence(id="u1", key="Figure 1", modality="MRI", stack=blacked),
        stack_unit(team.project, tilted, 2, frames=placed(range(0, 10, 2), shear=0.5)),
        *(stack_unit(team.project, v, n, **given) for n, (v, given) in enumerate(refused.values(), 3)),
    ]
    page = open_viewer(team, visit, units)
    pane = Pane(page)
    page.evaluate("viewer.openStack('u1')")
    shown = choose(page, "Coronal")
    levels = shown.points[:, 0, 2]
    assert np.isnan(shown.values[(levels > 9) & (levels < 19)]).all()
    assert (shown.values[(levels <= 8) | (levels >= 20)] == [0] * 10 + [200] * 20).all()
    assert pane.millimetres_of("white", shown.size)[[0, 2]] == pytest.approx([-5, 15], abs=0.2)
    page.keyboard.press("i")
    pane.point_at(shown.size, (0, 0))
    pane.says(value="Not scanned")
    assert page.evaluate("viewer.active.isStack") is False

    page.evaluate("viewer.openStack('u2', { frame: 2 })")
    page.get_by_label("Slab").select_option(label="MIP 5 mm")
    slab = Shown(page)
    assert (slab.facts["plane"], np.argwhere(slab.values > 0).tolist()) == ("acquired", [[10, 7]])
    assert slab.values[10, 7] == 500
    page.keyboard.press("t")
    pane.says(made="MinIP 5 mm")
    assert Shown(page).values[10, 7] == 100
    page.keyboard.press("t")
    pane.says(made="", slice="3/5")
    assert page.evaluate("viewer.reformat") is None

    for number, reason in enumerate(refused, 3):
        page.evaluate(f"viewer.openStack('u{number}')")
        page.keyboard.press("p")
        pane.says(note=re.compile(f"^No reformat or slab: .*{reason}"), made="")
        expect(page.get_by_label("Plane", exact=True)).to_have_value("acquired")
