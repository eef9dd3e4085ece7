"""The gold lesions of a release that has DICOM, as a structured report beside each series."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import IO, TYPE_CHECKING

from adjudication.releases.contents.lesions import BOX, MarkedPicture
from adjudication.releases.contents.manifest import REMEDY, REPORT_ENDING
from adjudication.releases.contents.pictures import frame_path
from adjudication.releases.contents.tables import Row
from scoring.boxes import SIDES_OF_BOX, SLICES
from scoring.errors import InputError

if TYPE_CHECKING:
    from cases.imaging.dicom_report import Finding

Opened = Callable[[str], IO[bytes]]


def lesion_reports(cases: Iterable[Sequence[MarkedPicture]], opened: Opened) -> Iterator[tuple[str, bytes]]:
    """By path. They cite what the release's own DICOM files say, which ``opened`` gives."""
    pictures = (each for case in cases for each in case if each.series)
    for folder, of_series in groupby(pictures, attrgetter("series")):
        from cases.imaging.dicom_report import write_report

        findings = [finding for each in of_series for finding in _findings(folder, each.rows, opened)]
        yield folder + REPORT_ENDING, write_report(findings)


def _findings(folder: str, rows: Sequence[Row], opened: Opened) -> Iterator["Finding"]:
    from pydicom import dcmread
    from pydicom.errors import InvalidDicomError

    from cases.imaging.dicom_report import Finding

    number = rows[0]["slice"]
    with opened(path := frame_path(folder, (number or 1) - 1)) as file:
        try:
            image = dcmread(file, stop_before_pixels=True)
        except InvalidDicomError:
            raise InputError(f"{path} is damaged. {REMEDY}") from None
    for row in rows:
        finding = Finding(image, bool(number), row["provenance"])
        if row["finding"] == BOX:
            yield finding._replace(corners=_corners(row), slices=[row[name] for name in SLICES if row[name]])
        else:
            yield finding._replace(word=row["finding"])


def _corners(row: Row) -> Sequence[Sequence[float]]:
    if not row["slice"]:
        return list(json.loads(row["corners_json"]))
    x, y, width, height = (row[f"slice_{name}"] for name in SIDES_OF_BOX)
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
