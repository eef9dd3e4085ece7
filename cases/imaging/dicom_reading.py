"""Reads DICOM files into frames, each with what its header says of it."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import IO

import numpy as np
from pydicom.dataset import Dataset
from pydicom.uid import UID

from cases.evidence import Window
from cases.formats.picture_tones import greys
from cases.imaging.deidentification import clean_header, reason_to_confirm, remap_uid
from cases.imaging.dicom_file import open_dicom
from cases.imaging.dicom_geometry import (
    Mosaic,
    b_value_of,
    hanging_of,
    moments_of,
    mosaic_of,
    placement_of,
    reconstruction_of,
    variant_of,
)
from cases.imaging.dicom_pixels import Pixels, ShutterError, as_stored, hidden_by_shutter, table_in
from cases.imaging.dicom_tags import Tags, tags_by_frame
from cases.imaging.manifest import Curve
from cases.imaging.proposals import plane_of, propose
from cases.imaging.slices import FULL_RANGE, Decoded, Facts, Proposal, Series
from cases.imaging.sources import Allowance
from cases.imaging.visits import Visit, visit_of

_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_PET_UNITS = {"BQML": "Bq/ml"}
_CURVE_POINTS = 129
_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
_STILL_TILED = "is a mosaic whose private tags were removed, so its slices stay tiled. Export it with them"


class DicomReader:
    def __init__(self, uid_key: bytes, allowance: Allowance) -> None:
        self._uid_key, self._allowance = uid_key, allowance
        self._proposals: dict[Hashable, Proposal] = {}
        self._series: dict[tuple[str, ...], Series] = {}
        self._visits: dict[Hashable, Visit] = {}

    def read(self, file: IO[bytes], number: int) -> Iterator[Decoded]:
        dicom = open_dicom(file, self._allowance)
        pixels, top = Pixels(dicom, self._allowance), Tags(dicom.dataset)
        is_tiled = "MOSAIC" in top.text("ImageType") and pixels.frames == 1
        if mosaic := mosaic_of(top) if is_tiled else None:
            self._unpack(mosaic, dicom.dataset)
        reference = top.text("FrameOfReferenceUID")
        of_file = Facts(
            series=self._series_of(top, number),
            instance=top.text("SOPInstanceUID"),
            may_turn=may_turn(top),
            frame_of_reference=reference and remap_uid(reference, self._uid_key),
            must_confirm=reason_to_confirm(dicom.dataset),
            doubt=_STILL_TILED if is_tiled and not mosaic else "",
            visit=self._visit_of(top),
        )
        described, by_frame = [], list(tags_by_frame(dicom.dataset, pixels.frames))
        for frame, tags in enumerate(by_frame):
            facts = self._placed(of_file, tags, frame, pixels.frames)
            described.append(
                facts if pixels.is_colour else _with_grey_scale(facts, tags, pixels, dicom.syntax)
            )
        header = clean_header(dicom.dataset, self._uid_key)
        for stored, tags, said in zip(pixels, by_frame, described, strict=True):
            values, facts = _shuttered(stored, said, tags, pixels)
            for part, of_part in mosaic.slices(values, facts) if mosaic else [(values, facts)]:
                yield Decoded(part, of_part, header)

    def _unpack(self, mosaic: Mosaic, dataset: Dataset) -> None:
        """From here on, the header is that of its slices."""
        self._allowance.admit(frames=mosaic.tiles, pixels=0, bytes_per_pixel=0)
        self._allowance.spend(0, frames=mosaic.tiles - 1)
        dataset.ImageType = [
            word for word in Tags(dataset).values("ImageType") if "MOSAIC" not in word.upper()
        ]

    def _visit_of(self, tags: Tags) -> Visit:
        said = {
            "patient_id": tags.text("PatientID"),
            "name": tags.text("PatientName"),
            "birth": tags.text("PatientBirthDate"),
            "study": tags.text("StudyInstanceUID"),
            "day": next(filter(None, map(tags.text, _DATES)), ""),
        }
        if (key := tuple(said.values())) not in self._visits:
            self._visits[key] = visit_of(self._uid_key, **said)
        return self._visits[key]

    def _series_of(self, tags: Tags, file: int) -> Series:
        study, uid = tags.text("StudyInstanceUID"), tags.text("SeriesInstanceUID")
        number = tags.number("SeriesNumber") or 0
        # Without a UID, nothing but these keeps two patients' images out of one stack.
        identity = uid or "\\".join(map(tags.text, ("PatientID", "PatientName", "SeriesDescription")))
        if not (uid or study or tags.values("ImagePositionPatient")):
            return Series(lone_file=file)
        examination = (tags.text("StudyDate"), tags.text("StudyTime"), study)
        return self._series.setdefault(
            (study, str(number), identity), Series(0, examination, number, identity)
        )

    def _placed(self, facts: Facts, tags: Tags, frame: int, frames: int) -> Facts:
        placement, b_value = placement_of(tags, frame, frames), b_value_of(tags)
        instance_number = tags.number("InstanceNumber") or 0
        # Each loop of an ultrasound or angiography series is a stack of its own.
        loop = (instance_number, facts.instance) if frames > 1 and not placement.position else (0, "")
        variant, hanging = variant_of(tags, b_value), hanging_of(tags, placement)
        # A projection has no plane.
        across, down = (None, None) if hanging else (placement.across, placement.down)
        reconstruction = reconstruction_of(tags)
        key = facts.series, variant, reconstruction, plane_of(across, down), tags.text("ContrastBolusAgent")
        if key not in self._proposals:
            dataset = _as_first_frame(tags.datasets[-1], frame)
            self._proposals[key] = propose(dataset, across=across, down=down, b_value=b_value)
        return replace(
            facts,
            variant=(*loop, *variant),
            reconstruction=reconstruction,
            moments=moments_of(tags),
            order=(instance_number, frame),
            placement=placement,
            hanging=hanging,
            proposal=self._proposals[key],
        )


def _shuttered(values: np.ndarray, facts: Facts, tags: Tags, pixels: Pixels) -> tuple[np.ndarray, Facts]:
    try:
        hidden = hidden_by_shutter(tags, values.shape[0], values.shape[1], facts.placement.pixel_size)
    except ShutterError:
        return values, replace(facts, must_confirm=facts.must_confirm or "its display shutter is malformed")
    if hidden is None:
        return values, facts
    black = pixels.black(values[~hidden], is_highest=facts.inverted != (facts.slope < 0))
    values = values.copy()
    values[hidden] = black
    return values, replace(facts, padding=facts.padding or (black, black))


def shuttered_elsewhere(dataset: Dataset) -> set[str]:
    """The instances, of which this presentation state hides a part."""
    state = Tags(dataset)
    series = state.items("ReferencedSeriesSequence") if state.text("ShutterShape") else []
    images = (image for each in series for image in Tags(each).items("ReferencedImageSequence"))
    return {Tags(image).text("ReferencedSOPInstanceUID") for image in images} - {""}


def _is_drawn(tags: Tags) -> bool:
    """Whether its pixels are a finished picture, and not measurements."""
    sop_class = f"{tags.text('SOPClassUID')}."
    return sop_class.startswith(f"{_SECONDARY_CAPTURE}.") or tags.text("Modality") in ("US", "SC")


def may_turn(tags: Tags) -> bool:
    """A flip would mirror any text in the pixels, and shuffle a mosaic's tiles."""
    is_composed = any(word in tags.text("ImageType") for word in ("SCREEN", "MOSAIC"))
    return not (_is_drawn(tags) or is_composed or tags.text("BurnedInAnnotation").startswith("Y"))


def _as_first_frame(dataset: Dataset, frame: int) -> Dataset:
    """A proposal is made from an enhanced file's first frame."""
    groups = Tags(dataset).items("PerFrameFunctionalGroupsSequence")[frame : frame + 1]
    if not groups:
        return dataset
    view = dataset[:]
    view.add_new("PerFrameFunctionalGroupsSequence", "SQ", groups)
    return view


def _with_grey_scale(facts: Facts, tags: Tags, pixels: Pixels, syntax: UID) -> Facts:
    padding = [
        as_stored(value, tags)
        for name in ("PixelPaddingValue", "PixelPaddingRangeLimit", "FloatPixelPaddingValue")
        for value in tags.numbers(name)
    ]
    if pixels.table:
        padding = pixels.table.apply(np.array(padding)).tolist()
    else:
        slope, intercept = tags.number("RescaleSlope", "DoseGridScaling"), tags.number("RescaleIntercept")
        facts = replace(facts, slope=slope or 1, intercept=intercept or 0)
    window, curve = _window(tags, syntax)
    return replace(
        facts,
        unit=_unit(tags),
        inverted=tags.text("PhotometricInterpretation") == "MONOCHROME1"
        or tags.text("PresentationLUTShape") == "INVERSE",
        window=window,
        curve=curve,
        padding=(min(padding), max(padding)) if padding else None,
    )


def _unit(tags: Tags) -> str:
    if tags.text("Modality") != "CT":
        return _PET_UNITS.get(tags.text("Units"), "")
    # Scouts, screenshots and iodine maps are CT too.
    is_slice = not _is_drawn(tags) and "LOCALIZER" not in tags.text("ImageType")
    return "HU" if is_slice and tags.text("RescaleType") in ("", "HU") else ""


def _window(tags: Tags, syntax: UID) -> tuple[Window | None, Curve]:
    level, width = tags.number("WindowCenter"), tags.number("WindowWidth")
    if level is not None and width and width > 0:
        return Window(level=level, width=width), "sigmoid" if tags.text(
            "VOILUTFunction"
        ) == "SIGMOID" else None
    if table := table_in(tags, "VOILUTSequence", syntax):
        # The window spans the part of the curve that is not flat.
        entries = table.entries.astype(float)
        risen = np.abs(entries - entries[0]) / (np.ptp(entries) or 1)
        low, high = table.first + np.argmax(risen > 0.001) - 1, table.first + np.argmax(risen >= 0.999)
        if high > low:
            steps = np.linspace(low, high, _CURVE_POINTS) - table.first
            shares = np.interp(steps, np.arange(len(entries)), (entries - entries.min()) / np.ptp(entries))
            return Window(level=(low + high) / 2, width=high - low), tuple(greys(shares).tolist())
    is_plain = tags.number("BitsStored") == 8 and not tags.number("RescaleIntercept")
    return FULL_RANGE if is_plain and _is_drawn(tags) else None, None
