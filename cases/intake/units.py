"""Turning image files into stored, de-identified units of evidence."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count

from django.conf import settings
from django.utils.crypto import salted_hmac

from cases.edits import with_new_unit
from cases.imaging.found import FoundPicture, FoundStack, Skipped
from cases.imaging.reading import read_images
from cases.imaging.sources import Source
from cases.records import CaseRecord, Evidence
from cases.stacks import store_stack
from cases.stored_pictures import middle_key_image, store_picture
from projects.models import Project
from projects.progress import Progress
from scoring.errors import InputError

# The editor sends every unit's fields in one form.
MAX_UNITS = 500


@dataclass(frozen=True)
class Arrival:
    """A unit, and the numbers of its files. It has no id or key until it is `placed`."""

    unit: Evidence
    files: tuple[int, ...]
    is_new: bool = True


def store_images(
    project: Project, sources: list[Source], progress: Progress
) -> tuple[list[Arrival], list[Skipped]]:
    # For each project, so that two projects' UIDs cannot be matched up.
    uid_key = salted_hmac("workup.uids", project.slug, algorithm="sha256").digest()
    with read_images(sources, uid_key=uid_key, scratch=settings.WORKUP_SCRATCH, progress=progress) as intake:
        _check_units(len(intake.found))
        total = sum(len(each.manifest.frames) for each in intake.found if isinstance(each, FoundStack))
        done = count(1)
        arrivals = []
        for found in intake.found:
            if isinstance(found, FoundPicture):
                unit = Evidence(id="", key="", pictures=(store_picture(project, found.load()),))
                arrivals.append(Arrival(unit, (found.file,)))
            else:
                store = store_stack(project, found, lambda: progress("Storing frames", next(done), total))
                arrivals.append(Arrival(_stack_unit(project, store.sha256, found), found.files))
        return arrivals, intake.skipped


def _stack_unit(project: Project, sha256: str, found: FoundStack) -> Evidence:
    stack = project.stacks.get(sha256=sha256)
    return Evidence(
        id="",
        key="",
        **asdict(found.proposal),
        stack=stack.reference,
        pictures=() if found.must_confirm else (middle_key_image(stack),),
        unconfirmed=found.must_confirm,
        proposed=any(asdict(found.proposal).values()),
    )


def placed(
    case: CaseRecord, arrivals: Sequence[Arrival], first_number: int
) -> tuple[CaseRecord, list[Arrival]]:
    """Add the units whose pixels the case does not have yet, with ids from ``first_number``."""
    numbers, outcome = count(first_number), []
    holding = {pixels: unit for unit in case.evidence for pixels in _own_pixels(unit)}
    for arrival in arrivals:
        (pixels,) = _own_pixels(arrival.unit)
        if is_new := pixels not in holding:
            *others, blank = with_new_unit(case, f"u{next(numbers)}").evidence
            holding[pixels] = arrival.unit.model_copy(update={"id": blank.id, "key": blank.key})
            case = case.model_copy(update={"evidence": (*others, holding[pixels])})
        outcome.append(Arrival(holding[pixels], arrival.files, is_new))
    _check_units(len(case.evidence))
    return case, outcome


def _check_units(units: int) -> None:
    if units > MAX_UNITS:
        raise InputError(
            f"The case would have {units:,} units, and can hold {MAX_UNITS}. Import fewer series or pictures."
        )


def _own_pixels(unit: Evidence) -> list[str]:
    return [each.pixels for each in (unit.stack, *(p for p in unit.images if not p.key)) if each]
