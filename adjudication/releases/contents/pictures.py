"""The pictures and series that a release carries, and where they lie."""

from dataclasses import dataclass, field
from typing import Self

from adjudication.gold.labels import CaseGold
from adjudication.releases.contents.gathering import Gathered
from adjudication.releases.contents.manifest import PLAYED_PICTURES
from cases.evidence import Evidence, StackRef
from cases.formats.found_pictures import case_folder, image_path
from cases.records import BaseCase


@dataclass
class Pictures(Gathered):
    # Each one's hash, by its path.
    images: dict[str, str] = field(default_factory=dict)
    # The hashes of those that only trajectories hold.
    played: set[str] = field(default_factory=set)
    # Each confirmed stack, by its folder in a release that has DICOM.
    series: dict[str, StackRef] = field(default_factory=dict)

    @classmethod
    def of(cls, case: CaseGold) -> Self:
        key, reference = case.data.case_id, case.reference
        images = {image_path(key, each): each.sha256 for each in reference.all_pictures() if each.sha256}
        series = {
            series_folder(key, unit): unit.shown_stack for unit in reference.evidence if unit.shown_stack
        }
        return cls(images, _played(case), series)


def series_folder(case_id: str, unit: Evidence) -> str:
    return f"dicom/{case_folder(case_id)}/{unit.id}"


def frame_path(folder: str, frame: int) -> str:
    return f"{folder}/{frame + 1:05}.dcm"


def _played(case: CaseGold) -> set[str]:
    found: set[str] = set()
    for trajectory in case.data.trajectories:
        pictures = set(trajectory.record.pictures)
        if pictures and _shows_the_same(trajectory.seen, case.reference):
            found |= pictures - {
                each.sha256 for r in (trajectory.seen, case.reference) for each in r.all_pictures()
            }
    return found


def _shows_the_same(seen: BaseCase, current: BaseCase) -> bool:
    """Whether the case still has every image that it had. One may have been changed for burned-in text."""
    was, now = ({each for unit in case.evidence for each in unit.all_pixels} for case in (seen, current))
    return was <= now


def played_path(sha256: str, media_type: str) -> str:
    """No case's folder starts with an underscore."""
    return f"{PLAYED_PICTURES}{sha256}.{'png' if media_type == 'image/png' else 'jpg'}"
