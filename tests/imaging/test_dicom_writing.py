import gzip
import io
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid
from pydicom.pixels import apply_modality_lut

from cases.evidence import Window
from cases.imaging.deidentification import clean_header, encode, remap_uid
from cases.imaging.dicom_writing import write_dicom
from cases.imaging.manifest import Frame, Manifest

pytestmark = pytest.mark.filterwarnings("error")

BUNDLED = Path(pydicom.__file__).parent / "data" / "test_files"
VALUES = np.array([[-5, 0, 7], [100, 2000, -1024]], np.int16)
PLACED = {
    "frames": (Frame(position=(0, 0, 0)), Frame(slope=2, intercept=-1000, position=(1 / 3, -2, 5))),
    "across": (0, 1, 0),
    "down": (0, 0, -1),
    "pixel_size": (0.5, 2),
    "calibrated": True,
}


def header_of(name):
    return clean_header(pydicom.dcmread(BUNDLED / name), b"key")


def written(values=VALUES, header=b"", frame=0, stack_id="a", **fields):
    kind = "rgb" if values.ndim == 3 else values.dtype.name
    window = Window(level=40, width=80)
    rows, columns = values.shape[:2]
    manifest = Manifest(
        rows=rows, columns=columns, values=kind, window=window, **{"frames": (Frame(),)} | fields
    )
    data = write_dicom(manifest, frame, values, header, stack_id=stack_id)
    assert data == write_dicom(manifest, frame, values, header, stack_id=stack_id)
    assert data[:132] == bytes(128) + b"DICM"
    dataset = pydicom.dcmread(io.BytesIO(data))
    assert dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRLittleEndian
    assert dataset.file_meta.MediaStorageSOPInstanceUID == dataset.SOPInstanceUID
    assert dataset.PatientIdentityRemoved == "YES"
    return dataset


def test_the_manifest_overrides_the_header():
    original = pydicom.dcmread(BUNDLED / "CT_small.dcm")
    dataset = written(
        header=header_of("CT_small.dcm"), frame=1, unit="HU", frame_of_reference="2.25.7", **PLACED
    )
    assert (dataset.SOPClassUID, dataset.KVP, dataset.RescaleType) == (uid.CTImageStorage, 120, "HU")
    assert np.array_equal(apply_modality_lut(dataset.pixel_array, dataset), VALUES * 2 - 1000)
    assert dataset.PixelSpacing == [2, 0.5]
    assert dataset.ImageOrientationPatient == [0, 1, 0, 0, 0, -1]
    assert list(dataset.ImagePositionPatient) == pytest.approx([1 / 3, -2, 5])
    assert (dataset.WindowCenter, dataset.WindowWidth, dataset.InstanceNumber) == (40, 80, 2)
    assert (dataset.FrameOfReferenceUID, dataset.PatientOrientation) == ("2.25.7", ["P", "F"])
    assert dataset.StudyInstanceUID == remap_uid(original.StudyInstanceUID, b"key")
    assert not {"SliceLocation", "PixelPaddingValue"} & set(dataset.dir())
    assert dataset.PatientName == ""


def test_a_name_that_an_earlier_version_left_in_a_code_string_is_not_written():
    header = encode(0x00080008, "CS", b"ORIGINAL\\PRIMARY\\JOHN DOE") + encode(0x00120062, "CS", b"YES")
    dataset = written(header=gzip.compress(header + encode(0x00180015, "CS", b"OKAFOR")), curve="sigmoid")
    assert (dataset.ImageType, dataset.BodyPartExamined) == (["ORIGINAL", "PRIMARY", "OTHER"], "")
    assert dataset.VOILUTFunction == "SIGMOID"


def test_frames_of_a_stack_share_a_series():
    first, second, other = (written(frame=n, stack_id=s, **PLACED) for n, s in ((0, "a"), (1, "a"), (0, "b")))
    for keyword in ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        assert first.get(keyword) == second.get(keyword) != other.get(keyword)
    assert len({first.SOPInstanceUID, second.SOPInstanceUID, other.SOPInstanceUID}) == 3
    assert (first.SOPClassUID, first.Modality) == (uid.SecondaryCaptureImageStorage, "OT")


def test_an_enhanced_file_becomes_classic_if_it_has_geometry():
    source, shared, timing = Dataset(), Dataset(), Dataset()
    timing.RepetitionTime = 9000
    shared.MRTimingAndRelatedParametersSequence = [timing]
    source.update({"SOPClassUID": uid.EnhancedMRImageStorage, "Modality": "MR", "NumberOfFrames": 2})
    source.update(
        {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": [shared] * 2}
    )
    header = clean_header(source, b"key")
    dataset = written(np.ones((2, 3), np.uint8), header, **PLACED)
    assert (dataset.SOPClassUID, dataset.RepetitionTime, dataset.BitsAllocated) == (
        uid.MRImageStorage,
        9000,
        16,
    )
    assert not {"NumberOfFrames", "PerFrameFunctionalGroupsSequence"} & set(dataset.dir())
    assert written(header=header).SOPClassUID == uid.SecondaryCaptureImageStorage


@pytest.mark.parametrize(
    ("values", "error"),
    [([-3, 0, 60000], 0), ([0.25] * 3, 0), ([-1e-4, 3e-4, 2e-3], 2e-8), ([0, 12345, 1e9], 1e9 / 65535)],
)
def test_floats_are_rescaled_to_sixteen_bits(values, error):
    dataset = written(np.array([values], np.float32), frames=(Frame(slope=0.5, intercept=1),))
    true = (apply_modality_lut(dataset.pixel_array, dataset)[0] - 1) * 2
    assert list(true) == pytest.approx(values, abs=error)


def test_floats_that_are_not_numbers_take_the_ends_of_the_range():
    dataset = written(np.array([[np.nan, 1, 5, np.inf]], np.float32))
    assert apply_modality_lut(dataset.pixel_array, dataset).tolist() == [[1, 1, 5, 5]]


def test_colour_replaces_a_palette():
    colours = np.arange(27, dtype=np.uint8).reshape(3, 3, 3)
    dataset = written(colours, header_of("examples_palette.dcm"))
    assert (dataset.SOPClassUID, dataset.PhotometricInterpretation) == (uid.UltrasoundImageStorage, "RGB")
    assert np.array_equal(dataset.pixel_array, colours)
    assert not dataset.dir("Palette")


def test_an_inverted_uncalibrated_image_claims_no_millimetres():
    dataset = written(header=header_of("MR_small.dcm"), inverted=True, pixel_size=(1, 2))
    assert (dataset.PhotometricInterpretation, dataset.PixelAspectRatio) == ("MONOCHROME1", [2000, 1000])
    assert not {"PixelSpacing", "ImagePositionPatient"} & set(dataset.dir())
