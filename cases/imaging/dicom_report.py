"""Lesions on an exported series as a DICOM structured report (TID 1500).

The same findings always give the same bytes, so that a release can be verified. highdicom takes most of a
second to load, so import this module only to write a report.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.coding import Code

from cases.imaging.dicom_writing import derived_uid, encoded
from scoring.boxes import WORDS
from scoring.digests import digest

_OWN = "99WORKUP"
# Spelled out, since pydicom's wordings may change.
_LESION = Code("52988006", "SCT", "Lesion")
_IMAGING = Code("363679005", "SCT", "Imaging procedure")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_NO_UNITS = Code("1", "UCUM", "no units")
_PROVENANCE, _EXTENT = Code("provenance", _OWN, "Provenance"), Code("extent", _OWN, "Extent of the lesion")
_SLICES = Code("first_slice", _OWN, "First slice"), Code("last_slice", _OWN, "Last slice")
# By which a viewer files the report with its images.
_SHARED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_CITED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
# DICOM demands a date, and a real one would tell when the team worked.
_DATE, _TIME = "19700101", "000000"
_SERIES_NUMBER = 9000


class Finding(NamedTuple):
    """A box, or one of ``WORDS``."""

    # The header of the frame that it lies on. For one on a reformat, that of any frame of the series.
    image: Dataset
    is_on_frame: bool
    provenance: str
    word: str = ""
    # Clockwise from the top left: in the frame's pixels, or else in the patient.
    corners: Sequence[Sequence[float]] = ()
    # The first and the last, from 1.
    slices: Sequence[int] = ()


def write_report(findings: Sequence[Finding]) -> bytes:
    """All of them are on one series."""
    first = findings[0].image
    identity = digest([(str(each.image.SOPInstanceUID), *each[1:]) for each in findings])
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid("implementation"), name="Workup")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device)),
        procedure_reported=_IMAGING,
        imaging_measurements=[_group(each, number, identity) for number, each in enumerate(findings, 1)],
    )
    # More viewers read the class without patient coordinates.
    is_flat = all(each.is_on_frame for each in findings)
    report = (sr.ComprehensiveSR if is_flat else sr.Comprehensive3DSR)(
        evidence=[_cited(each.image) for each in findings],
        content=content[0],
        series_instance_uid=derived_uid("report series", identity),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=derived_uid("report", identity),
        instance_number=1,
        manufacturer="Workup",
        series_description="Gold lesions",
        is_complete=True,
        is_final=True,
        content_date=_DATE,
        content_time=_TIME,
        coding_schemes=[CodingSchemeIdentificationItem(_OWN, name="Workup")],
    )
    # These have the time, and highdicom's version.
    del report.InstanceCreationDate, report.InstanceCreationTime, report.ContributingEquipmentSequence
    for keyword in _SHARED:
        report[keyword] = first[keyword]
    return encoded(report)


def _cited(image: Dataset) -> Dataset:
    """highdicom copies much of what it is given, and refuses values that scanners do write."""
    cited = Dataset()
    for keyword in (*_SHARED, *_CITED):
        setattr(cited, keyword, image[keyword].value if keyword in _CITED else None)
    return cited


def _group(
    finding: Finding, number: int, identity: str
) -> sr.MeasurementsAndQualitativeEvaluations | sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    tracking = sr.TrackingIdentifier(derived_uid("finding", identity, number), f"Finding {number}")
    source = sr.QualitativeEvaluation(_PROVENANCE, Code(finding.provenance, _OWN, finding.provenance))
    image = finding.image.SOPClassUID, finding.image.SOPInstanceUID
    if finding.word:
        # It has no finding type, so that "not visible here" is never counted as a lesion.
        extent = sr.QualitativeEvaluation(_EXTENT, Code(finding.word, _OWN, WORDS[finding.word]))
        return sr.MeasurementsAndQualitativeEvaluations(
            tracking,
            qualitative_evaluations=[source, extent],
            source_images=[sr.SourceImageForMeasurementGroup(*image)] if finding.is_on_frame else None,
        )
    outline = np.array([*finding.corners, finding.corners[0]], dtype=float)
    region: sr.ImageRegion | sr.ImageRegion3D
    if finding.is_on_frame:
        region = sr.ImageRegion("POLYLINE", outline, sr.SourceImageForRegion(*image))
    else:
        # A polygon must be flat, which four rounded corners are not.
        outline[3] = outline[0] + outline[2] - outline[1]
        region = sr.ImageRegion3D("POLYGON", outline, finding.image.FrameOfReferenceUID)
    slices = zip(_SLICES, finding.slices, strict=False)
    return sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        tracking,
        referenced_region=region,
        finding_type=_LESION,
        measurements=[sr.Measurement(name, value, _NO_UNITS) for name, value in slices],
        qualitative_evaluations=[source],
    )
