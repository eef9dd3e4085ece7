"""DICOM and NIfTI files that an evidence sheet lists. They are read only when the import is carried out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

from django.utils.crypto import salted_hmac

from cases.edits import with_changed_unit
from cases.evidence import Evidence
from cases.imaging.descriptions import described
from cases.imaging.sources import Source
from cases.intake.units import Arrival
from cases.records import BaseCase
from scoring.errors import InputError

# Among a series' unread fields. By it a later import knows the series without decoding it.
_MARK = "files_hash"


@dataclass(frozen=True)
class ListedScans:
    sources: list[Source]
    # What the sheet says of the series in them.
    stated: dict[str, Any]
    description: str
    place: str
    mark: str

    @classmethod
    def of(cls, sources: list[Source], stated: dict[str, Any], description: str, place: str) -> Self:
        hashes = []
        for source in (each for each in sources if not each.fault):
            with source.open() as stream:
                hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())  # type: ignore[call-overload]
        keyed = salted_hmac("workup.listed_scans", " ".join(sorted(hashes)), algorithm="sha256")
        # In letters, since the check for identifiers would doubt a run of digits.
        mark = keyed.hexdigest()[:24].translate(str.maketrans("0123456789", "ghijklmnop"))
        return cls(sources, stated, description, place, mark)

    def units_in(self, case: BaseCase) -> list[Evidence]:
        return [unit for unit in case.evidence if unit.extra.get(_MARK) == self.mark]

    def stated_in(self, case: BaseCase) -> BaseCase:
        for unit in self.units_in(case):
            stated = dict(self.stated)
            if name := stated.get("key"):
                # A folder may hold several series.
                taken = {each.key for each in case.evidence if each.id != unit.id}
                names = (f"{name} ({number})" if number > 1 else name for number in count(1))
                stated["key"] = next(each for each in names if each not in taken)
            case = with_changed_unit(case, unit.id, **stated).unmarked(*(f"{unit.id}.{n}" for n in stated))
        return case


def with_what_was_said(
    listed: Sequence[ListedScans], case: BaseCase, arrivals: Sequence[Arrival]
) -> BaseCase:
    """The arrivals' files are numbered through all that is ``listed``."""
    first = 1
    for scans in listed:
        numbers, first = range(first, first + len(scans.sources)), first + len(scans.sources)
        if not (ids := {each.unit.id for each in arrivals if any(file in numbers for file in each.files)}):
            raise InputError(
                f"{scans.place}: it gives no series. Its files are damaged, no images, or listed twice."
            )
        for unit in (each for each in case.evidence if each.id in ids):
            changes = dict(described(unit, scans.description)) | {"extra": unit.extra | {_MARK: scans.mark}}
            case = with_changed_unit(case, unit.id, **changes)
        case = scans.stated_in(case)
    return case
