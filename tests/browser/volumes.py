"""Volumes in the viewer, and what SciPy and nibabel make of the same files."""

import base64

import nibabel
import numpy as np
import pydicom
from django.urls import reverse
from nibabel.processing import resample_from_to
from playwright.sync_api import expect
from scipy.interpolate import RegularGridInterpolator

from cases.revisions import revise
from cases.text_search.searching import pending_hashes, store_results

_READ_REFORMAT = """async () => {
  const { values, canvas, ...rest } = viewer.reformat;
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([values()]));
  await new Promise((resolve) => (reader.onload = resolve));
  return { ...rest, values: reader.result.split(",")[1] };
}"""
_WATCH_VIEWER = """async () => {
  const { Viewer } = await import("/static/js/viewer/viewer.js");
  const dialog = document.querySelector("dialog.viewing");
  dialog.showModal();
  window.viewer = new Viewer(dialog.querySelector(".viewer"));
  dialog.addEventListener("keydown", (event) => viewer.handleKey(event.key) && event.preventDefault());
  viewer.root.focus();
}"""


def open_viewer(team, visit, units=None):
    """The viewer of the case's page, as `viewer`. ``units`` become the case's evidence."""
    case = team.case()
    if units:
        record = case.revision.record.model_copy(update={"evidence": tuple(units)})
        revise(case, record, based_on=case.revision.number, by=team.curator, reason="Stacks")
    store_results(team.project, {sha256: [] for sha256 in pending_hashes(team.project)})
    page = visit(team.lead).page
    page.goto(page.url.partition("/p/")[0] + reverse("case", args=[team.project.slug, case.pk]))
    page.evaluate(_WATCH_VIEWER)
    return page


class Pane:
    """Points are millimetres from the middle of the canvas, for an image of ``size`` mm that is fitted."""

    def __init__(self, page, index=0, within=".full"):
        self.page, self.frame = page, page.locator(f"{within} .frame:visible").nth(index)
        self.canvas = self.frame.locator("canvas")

    def says(self, **texts):
        for name, text in texts.items():
            expect(self.frame.locator(f"[data-readout={name}]")).to_have_text(text)

    def settle(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        expect(self.frame).to_have_attribute("data-status", "ready")

    def point_at(self, size, point):
        box = self.canvas.bounding_box()
        corner, room = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
        self.page.mouse.move(*(corner + room / 2 + np.array(point) * min(room / size)))

    def extent_of(self, colour):
        """The edges of the pixels of a colour, from the canvas's middle, and the canvas's size."""
        self.settle()
        return self.canvas.evaluate(
            """(canvas, colour) => {
              const { width, height } = canvas;
              const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
              const passes = {
                white: (r, g, b) => Math.min(r, g, b) > 127,
                yellow: (r, g, b) => r - b > 80,
                coloured: (r, g, b) => Math.abs(r - g) > 60,
              }[colour];
              let [left, top, right, bottom] = [width, height, -1, -1];
              for (let at = 0; at < width * height; at++) {
                if (!passes(data[4 * at], data[4 * at + 1], data[4 * at + 2])) continue;
                const [x, y] = [at % width, Math.floor(at / width)];
                [left, right] = [Math.min(left, x), Math.max(right, x + 1)];
                [top, bottom] = [Math.min(top, y), y + 1];
              }
              const edges = [left - width / 2, top - height / 2, right - width / 2, bottom - height / 2];
              return right < 0 ? null : { edges, room: [width, height] };
            }""",
            colour,
        )

    def millimetres_of(self, colour, size):
        found = self.extent_of(colour)
        return found and np.array(found["edges"]) / min(np.array(found["room"]) / size)


class Shown:
    """The active reformat."""

    def __init__(self, page):
        page.wait_for_function("() => viewer.reformat")
        self.facts = page.evaluate(_READ_REFORMAT)
        geometry = self.facts["geometry"]
        self.origin, self.across, self.down = (np.array(geometry[n]) for n in ("origin", "across", "down"))
        self.pixel, self.shape = np.array(geometry["pixelSize"]), (geometry["rows"], geometry["columns"])
        self.size = self.pixel * self.shape[::-1]
        self.values = np.frombuffer(base64.b64decode(self.facts["values"]), "<f4").reshape(self.shape)
        y, x = np.indices(self.shape)[..., None]
        self.points = self.origin + x * self.pixel[0] * self.across + y * self.pixel[1] * self.down

    def from_middle(self, point):
        offset = point - self.points.mean(axis=(0, 1))
        return np.array([offset @ self.across, offset @ self.down])


def dicom_resampler(paths):
    """Points of the patient to true values, and NaN beyond the outermost voxels' centres."""
    files = [pydicom.dcmread(path) for path in paths]
    across, down = np.array(files[0].ImageOrientationPatient, float).reshape(2, 3)
    files.sort(key=lambda file: np.cross(across, down) @ np.array(file.ImagePositionPatient, float))
    positions = np.array([file.ImagePositionPatient for file in files], float)
    height, width = map(float, files[0].PixelSpacing)
    to_grid = np.linalg.inv([positions[-1] - positions[0], down * height, across * width])
    volume = np.array([pydicom.pixels.apply_modality_lut(file.pixel_array, file) for file in files], "f4")
    axes = ((positions - positions[0]) @ to_grid)[:, 0], *map(np.arange, volume.shape[1:])
    interpolate = RegularGridInterpolator(axes, volume, bounds_error=False)
    return lambda points: interpolate((points - positions[0]) @ to_grid)


def nifti_resampler(path):
    image = nibabel.load(path)
    image = nibabel.Nifti1Image(image.get_fdata(), image.affine)

    def resample(points):
        down, across = points[1, 0] - points[0, 0], points[0, 1] - points[0, 0]
        affine = np.eye(4)
        # NIfTI's first two axes run the other way.
        affine[:3] = (np.array([down, across, np.cross(down, across), points[0, 0]]) * (-1, -1, 1)).T
        return resample_from_to(image, ((*points.shape[:2], 1), affine), order=1, cval=np.nan).dataobj[..., 0]

    return resample
