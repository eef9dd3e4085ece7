"""What a PACS holds under accession numbers. It is shown to whoever asked, and never stored."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import combinations
from time import monotonic
from typing import TYPE_CHECKING, Any

from cases.imaging.sources import MAX_FILES
from cases.imaging.visits import Patient, keyed, visit_of
from cases.intake.units import MAX_UNITS, uid_key_of
from cases.pacs.server import pacs_for
from projects import audit
from projects.models import Member, Project
from scoring.errors import InputError
from scoring.wording import count_of

if TYPE_CHECKING:
    from cases.pacs.connection import Connection

MAX_NUMBERS = 10
MAX_STUDIES = 50
_LONGEST_NUMBER = 64
# A whole search may take this many time-outs.
_PATIENCE = 4
_UID = re.compile(r"[0-9A-Za-z][0-9A-Za-z._-]{0,127}")
_STUDY_FIELDS = ("StudyDescription", "PatientBirthDate", "PatientSex", "NumberOfStudyRelatedSeries")
_SERIES_FIELDS = (
    "StudyInstanceUID",
    "AccessionNumber",
    "PatientID",
    "SeriesDescription",
    "NumberOfSeriesRelatedInstances",
)
_IMAGE_FIELDS = ("SeriesInstanceUID", "SOPClassUID", "ImageType")

_WITHOUT_IMAGES = {"SR", "PR", "KO", "DOC", "SEG", "REG", "RWV", "FID", "ECG", "AU", "RTSTRUCT", "RTPLAN"}
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_DOSE = re.compile(r"\bdose ?(report|info|record|summary|sheet)|^dose$|\bpatient protocol\b")
_LOCALISER = re.compile(r"locali[sz]er|scout|topogram|surview|scanogram|\b3 ?pl(ane)? loc\b|^loc\b")
_CAPTURE = re.compile(r"\bscreen ?(save|capture|shot)")

Row = dict[str, Any]


@dataclass(frozen=True)
class Series:
    # A keyed hash, so that a form or a job can name it.
    id: str
    uid: str = field(repr=False)
    number: int | None
    description: str = field(repr=False)
    modality: str
    images: int
    # Why it is not ticked.
    left_out: str


@dataclass(frozen=True)
class Study:
    accession: str = field(repr=False)
    uid: str = field(repr=False)
    day: date | None = field(repr=False)
    description: str = field(repr=False)
    patient: Patient
    # Enough to tell that it is the patient whom the curator has in mind, and too little to name them.
    patient_hint: str = field(repr=False)
    series: tuple[Series, ...]


@dataclass(frozen=True)
class Found:
    studies: list[Study]
    # They name accession numbers by their place in the search.
    warnings: list[str]

    @property
    def has_two_patients(self) -> bool:
        return _are_two_patients(self.studies)

    def as_json(self) -> dict[str, Any]:
        shown = ("id", "number", "description", "modality", "images", "left_out")
        studies = [
            {
                "accession": study.accession,
                "date": study.day and study.day.isoformat(),
                "description": study.description,
                "patient": study.patient_hint,
                "series": [{name: getattr(each, name) for name in shown} for each in study.series],
            }
            for study in self.studies
        ]
        return {"studies": studies, "two_patients": self.has_two_patients, "warnings": self.warnings}


def _are_two_patients(studies: Iterable[Study]) -> bool:
    return any(one.patient.differs_from(other.patient) for one, other in combinations(studies, 2))


def accession_numbers(texts: Iterable[str]) -> list[str]:
    """Each text may hold several. A PACS takes an empty value, a wildcard or a list to mean many patients."""
    parts = (part.strip() for text in texts for part in re.split(r"[,;\t\r\n]", text))
    numbers = list(dict.fromkeys(filter(None, parts)))
    if not 0 < len(numbers) <= MAX_NUMBERS:
        raise InputError(f"Give 1 to {MAX_NUMBERS} accession numbers, with commas between them.")
    for place, number in enumerate(numbers, 1):
        is_plain = number.isprintable() and re.search(r"[^\W_]", number) and not re.search(r"[*?%\\]", number)
        if not is_plain or len(number) > _LONGEST_NUMBER:
            raise InputError(
                f"Entry {place} is not an accession number. Give the whole number, without wildcards."
            )
    return numbers


def search(project: Project, texts: Iterable[str], *, by: Member | None) -> Found:
    from cases.pacs.connection import connected

    pacs, numbers = pacs_for(project), accession_numbers(texts)
    deadline = monotonic() + _PATIENCE * pacs.timeout

    def in_time() -> None:
        if monotonic() > deadline:
            raise InputError(
                f"The PACS took more than {_PATIENCE * pacs.timeout:g} seconds. Try again later."
            )

    summary = f"Searched the PACS for {count_of(len(numbers), 'accession number')}"
    audit.record(project, by, "pacs.searched", summary)
    with connected(pacs, in_time) as connection:
        return studies_under(connection, project, numbers)


def studies_under(connection: "Connection", project: Project, numbers: Sequence[str]) -> Found:
    key, studies, warnings = uid_key_of(project), list[Study](), []
    for place, number in enumerate(numbers, 1):
        name = f"accession number {place} of {len(numbers)}" if len(numbers) > 1 else "that accession number"
        rows = connection.search_for_studies(
            limit=MAX_STUDIES, fields=_STUDY_FIELDS, search_filters={"AccessionNumber": number}
        )
        # Some servers ignore the filter, and others match a part of it.
        exact = [row for row in _rows(rows) if _text(row, "AccessionNumber") == number]
        if len(rows) >= MAX_STUDIES:
            warnings.append(
                f"The PACS answered {name} with {MAX_STUDIES} studies or more, so it may not search by "
                "accession number. Only exact matches are shown, and one may be missing."
            )
        elif not exact:
            warnings.append(f"The PACS has no study with {name}. Capitals and leading zeros count.")
        # A gateway lists a study once for each archive that has it.
        distinct = {
            (_text(row, "StudyInstanceUID"), _text(row, "PatientID")): row for row in exact[:MAX_STUDIES]
        }
        found = [_study(connection, key, row) for row in distinct.values()]
        if _are_two_patients(found):
            warnings.append(
                f"Two patients have {name}, so none of its series is ticked. Choose whose you want."
            )
            found = [_unticked(study) for study in found]
        studies += found
    return Found(studies, warnings)


def _unticked(study: Study) -> Study:
    series = (replace(each, left_out=each.left_out or "Check the patient") for each in study.series)
    return replace(study, series=tuple(series))


def _study(connection: "Connection", key: bytes, row: Row) -> Study:
    uid, accession = _uid(row, "StudyInstanceUID"), _text(row, "AccessionNumber")
    name, patient_id, birth = (_text(row, each) for each in ("PatientName", "PatientID", "PatientBirthDate"))
    visit = visit_of(
        key,
        patient_id=patient_id.upper(),
        name=name.upper(),
        birth=birth,
        study=uid,
        day=_text(row, "StudyDate"),
    )
    listed = _all_pages(
        partial(connection.search_for_series, uid, fields=_SERIES_FIELDS),
        "SeriesInstanceUID",
        # Two patients' studies can share a UID.
        {"StudyInstanceUID": uid, "AccessionNumber": accession, "PatientID": patient_id},
        expected=_whole_number(row, "NumberOfStudyRelatedSeries"),
        most=MAX_UNITS,
    )
    series = sorted(
        (_series(connection, key, uid, each) for each in listed), key=lambda each: each.number or 0
    )
    family, _, given = name.partition("^")
    hint = (
        " ".join(f"{part.strip()[0].upper()}." for part in (given.partition("^")[0], family) if part.strip()),
        _text(row, "PatientSex"),
        birth and f"born {birth[:4]}",
        patient_id[1:] and f"ID ends in {patient_id[1:][-3:]}",
    )
    description = _text(row, "StudyDescription")
    return Study(
        accession, uid, visit.day, description, visit.patient, ", ".join(filter(None, hint)), (*series,)
    )


def _series(connection: "Connection", key: bytes, study: str, row: Row) -> Series:
    uid, description = _uid(row, "SeriesInstanceUID"), _text(row, "SeriesDescription")
    ask = partial(connection.search_for_instances, study, uid, fields=_IMAGE_FIELDS)
    own = {"SeriesInstanceUID": uid}
    if images := _whole_number(row, "NumberOfSeriesRelatedInstances"):
        # Two, since a reformat often starts with one picture that shows where it was cut.
        sample = _only(own, _rows(ask(limit=2)))
    else:
        sample = _all_pages(ask, "SOPInstanceUID", own, expected=None, most=MAX_FILES)
        images = len(sample)
    modality, number = _text(row, "Modality"), _whole_number(row, "SeriesNumber")
    left_out = _why_left_out(modality, description, sample) if images else "Empty"
    return Series(
        "s" + keyed(key, f"pacs {study} {uid}")[:12], uid, number, description, modality, images, left_out
    )


def _why_left_out(modality: str, description: str, sample: Sequence[Row]) -> str:
    def all_have(keyword: str, wanted: str) -> bool:
        return bool(sample) and all(wanted in _text(each, keyword).split("\\") for each in sample)

    words = " ".join(re.findall(r"[^\W_]+", description.lower()))
    if _DOSE.search(words):
        return "Dose report"
    if modality in _WITHOUT_IMAGES:
        return "No images"
    # On a radiograph, a survey is the examination itself.
    is_survey = modality == "MR" and "survey" in words
    if (
        all_have("ImageType", "LOCALIZER")
        or is_survey
        or (modality in ("CT", "MR") and _LOCALISER.search(words))
    ):
        return "Localiser"
    if (
        all_have("SOPClassUID", _SECONDARY_CAPTURE)
        or all_have("ImageType", "SCREEN SAVE")
        or _CAPTURE.search(words)
    ):
        return "Screen capture"
    return ""


def _all_pages(
    ask: Callable[..., object], identity: str, own: dict[str, str], *, expected: int | None, most: int
) -> list[Row]:
    """The library's own paging never ends on a server that ignores the offset."""
    seen: dict[str, Row] = {}
    while not expected or len(_only(own, seen.values())) < expected:
        page = {_text(row, identity): row for row in _rows(ask(offset=len(seen) or None))}
        if page.keys() <= seen.keys():
            break
        seen |= page
        if len(seen) > most:
            raise InputError(
                f"The PACS lists more than {most:,} parts of one study. Export it, and upload it."
            )
    return _only(own, seen.values())


def _only(own: dict[str, str], rows: Iterable[Row]) -> list[Row]:
    """Without those that say that they belong elsewhere."""
    return [row for row in rows if all(_text(row, name) in ("", value) for name, value in own.items())]


# DICOM's JSON, read without pydicom's data sets, whose warnings quote the values. Inside `connected`, a
# ValueError becomes the message that the answer is not DICOMweb.


def _rows(answer: object) -> list[Row]:
    if not isinstance(answer, list) or not all(
        isinstance(row, dict) and all(isinstance(each, dict) for each in row.values()) for row in answer
    ):
        raise ValueError
    return answer


def _text(row: Row, keyword: str) -> str:
    from pydicom.datadict import keyword_dict

    values = row.get(f"{keyword_dict[keyword]:08X}", {}).get("Value") or []
    # A name has a form for each script.
    forms = (
        (each.get("Alphabetic") or next(iter(each.values()), None)) if isinstance(each, dict) else each
        for each in (values if isinstance(values, list) else [values])
    )
    return "\\".join(str(each).strip(" \0") for each in forms if each is not None)[:300]


def _whole_number(row: Row, keyword: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text := _text(row, keyword)) else None


def _uid(row: Row, keyword: str) -> str:
    """It becomes part of an address."""
    if not _UID.fullmatch(uid := _text(row, keyword)):
        raise ValueError
    return uid
