"""A stored frame as a DICOM file, for a physician's own viewer."""

import io
import re
from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.valuerep import format_number_as_ds

from cases.imaging.deidentification import drop_unknown_codes, read_header, remap_uid
from cases.imaging.dicom_tags import items_of, text_of, values_of
from cases.imaging.manifest import Frame, Manifest

_CLASSIC = {
    uid.EnhancedCTImageStorage: uid.CTImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage: uid.CTImageStorage,
    uid.EnhancedMRImageStorage: uid.MRImageStorage,
    uid.LegacyConvertedEnhancedMRImageStorage: uid.MRImageStorage,
    uid.UltrasoundMultiFrameImageStorage: uid.UltrasoundImageStorage,
}
_SECTIONAL = (uid.CTImageStorage, uid.MRImageStorage, uid.PositronEmissionTomographyImageStorage)

# Attributes that must be present, and what stands in where the header has no value.
_REQUIRED = dict.fromkeys(
    (
        *("PatientName", "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime", "StudyID"),
        *("ReferringPhysicianName", "AccessionNumber", "SeriesNumber", "Manufacturer"),
    ),
    "",
) | {"Modality": "OT", "ImageType": "DERIVED\\SECONDARY\\OTHER"}
_REQUIRED_BY_CLASS = {
    uid.CTImageStorage: {"KVP": "", "AcquisitionNumber": "", "PatientPosition": ""},
    uid.MRImageStorage: {"ScanningSequence": "RM", "SequenceVariant": "NONE"}
    | dict.fromkeys(("ScanOptions", "MRAcquisitionType", "PatientPosition"), "")
    | dict.fromkeys(("RepetitionTime", "EchoTime", "EchoTrainLength"), ""),
    uid.ComputedRadiographyImageStorage: {"BodyPartExamined": "", "ViewPosition": ""},
    uid.SecondaryCaptureImageStorage: {"ConversionType": "WSD"},
}

# These describe the pixels as they arrived, or the file's other frames, or files that are not exported.
_OUTDATED = (
    *("ImagePositionPatient", "ImageOrientationPatient", "SliceLocation", "FrameOfReferenceUID"),
    *("AcquisitionMatrix", "InPlanePhaseEncodingDirection", "ImagerPixelSpacing"),
    *("NominalScannedPixelSpacing", "PresentationLUTShape", "ReferencedImageSequence", "SourceImageSequence"),
    *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence", "FrameTime", "FrameTimeVector"),
    *("DimensionOrganizationSequence", "DimensionIndexSequence", "DimensionOrganizationType"),
    "ReferencedSeriesSequence",
)
_SHUTTERS = slice(0x00181600, 0x00181625)
_PIXEL_DESCRIPTION = slice(0x00280000, 0x00290000)
_STILL_TRUE = (
    *("BurnedInAnnotation", "RecognizableVisualFeatures", "LongitudinalTemporalInformationModified"),
    *("LossyImageCompression", "LossyImageCompressionRatio", "LossyImageCompressionMethod", "CorrectedImage"),
)
_SHARED_FACTS = (
    ("PixelMeasuresSequence", "SliceThickness"),
    ("MRTimingAndRelatedParametersSequence", "RepetitionTime"),
    ("MRTimingAndRelatedParametersSequence", "FlipAngle"),
    ("MRTimingAndRelatedParametersSequence", "EchoTrainLength"),
    ("CTXRayDetailsSequence", "KVP"),
)
_UID = re.compile(r"(?=.{3,64}$)[012](\.(0|[1-9]\d*))+")


class Blackout(Enum):
    """What was done about text in the pixels."""

    NONE = auto()
    # Text that may name a person or a place is left.
    PARTIAL = auto()
    CLEAN = auto()


def write_dicom(
    manifest: Manifest,
    frame: int,
    values: np.ndarray,
    header: bytes,
    *,
    stack_id: str,
    patient: str = "",
    blackout: Blackout = Blackout.NONE,
) -> bytes:
    """``values`` are the frame's stored values, and ``header`` is from `clean_header`, or empty.

    ``patient`` is a pseudonym that all of a case's stacks share.
    """
    dataset = read_header(header)
    sop_class = _sop_class(dataset, manifest, frame)
    _drop_outdated(dataset)
    drop_unknown_codes(dataset)
    _identify(dataset, sop_class, frame, stack_id, patient)
    _place(dataset, manifest, frame, stack_id)
    if manifest.values == "rgb":
        dataset.set_pixel_data(values, "RGB", 8, generate_instance_uid=False)
    else:
        _set_grey_pixels(dataset, manifest, manifest.frames[frame], values)
    _complete(dataset, sop_class)
    if blackout != Blackout.NONE:
        _declare(dataset, blackout)
    return encoded(dataset)


def encoded(dataset: Dataset) -> bytes:
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.ImplementationClassUID = uid.UID(derived_uid("implementation"))
    dataset.file_meta.ImplementationVersionName = "WORKUP"
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def _sop_class(dataset: Dataset, manifest: Manifest, frame: int) -> uid.UID:
    """The header's own class, if what was stored still meets its rules."""
    original = uid.UID(text_of(dataset, "SOPClassUID"))
    classic = _CLASSIC.get(original, original)
    grey = manifest.values != "rgb"
    if (
        (classic in _SECTIONAL and grey and manifest.in_patient(frame, 0, 0))
        or (classic == uid.ComputedRadiographyImageStorage and grey)
        or (classic == uid.UltrasoundImageStorage and manifest.dtype == "u1" and not manifest.inverted)
    ):
        return classic
    return uid.SecondaryCaptureImageStorage


def _drop_outdated(dataset: Dataset) -> None:
    kept = [dataset[keyword] for keyword in _STILL_TRUE if keyword in dataset]
    for shared in items_of(dataset, "SharedFunctionalGroupsSequence"):
        for group, keyword in _SHARED_FACTS:
            kept += [item[keyword] for item in items_of(shared, group) if keyword in item]
    del dataset[_PIXEL_DESCRIPTION], dataset[_SHUTTERS]
    for keyword in _OUTDATED:
        dataset.pop(keyword, None)
    for element in kept:
        dataset.add(element)


def _complete(dataset: Dataset, sop_class: uid.UID) -> None:
    # Cleaning leaves these empty, which only PET's class allows.
    if sop_class != uid.PositronEmissionTomographyImageStorage:
        for element in list(dataset):
            if element.VR in ("SQ", "DT") and element.is_empty:
                del dataset[element.tag]
    for keyword, stand_in in (_REQUIRED | _REQUIRED_BY_CLASS.get(sop_class, {})).items():
        if not text_of(dataset, keyword):
            setattr(dataset, keyword, stand_in)
    if len(image_type := values_of(dataset, "ImageType")) == 2:
        dataset.ImageType = [*image_type, "OTHER"]
    if not text_of(dataset, "BodyPartExamined", "ImageLaterality"):
        dataset.setdefault("Laterality", None)


def _declare(dataset: Dataset, blackout: Blackout) -> None:
    """PS3.15 E.3.1 allows the Clean Pixel Data Option only where no identifying text is left."""
    dataset.ImageType = ["DERIVED", *values_of(dataset, "ImageType")[1:]]
    dataset.DerivationDescription = "Burned-in text was blacked out in every frame"
    methods = [*filter(None, values_of(dataset, "DeidentificationMethod")), "Burned-in text blacked out"]
    dataset.DeidentificationMethod = methods
    if blackout == Blackout.CLEAN:
        code = Dataset()
        code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = (
            "113101",
            "DCM",
            "Clean Pixel Data Option",
        )
        dataset.DeidentificationMethodCodeSequence = [
            *items_of(dataset, "DeidentificationMethodCodeSequence"),
            code,
        ]
        dataset.BurnedInAnnotation = "NO"


def _identify(dataset: Dataset, sop_class: uid.UID, frame: int, stack_id: str, patient: str) -> None:
    examinations = values_of(dataset, "StudyInstanceUID")
    dataset.StudyInstanceUID = next(filter(None, examinations), derived_uid("study", stack_id))
    dataset.SeriesInstanceUID = derived_uid("series", stack_id)
    dataset.SOPInstanceUID = derived_uid("instance", stack_id, frame)
    dataset.SOPClassUID = sop_class
    dataset.InstanceNumber = frame + 1
    # Viewers file every image without an ID under one patient.
    dataset.PatientID = f"WORKUP-{patient or dataset.StudyInstanceUID[-12:]}"


def _place(dataset: Dataset, manifest: Manifest, frame: int, stack_id: str) -> None:
    width, height = manifest.pixel_size
    if manifest.calibrated:
        dataset.PixelSpacing = _decimals((height, width))
    elif width != height:
        dataset.PixelAspectRatio = [round(1000 * side / min(width, height)) for side in (height, width)]
    position = manifest.frames[frame].position
    if position and manifest.across and manifest.down and manifest.calibrated:
        dataset.ImagePositionPatient = _decimals(position)
        dataset.ImageOrientationPatient = _decimals((*manifest.across, *manifest.down))
        shared = manifest.frame_of_reference
        dataset.FrameOfReferenceUID = (
            shared if _UID.fullmatch(shared) else derived_uid("frame of reference", shared or stack_id)
        )
        dataset.PositionReferenceIndicator = ""
        dataset.setdefault("SliceThickness", None)
    if manifest.across and manifest.down:
        dataset.PatientOrientation = [_letter(manifest.across), _letter(manifest.down)]
    else:
        dataset.setdefault("PatientOrientation", None)


def _letter(direction: tuple[float, ...]) -> str:
    axis = int(np.abs(direction).argmax())
    return ("LPH" if direction[axis] > 0 else "RAF")[axis]


def _set_grey_pixels(dataset: Dataset, manifest: Manifest, frame: Frame, values: np.ndarray) -> None:
    slope, intercept = frame.slope, frame.intercept
    if manifest.values == "float32":
        values, step, lowest = _in_16_bits(values)
        slope, intercept = slope * step, intercept + slope * lowest
    elif manifest.values == "uint8" and dataset.SOPClassUID in _SECTIONAL:
        values = values.astype(np.uint16)
    photometric = "MONOCHROME1" if manifest.inverted else "MONOCHROME2"
    dataset.set_pixel_data(values, photometric, values.itemsize * 8, generate_instance_uid=False)
    optional = dataset.SOPClassUID in (uid.MRImageStorage, uid.UltrasoundImageStorage)
    if not optional or (slope, intercept) != (1, 0):
        dataset.RescaleSlope, dataset.RescaleIntercept = _decimals((slope, intercept))
        dataset.RescaleType = "HU" if manifest.unit == "HU" else "US"
    dataset.WindowCenter, dataset.WindowWidth = _decimals((manifest.window.level, manifest.window.width))
    # The default function is off by half a value, and forbids widths under 1.
    dataset.VOILUTFunction = "SIGMOID" if manifest.curve == "sigmoid" else "LINEAR_EXACT"


def _in_16_bits(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Stored values, the size of their step and the value of zero. Whole numbers stay exact if they fit."""
    finite = values[np.isfinite(values)].astype(np.float64)
    lowest, highest = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    exact = highest == lowest or (highest - lowest <= 0xFFFF and np.array_equal(finite, np.rint(finite)))
    step = 1 if exact else (highest - lowest) / 0xFFFF
    filled = np.nan_to_num(values.astype(np.float64), nan=lowest, posinf=highest, neginf=lowest)
    return np.rint((filled - lowest) / step).astype(np.uint16), step, lowest


def _decimals(numbers: Iterable[float]) -> list[str]:
    return [format_number_as_ds(float(number)) for number in numbers]


def derived_uid(*parts: object) -> str:
    return remap_uid(repr(parts), key=b"workup")
