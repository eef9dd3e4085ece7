"""What a file says of how it is shown: shutters, orientation, curves, mosaics and runs of slices."""

import gzip
import io
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

from cases.evidence import KeyImage
from cases.imaging.deidentification import read_header
from cases.imaging.frame_values import windowed
from tests.imaging_files import RAMP, encoded, flat, image, item, read, source

FILM = {"ImageOrientationPatient": None, "ImagePositionPatient": None, "PixelSpacing": None, "Modality": "DX"}
GREY = np.full((5, 7), 2000, "u2")
RECTANGLE = {
    "ShutterShape": "RECTANGULAR",
    "ShutterLeftVerticalEdge": 2,
    "ShutterRightVerticalEdge": 4,
    "ShutterUpperHorizontalEdge": 3,
    "ShutterLowerHorizontalEdge": 5,
}
CIRCLE = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [3, 5], "RadiusOfCircularShutter": 2}
MOSAICS = Path(nibabel.__file__).parent / "nicom" / "tests" / "data"


def shown(stack, frame=0):
    return windowed(stack.stored[frame], stack.manifest, KeyImage(frame=frame, window=stack.manifest.window))


def drawing(dataset):
    return " ".join("".join(".#"[int(grey > 0)] for grey in row) for row in shown(read(dataset).stack))


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    ("tags", "visible"),
    [
        (RECTANGLE, "....... ....... .###... .###... .###..."),
        (CIRCLE, "....#.. ...###. ..##### ...###. ....#.."),
        (CIRCLE | {"PixelAspectRatio": [2, 1]}, "....... ....#.. ..##### ....#.. ......."),
        (
            RECTANGLE | CIRCLE | {"ShutterShape": ["RECTANGULAR", "CIRCULAR"]},
            "....... ....... ..##... ...#... .......",
        ),
        (
            {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [1, 2, 1, 5, 4, 2]},
            ".####.. .###... .##.... .#..... .......",
        ),
        (RECTANGLE | {"PatientOrientation": ["R", "F"]}, "....... ....... ...###. ...###. ...###."),
    ],
)
def test_a_shutter_blacks_out_the_stored_pixels(tags, visible, photometric):
    window = {"WindowCenter": 2048, "WindowWidth": 4096, "PhotometricInterpretation": photometric}
    assert drawing(image(GREY, BitsStored=12, **FILM | window | tags)) == visible


def test_a_bitmap_shutter_hides_where_its_overlay_is_set():
    dataset = image(GREY, ShutterShape="BITMAP", ShutterOverlayGroup=0x6002, WindowCenter=9, WindowWidth=2)
    bits = np.packbits(np.eye(5, 7, dtype=bool), bitorder="little").tobytes() + b"\0"
    for element, vr, value in ((0x10, "US", 5), (0x11, "US", 7), (0x3000, "OW", bits)):
        dataset.add_new((0x6002, element), vr, value)
    assert drawing(dataset) == ".###### #.##### ##.#### ###.### ####.##"


def test_an_enhanced_file_has_a_shutter_for_each_frame():
    groups = [item(FrameDisplayShutterSequence=[item(**tags)]) for tags in (RECTANGLE, CIRCLE)]
    stack = read(image(np.array([GREY, GREY]), PerFrameFunctionalGroupsSequence=groups, **FILM)).stack
    assert np.count_nonzero(stack.stored, axis=(1, 2)).tolist() == [9, 13]


@pytest.mark.parametrize(
    "fault", [{"ShutterRightVerticalEdge": None}, {"ShutterRightVerticalEdge": 0}, {"ShutterShape": "BITMAP"}]
)
def test_a_shutter_that_cannot_be_applied_holds_the_image(fault):
    stack = read(image(GREY, **RECTANGLE | fault)).stack
    assert (stack.stored.min(), stack.found.must_confirm) == (2000, "its display shutter is malformed")


def test_a_presentation_states_shutter_holds_its_image():
    covered, other = flat(1, SeriesNumber=1), flat(2, SeriesNumber=2)
    series = item(ReferencedImageSequence=[item(ReferencedSOPInstanceUID=covered.SOPInstanceUID)])
    state = image(
        SOPClassUID=uid.GrayscaleSoftcopyPresentationStateStorage,
        PixelData=None,
        ReferencedSeriesSequence=[series],
        **RECTANGLE,
    )
    assert [bool(each.found.must_confirm) for each in read(covered, other, state).stacks] == [True, False]


@pytest.mark.parametrize(
    ("letters", "tags", "expected", "axes"),
    [
        ("L F", {}, RAMP, (1, 0, 0, 0, 0, -1)),
        ("R F", {}, RAMP[:, ::-1], (1, 0, 0, 0, 0, -1)),
        ("R H", {}, RAMP[::-1, ::-1], (1, 0, 0, 0, 0, -1)),
        ("F LP", {}, RAMP.T, (1, 0, 0, 0, 0, -1)),
        ("A F", {}, RAMP, (0, -1, 0, 0, 0, -1)),
        ("P H", {}, RAMP[::-1, ::-1], (0, -1, 0, 0, 0, -1)),
        ("R H", {"BodyPartExamined": "HAND"}, RAMP, (-1, 0, 0, 0, 0, 1)),
        ("R F", {"BurnedInAnnotation": "YES"}, RAMP, (-1, 0, 0, 0, 0, -1)),
        ("P L", {"Modality": "MG", "ImageLaterality": "R"}, RAMP, (0, 1, 0, 1, 0, 0)),
        ("A FR", {"Modality": "MG", "ImageLaterality": "L"}, RAMP, (0, -1, 0, 0, 0, -1)),
        ("P L", {"Modality": "MG", "ImageLaterality": "L"}, RAMP[::-1, ::-1], (0, -1, 0, -1, 0, 0)),
        ("L R", {}, RAMP, ()),
        ("R L", {"AnatomicalOrientationType": "QUADRUPED"}, RAMP, ()),
    ],
)
def test_a_projection_hangs_by_its_letters(letters, tags, expected, axes):
    stack = read(image(PatientOrientation=letters.split(), **FILM | tags)).stack
    assert_array_equal(stack.stored, [expected])
    assert (*(stack.manifest.across or ()), *(stack.manifest.down or ())) == axes
    assert stack.found.proposal.view == ""


def test_a_sigmoid_window_is_the_standards():
    values = np.arange(0, 4096, 32, dtype="u2")[None]
    stack = read(image(values, WindowCenter=2500, WindowWidth=900, VOILUTFunction="SIGMOID")).stack
    assert_allclose(shown(stack), 255 / (1 + np.exp(-4 * (values - 2500.0) / 900)), atol=0.501)


@pytest.mark.parametrize("step", [1, -1])
def test_a_voi_table_keeps_its_curve(step):
    entries = (np.linspace(0, 1, 1101) ** 2 * 4095).round().astype("u2")[::step]
    table = item()
    table.add_new("LUTDescriptor", "US", [1101, 0, 12])
    table.add_new("LUTData", "OW", entries.tobytes())
    assert_allclose(shown(read(image(VOILUTSequence=[table])).stack), entries[RAMP] / 4095 * 255, atol=1.1)


def test_a_manifest_without_the_later_fields_is_written_as_it_always_was():
    assert read(image()).stack.manifest.model_dump_json().endswith(',"unit":""}')


@pytest.mark.filterwarnings("ignore")
def test_a_mosaics_slices_lie_where_nibabel_puts_them():
    from nibabel.nicom.dicomwrappers import wrapper_from_data

    dataset = pydicom.dcmread(io.BytesIO(gzip.decompress((MOSAICS / "siemens_dwi_1000.dcm.gz").read_bytes())))
    values = np.random.default_rng(0).integers(0, 4000, (dataset.Rows, dataset.Columns), "u2")
    values[300, 500] = 4095
    dataset.PixelData = values.tobytes()
    stack, volume = read(dataset).stack, wrapper_from_data(dataset)
    assert_array_equal(stack.stored, np.moveaxis(volume.get_unscaled_data(), 2, 0))
    [voxel] = np.argwhere(volume.get_unscaled_data() == 4095)
    assert stack.where(4095) == pytest.approx((volume.affine @ [*voxel, 1])[:3], abs=0.01)
    assert (len(stack.stored), stack.found.proposal.acquisition) == (48, "DTI b=1000")
    assert "MOSAIC" not in read_header(stack.headers[0]).ImageType


def test_a_mosaic_without_siemens_header_gets_no_position_that_is_a_guess():
    tiled = np.kron([[1, 2], [3, 0]], np.ones((2, 2))).astype("u2")
    dataset = image(tiled, ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"], Manufacturer="SIEMENS")
    assert "stay tiled" in read(dataset).stack.found.doubt
    dataset.add_new(0x0019100A, "US", 3)
    outcome = read(dataset)
    assert (outcome.layout, outcome.stack.manifest.frames[1].position) == ([[1, 2, 3]], None)


@pytest.mark.parametrize(
    ("added", "plain", "layout"),
    [
        ((0, 4, 8), (15, 22), [[0, 4, 8, 15, 22]]),
        ((4, 8), (0, 15), [[0, 4, 8, 15]]),
        ((0, 4), (0, 4), [[0, 4], [0, 4]]),
        ((2, 6, 10), (0, 4, 8), [[0, 4, 8], [2, 6, 10]]),
    ],
)
def test_a_ct_series_parts_only_where_its_reconstructions_overlap(added, plain, layout):
    kind = ["ORIGINAL", "PRIMARY", "AXIAL"]
    files = [flat(z, z=z, Modality="CT", ImageType=[*kind, "ADD"]) for z in added]
    assert read(*files, *(flat(z, z=z, Modality="CT", ImageType=kind) for z in plain)).layout == layout


@pytest.mark.parametrize(
    "marker",
    [
        encoded(image(SOPClassUID=uid.MediaStorageDirectoryStorage, PixelData=None)),
        b"[AutoRun]\r\nopen=view.exe",
        b"MZ\x90\0",
        b"<!DOCTYPE html><p>",
    ],
    ids=range(4),
)
def test_a_discs_own_pictures_are_skipped_with_or_without_names(marker):
    from imagecodecs import png_encode

    preview, photograph = (bytes(png_encode(np.full((4, 4), grey, "u1"))) for grey in (1, 2))
    files = {"CD/a": marker, "CD/b/1": image(), "CD/web/1.png": preview, "wound.png": photograph}
    outcome = read(*(source(content, name) for name, content in files.items()))
    assert (len(outcome.stacks), len(outcome.pictures), "disc" in outcome.reasons[3]) == (1, 1, True)
    assert read(marker, image(), preview).pictures == []
    assert len(read(marker, preview).pictures) == 1


@pytest.mark.parametrize(
    ("sform", "qform", "doubt"),
    [
        ((1, 1, 1), (1, 1, 1), ""),
        ((-1, 1, 1), None, ""),
        (None, (1, 1, 1), ""),
        ((1, 1, 1), (-1, 1, 1), "disagree about left and right"),
        ((1, 1, 1), (-1, -1, 1), "disagree about left and right"),
        (None, None, "does not say which side is left"),
    ],
)
def test_nifti_says_when_left_is_uncertain(sform, qform, doubt):
    volume = nibabel.Nifti1Image(np.arange(24, dtype="i2").reshape(2, 3, 4), None)
    for scales, put in ((sform, volume.set_sform), (qform, volume.set_qform)):
        put(scales and np.diag([*scales, 1]), code=int(bool(scales)))
    said = read(volume.to_bytes()).stack.found.doubt
    assert (doubt in said, bool(said)) == (True, bool(doubt))


@pytest.mark.parametrize(
    ("tags", "proposed"),
    [
        ({"SeriesDescription": "B0 map"}, ("field map", "", "")),
        ({"SeriesDescription": "gre_field_mapping DTI"}, ("field map", "", "")),
        ({"SeriesDescription": "WIP B0_NS", "ScanningSequence": "GR"}, ("", "", "")),
        ({"SeriesDescription": "b0_PA", "ScanningSequence": "EP"}, ("DWI", "", "")),
        ({"Modality": "MG", "ImageLaterality": "R", "ViewPosition": "CC"}, ("", "CC", "right breast")),
        (
            {
                "Modality": "MG",
                "Laterality": "L",
                "ViewCodeSequence": [item(CodeMeaning="medio-lateral oblique")],
            },
            ("", "MLO", "left breast"),
        ),
    ],
)
def test_field_maps_and_mammograms_are_named(tags, proposed):
    found = read(image(**FILM | {"Modality": "MR"} | tags)).stack.found.proposal
    assert (found.acquisition, found.view, found.region) == proposed


def test_a_code_string_keeps_only_known_terms():
    tags = {
        "ImageType": ["ORIGINAL", "PRIMARY", "JOHN DOE", "M_FFE", "4471209"],
        "BodyPartExamined": "HEAD OKAFOR",
        "ScanOptions": ["FS", "DR WU"],
        "PatientPosition": "HAND",
        "ViewPosition": "12 04 37",
        "ScanningSequence": ["SE", "IR"],
    }
    header = read_header(read(image(**tags)).stack.headers[0])
    assert [header.get(name) for name in tags] == [
        ["ORIGINAL", "PRIMARY", "", "M_FFE"],
        "",
        "FS",
        "",
        "",
        ["SE", "IR"],
    ]
