import itertools
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydicom import uid

from cases.imaging.deidentification import read_header, remap_uid
from tests.imaging_files import AXIAL, CORONAL, RAMP, SAGITTAL, encoded, flat, image, item, read

UNPLACED = {"ImageOrientationPatient": None, "ImagePositionPatient": None, "PixelSpacing": None}


def test_slices_are_sorted_by_geometry_and_keep_their_own_headers():
    stack = read(*(flat(z + 20, z=z, InstanceNumber=n) for n, z in enumerate([10, -20, 2, -3]))).stack
    assert stack.stored[:, 0, 0].tolist() == [0, 17, 22, 30]
    assert [read_header(header).InstanceNumber for header in stack.headers] == [1, 3, 2, 0]
    assert stack.manifest.frame_of_reference == remap_uid("1.2.3.2", b"key")


def test_stacks_come_by_examination_and_series_number_whatever_the_order_of_files():
    files = [
        flat(3, StudyInstanceUID="1.1", StudyDate="20240101", SeriesInstanceUID="1.1.1", SeriesNumber=1),
        flat(2, StudyDate="20200101", SeriesInstanceUID="1.2.1", SeriesNumber=10),
        flat(1, StudyDate="20200101", SeriesInstanceUID="1.2.2", SeriesNumber=9),
    ]
    first, second = read(*files), read(*reversed(files))
    assert first.layout == [[1], [2], [3]]
    assert [(s.manifest, s.found.pixels, s.headers) for s in first.stacks] == [
        (s.manifest, s.found.pixels, s.headers) for s in second.stacks
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"EchoNumbers": 1}, {"EchoNumbers": 2}),
        ({"EchoTime": 12}, {"EchoTime": 100}),
        ({"DiffusionBValue": 0.0}, {"DiffusionBValue": 1000.0}),
        ({"SequenceName": "*ep_b0"}, {"SequenceName": "*ep_b1000t"}),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M"]}, {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}),
        ({"TemporalPositionIdentifier": 1}, {"TemporalPositionIdentifier": 2}),
        ({"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
    ],
)
def test_a_series_is_split_by_what_differs_even_where_a_slice_is_missing(first, second):
    files = [flat(20 + z, z=z, **second) for z in (0, 1, 2)] + [flat(10 + z, z=z, **first) for z in (0, 2)]
    assert read(*files).layout == [[10, 12], [20, 21, 22]]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("slot", [0x10, 0x11, None])
@pytest.mark.parametrize(
    ("maker", "group", "creator", "element", "value"),
    [
        ("SIEMENS", 0x19, "SIEMENS MR HEADER", 0x0C, lambda b: f"{b:<4}".encode()),
        ("GE MEDICAL", 0x43, "GEMS_PARM_01", 0x39, lambda b: f"{10**9 + b}\\8\\0\\0".encode()),
        ("Philips", 0x2001, "Philips Imaging DD 001", 0x03, lambda b: struct.pack("<f", b)),
    ],
)
def test_private_b_values_split_a_series(maker, group, creator, element, value, slot, syntax):
    files = []
    for b, z in itertools.product((800, 0), (0, 1)):
        files.append(flat(b + z, z=z, Manufacturer=maker, SeriesDescription="DWI", syntax=syntax))
        files[-1].add_new((group, (slot or 0x10) << 8 | element), "UN", value(b))
        if slot:
            files[-1].add_new((group, slot), "LO", creator)
    outcome = read(*files)
    assert outcome.layout == [[0, 1], [800, 801]]
    assert [stack.found.proposal.acquisition for stack in outcome.stacks] == ["DWI b=0", "DWI b=800"]


def test_repeated_positions_are_time_points_even_if_every_slice_has_its_own_acquisition():
    files = [flat(n, z=n % 3, InstanceNumber=n, AcquisitionNumber=n) for n in (5, 3, 1, 0, 2, 4)]
    assert read(*files).layout == [[0, 1, 2], [3, 4, 5]]


def test_one_position_seen_again_and_again_is_one_loop():
    assert read(*(flat(time, TriggerTime=time) for time in (80, 0, 40))).layout == [[0, 40, 80]]


def test_an_overlap_of_one_slice_makes_no_second_stack():
    files = [flat(n, z=n - (n > 10), InstanceNumber=n, AcquisitionNumber=int(n > 10)) for n in range(20)]
    assert read(*files).layout == [list(range(20))]


def test_stations_side_by_side_do_not_interleave():
    files = [
        flat(n, ImageOrientationPatient=SAGITTAL, ImagePositionPatient=[x, 0, z], InstanceNumber=n)
        for n, (x, z) in enumerate([(4, 0), (0, 0), (5, -300), (1, -300)])
    ]
    assert read(*files).layout == [[0, 1], [2, 3]]


def test_a_localiser_is_split_by_plane_and_size():
    planes = [AXIAL, SAGITTAL, CORONAL, [1, 0.0001, 0, 0, 1, 0]]
    files = [flat(n, z=n, ImageOrientationPatient=plane, InstanceNumber=n) for n, plane in enumerate(planes)]
    outcome = read(*files, image(np.full((5, 5), 9, "u2"), InstanceNumber=9))
    assert outcome.layout == [[0, 3], [1], [2], [9]]
    assert [stack.found.proposal.view for stack in outcome.stacks] == [
        "axial",
        "sagittal",
        "coronal",
        "axial",
    ]


def test_a_rotating_projection_is_one_stack_as_it_was_drawn_without_letters():
    files = [
        image(
            RAMP + n,
            InstanceNumber=n,
            ImageOrientationPatient=[*np.round([np.cos(a), np.sin(a)], 6), 0, 0, 0, -1],
        )
        for n, a in enumerate(np.radians(range(0, 360, 20)))
    ]
    stack = read(*files).stack
    assert_array_equal(stack.stored, [RAMP + n for n in range(18)])
    assert stack.manifest.across is None


def test_a_copy_is_skipped_but_another_image_under_the_same_uid_is_kept():
    same = {"SOPInstanceUID": "1.2.3.4"}
    outcome = read(flat(1, **same), flat(1, syntax=uid.ImplicitVRLittleEndian, **same), flat(1, z=1, **same))
    assert (outcome.layout, outcome.reasons) == ([[1, 1]], {2: "It is a duplicate of file 1."})


def test_an_enhanced_file_uses_its_per_frame_groups():
    frames = [(5, 1000.0), (0, 0.0), (0, 1000.0), (5, 0.0)]
    per_frame = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            MRDiffusionSequence=[item(DiffusionBValue=b)],
            PixelValueTransformationSequence=[item(RescaleSlope=n + 1, RescaleIntercept=0)],
        )
        for n, (z, b) in enumerate(frames)
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[2, 3])],
        FrameVOILUTSequence=[item(WindowCenter=20, WindowWidth=50)],
    )
    values = np.arange(10, 14, dtype="u2").repeat(12).reshape(4, 3, 4)
    groups = {"PerFrameFunctionalGroupsSequence": per_frame, "SharedFunctionalGroupsSequence": [shared]}
    low, high = read(image(values, SOPClassUID=uid.EnhancedMRImageStorage, **UNPLACED, **groups)).stacks
    assert (low.true[:, 0, 0].tolist(), high.true[:, 0, 0].tolist()) == ([22, 52], [36, 10])
    assert [frame.position for frame in high.manifest.frames] == [(0, 0, 0), (0, 0, 5)]
    assert (high.manifest.pixel_size, high.manifest.window.level) == ((3, 2), 20)
    assert high.found.proposal.acquisition == "DWI b=1000"


def test_each_cine_loop_is_a_stack_in_its_own_order():
    loops = [np.array(values, "u1").repeat(12).reshape(-1, 3, 4) for values in ([3, 1, 2], [9, 8])]
    outcome = read(
        *(image(loop, Modality="US", InstanceNumber=n, **UNPLACED) for n, loop in enumerate(loops))
    )
    assert outcome.layout == [[3, 1, 2], [9, 8]]
    assert outcome.stacks[0].found.must_confirm == "it is an ultrasound image"


def test_a_spect_volume_is_placed_by_its_spacing():
    detector = item(ImageOrientationPatient=AXIAL, ImagePositionPatient=[0, 0, 10])
    tags = {"ImageType": ["DERIVED", "PRIMARY", "RECON TOMO"], "DetectorInformationSequence": [detector]}
    stack = read(image(np.array([RAMP, RAMP + 1]), SpacingBetweenSlices=-4, **UNPLACED, **tags)).stack
    assert [frame.position[2] for frame in stack.manifest.frames] == [6, 10]
    assert stack.stored[:, 0, 0].tolist() == [1, 0]


@pytest.mark.parametrize("plane", [AXIAL, CORONAL, SAGITTAL])
def test_every_way_to_store_a_plane_hangs_alike_and_moves_no_pixel_in_the_patient(plane):
    axes = np.reshape(plane, (2, 3))
    for (first, second), flip_first, flip_second in itertools.product((axes, axes[::-1]), (1, -1), (1, -1)):
        across, down = first * flip_first, second * flip_second
        tags = {"ImageOrientationPatient": [*across.tolist(), *down.tolist()], "PixelSpacing": [2, 0.5]}
        stack = read(image(ImagePositionPatient=[10, 20, 30], **tags)).stack
        assert [*stack.manifest.across, *stack.manifest.down] == plane
        for (row, column), value in np.ndenumerate(RAMP):
            assert stack.where(value) == pytest.approx(across * column * 0.5 + down * row * 2 + (10, 20, 30))


@pytest.mark.parametrize(
    "tags", [{"BurnedInAnnotation": "YES"}, {"SOPClassUID": uid.SecondaryCaptureImageStorage}]
)
def test_text_is_never_mirrored_and_the_letters_stay_true(tags):
    stack = read(image(ImageOrientationPatient=[-1, 0, 0, 0, 1, 0], **tags)).stack
    assert_array_equal(stack.stored, [RAMP])
    assert stack.manifest.across == (-1, 0, 0)
    assert stack.found.must_confirm


def test_a_tilted_gantry_keeps_each_slices_true_position():
    tilted = [1, 0, 0, 0, 0.8, -0.6]
    stack = read(*(image(RAMP + z, z=z, ImageOrientationPatient=tilted) for z in (90, 0, 5))).stack
    assert [frame.position for frame in stack.manifest.frames] == [(0, 0, 0), (0, 0, 5), (0, 0, 90)]
    assert stack.where(905) == pytest.approx((1, 1.6, 3.8))


@pytest.mark.parametrize("cosines", [[0] * 6, [1, 0, 0, 1, 0, 0], [1, 0, 0]])
def test_an_impossible_orientation_gives_no_letters(cosines):
    manifest = read(image(ImageOrientationPatient=cosines)).stack.manifest
    assert (manifest.across, manifest.frames[0].position, manifest.frame_of_reference) == (None, None, "")


def region(units=3, delta=0.02, right=3):
    return item(
        PhysicalUnitsXDirection=units,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=delta,
        PhysicalDeltaY=0.03,
        RegionLocationMaxX1=right,
    )


@pytest.mark.parametrize(
    ("tags", "size", "calibrated"),
    [
        ({"PixelSpacing": [0.5, 2]}, (2, 0.5), True),
        ({"PixelSpacing": [0, 0]}, (1, 1), False),
        ({"PixelSpacing": [1, 1]}, (1, 1), False),
        ({"PixelAspectRatio": [4, 3]}, (3, 4), False),
        ({"ImagerPixelSpacing": [0.2, 0.1]}, (0.1, 0.2), False),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.2, 0.2]}, (0.2, 0.2), False),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, (0.18, 0.18), True),
        ({"ImagerPixelSpacing": [0.2, 0.2], "EstimatedRadiographicMagnificationFactor": 2}, (0.1, 0.1), True),
        ({"Modality": "CR", "PixelSpacing": [0.2, 0.2]}, (0.2, 0.2), False),
        ({"SequenceOfUltrasoundRegions": [region(), region()]}, (0.2, 0.3), True),
        ({"SequenceOfUltrasoundRegions": [region(), region(units=4)]}, (1, 1), False),
        ({"SequenceOfUltrasoundRegions": [region(), region(delta=0.05)]}, (1, 1), False),
        ({"SequenceOfUltrasoundRegions": [region(right=640)]}, (1, 1), False),
    ],
)
def test_lengths_are_millimetres_only_where_that_is_true(tags, size, calibrated):
    manifest = read(image(**UNPLACED | tags)).stack.manifest
    assert (manifest.pixel_size, manifest.calibrated) == (pytest.approx(size), calibrated)


def test_decimal_commas_are_read_and_nonsense_is_ignored():
    data = encoded(image(PixelSpacing=["0.25", "0.75"], RescaleSlope="7.77"))
    manifest = read(data.replace(b"0.25\\0.75", b"0,25\\0,75").replace(b"7.77", b"none")).stack.manifest
    assert (manifest.pixel_size, manifest.frames[0].slope) == ((0.75, 0.25), 1)


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("ISO_IR 192", "王^小東"),
        ("ISO_IR 144", "Иванов"),
        (["", "ISO 2022 IR 87"], "山田"),
        ("GB18030", "王"),
    ],
)
def test_other_character_sets_are_read(charset, name):
    stack = read(
        image(SpecificCharacterSet=charset, PatientName=name, SeriesDescription=f"{name} FLAIR")
    ).stack
    assert_array_equal(stack.stored, [RAMP])
    assert stack.found.proposal.acquisition == "FLAIR"
