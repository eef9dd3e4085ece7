import io

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from cases.imaging import sources
from tests.imaging_files import RAMP, encoded, image, read

GREY = (RAMP // 10).astype(np.uint8)


def saved(values, kind, **options):
    buffer = io.BytesIO()
    Image.fromarray(values).save(buffer, kind, **options)
    return buffer.getvalue()


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_an_ordinary_picture_stays_one_and_is_turned_upright(kind):
    data = saved(GREY, kind, exif=rotated(), lossless=True)
    [picture] = read(data).pictures
    assert_array_equal(Image.open(io.BytesIO(picture.data)).convert("L"), np.rot90(GREY, -1))


@pytest.mark.parametrize(
    ("kind", "values"), [("PNG", RAMP * 50), ("TIFF", RAMP * 50), ("TIFF", (RAMP / 8 - 5).astype("f4"))]
)
def test_a_deep_picture_becomes_a_stack_with_its_true_values(kind, values):
    data = saved(values, kind, exif=rotated())
    stack = read(data).stack
    assert_array_equal(stack.stored, [np.rot90(values, -1)])
    assert (stack.manifest.calibrated, stack.headers) == (False, [b""])


def test_a_tiff_may_be_signed_or_have_white_as_zero():
    signed = RAMP.astype("i2") - 500
    assert_array_equal(read(bytes(imagecodecs.tiff_encode(signed))).stack.stored, [signed])
    stack = read(bytes(imagecodecs.tiff_encode(RAMP, photometric="miniswhite"))).stack
    assert (stack.stored.tolist(), stack.manifest.inverted) == ([RAMP.tolist()], True)


def test_pages_become_frames_and_none_is_dropped():
    pages = [Image.fromarray(values) for values in (GREY + 2, GREY + 1, np.full((5, 5), 9, "u1"))]
    assert read(saved(GREY, "TIFF", save_all=True, append_images=pages)).layout == [[0, 2, 1], [9]]
    assert read(saved(GREY, "GIF", save_all=True, append_images=pages[:2])).stack.stored.shape == (3, 3, 4, 3)


def test_broken_and_oversize_pictures_are_skipped(monkeypatch):
    monkeypatch.setattr(sources, "MAX_PIXELS", 100)
    reasons = read(saved(GREY, "PNG")[:50], saved(np.zeros((11, 10), "u1"), "PNG")).reasons
    assert "damaged" in reasons[1]
    assert "more than 100 pixels" in reasons[2]


def test_dicom_behind_a_tiff_header_is_read_as_dicom():
    tiff = saved(GREY, "TIFF")
    assert_array_equal(read(tiff[:128].ljust(128) + encoded(image())[128:]).stack.stored, [RAMP])


def test_the_pages_of_a_stack_lose_what_transparency_hid():
    page = np.dstack([GREY + 100] * 3 + [np.where(GREY < 40, 0, 255).astype("u1")])
    stack = read(saved(page, "TIFF", save_all=True, append_images=[Image.fromarray(page)])).stack
    assert_array_equal(stack.stored[..., 0], [np.where(GREY < 40, 0, GREY + 100)] * 2)
