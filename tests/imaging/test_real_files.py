"""pydicom's own test files, as shipped in its package, and the sample examinations."""

from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.imaging_files import read

BUNDLED = Path(pydicom.__file__).parent / "data" / "test_files"
REFUSED = {
    "cut off before": "MR_truncated",
    "damaged": "JPEG2000-embedded-sequence-delimiter",
    "valid size": "badVR meta_missing_tsyntax nested_priv_SQ",
    "without its pixels": "UN_sequence priv_SQ",
    "holds no image": "empty_charset_LEI",
    "not DICOM": "no_meta",
    "report": "reportsi reportsi_with_empty_number_tags test-SR",
    "waveform": "waveform_ecg",
    "radiotherapy": "ExplVR_BigEndNoMeta ExplVR_LitEndNoMeta no_meta_group_length "
    "rtplan rtplan_truncated rtstruct",
}
REASONS = {name: words for words, names in REFUSED.items() for name in names.split()}


def stored(name):
    return read(BUNDLED / f"{name}.dcm").stack.stored


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", sorted(BUNDLED.glob("*.dcm")), ids=lambda path: path.stem)
def test_a_bundled_file_imports_or_is_refused_with_its_reason(path):
    outcome = read(path)
    if path.stem in REASONS:
        assert REASONS[path.stem] in outcome.reasons[1]
    else:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        frames = 1 if "1frame" in path.stem else int(header.get("NumberOfFrames") or 1)
        assert outcome.stack.stored.shape[:3] == (frames, header.Rows, header.Columns)
        assert np.ptp(outcome.stack.stored) > 0


@pytest.mark.parametrize(
    ("name", "twin", "mean_error"),
    [
        *(
            (f"MR_small_{kind}", "MR_small", 0)
            for kind in ("RLE", "expb", "jp2klossless", "jpeg_ls_lossless")
        ),
        ("SC_rgb_jpeg_gdcm", "SC_rgb_rle", 0),
        ("SC_rgb_rle_32bit_2frame", "SC_rgb_rle_2frame", 0),
        ("SC_rgb_small_odd_big_endian", "SC_rgb_small_odd", 0),
        ("liver_expb_1frame", "liver_1frame", 0),
        ("rtdose_rle", "rtdose", 0),
        ("SC_rgb_jls_lossy_line", "SC_rgb_rle", 2),
        ("SC_rgb_jls_lossy_sample", "SC_rgb_rle", 2),
        ("SC_rgb_jpeg", "SC_rgb_jpeg_dcmd", 2),
        ("JPEG-lossy", "JPGExtended", 0),
    ],
)
def test_two_encodings_of_one_image_agree(name, twin, mean_error):
    assert np.abs(stored(name).astype(float) - stored(twin)).mean() <= mean_error


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["693_J2KI", "J2K_pixelrep_mismatch", "SC_jpeg_no_color_transform", "SC_rgb_dcmtk_+eb+cy+np"]
)
def test_the_plugin_agrees_with_pillow(name):
    expected = pydicom.pixels.pixel_array(BUNDLED / f"{name}.dcm", decoding_plugin="pillow")
    assert_allclose(stored(name)[0].astype(int), expected, atol=1)


def test_a_disc_imports_without_its_dicomdir():
    outcome = read(BUNDLED / "dicomdirtests")
    assert sum(len(stack.stored) for stack in outcome.stacks) == 31
    assert "It is a DICOMDIR, which only lists other files." in outcome.reasons.values()


@pytest.mark.parametrize(("name", "frames"), [("schwannoma-t1", 120), ("oblique-t1", 20)])
def test_a_sample_series_has_the_patients_left_on_the_right(shared, name, frames):
    [stack] = read(shared / "imaging" / name).stacks
    files = [pydicom.dcmread(path) for path in (shared / "imaging" / name).glob("*.dcm")]
    files.sort(key=lambda file: file.ImagePositionPatient[2])
    assert_array_equal(stack.stored, [file.pixel_array for file in files])
    assert (len(files), stack.manifest.across[0] > 0.99, stack.manifest.down[1] > 0.99) == (
        frames,
        True,
        True,
    )
    across, down = np.reshape(files[7].ImageOrientationPatient, (2, 3))
    height, width = files[7].PixelSpacing
    expected = across * 200 * width + down * 100 * height + files[7].ImagePositionPatient
    assert stack.manifest.in_patient(7, 200.5, 100.5) == pytest.approx(expected, abs=0.001)


def test_the_sample_volumes_have_the_patients_left_on_the_right_and_scroll_together(shared):
    folder = shared / "imaging" / "ms-nifti"
    stacks = read(folder).stacks
    for stack, path in zip(stacks, sorted(folder.glob("*.nii.gz")), strict=True):
        volume = nibabel.as_closest_canonical(nibabel.load(path))
        # Its axes run to the patient's right, front and head.
        assert_array_equal(stack.true, volume.get_fdata()[::-1, ::-1].T)
        right, front, head, _ = volume.affine @ (volume.shape[0] - 1, volume.shape[1] - 1, 5, 1)
        assert stack.manifest.in_patient(5, 0.5, 0.5) == pytest.approx((-right, -front, head), abs=0.001)
    assert stacks[0].manifest.frame_of_reference == stacks[1].manifest.frame_of_reference != ""
