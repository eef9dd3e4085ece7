"""Turning image files into stored, de-identified units of evidence."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count

from django.conf import settings
from django.utils.crypto import salted_hmac

from cases.edits import with_new_unit
from cases.imaging.found import FoundPicture, FoundStack, Skipped
from cases.imaging.sources import Source
from cases.records import CaseRecord, Evidence
from cases.stacks import store_stack
from cases.stored_pictures import middle_key_image, store_picture
from cases.unused_images import delete_unused, images_of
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


@contextmanager
def stored_images(
    project: Project, sources: list[Source], progress: Progress, kept: set[str]
) -> Iterator[tuple[list[Arrival], list[Skipped]]]:
    """Whatever no case holds when the block ends is deleted, since nobody could see it or purge it.

    The block adds to ``kept`` the hashes that it has put in a case, which spares the search for them.
    """
    from cases.imaging.reading import read_images

    arrivals: list[Arrival] = []
    # For each project, so that two projects' UIDs cannot be matched up.
    uid_key = salted_hmac("workup.uids", project.slug, algorithm="sha256").digest()
    try:
        with read_images(
            sources, uid_key=uid_key, scratch=settings.WORKUP_SCRATCH, progress=progress
        ) as intake:
            _check_units(len(intake.found))
            for arrival in _stored(project, intake.found, progress):
                arrivals.append(arrival)
        yield arrivals, intake.skipped
    finally:
        delete_unused(project, {each for arrival in arrivals for each in images_of(arrival.unit)} - kept)


def _stored(
    project: Project, images: Sequence[FoundStack | FoundPicture], progress: Progress
) -> Iterator[Arrival]:
    total = sum(len(each.manifest.frames) for each in images if isinstance(each, FoundStack))
    done = count(1)
    for found in images:
        if isinstance(found, FoundPicture):
            picture = store_picture(project, found.load())
            unit = Evidence(id="", key="", pictures=(picture,), origin=_origin(project, picture.pixels))
            yield Arrival(unit, (found.file,))
        else:
            store = store_stack(project, found, lambda: progress("Storing frames", next(done), total))
            yield Arrival(_stack_unit(project, store.sha256, found), found.files)


def _origin(project: Project, facts: str) -> str:
    return salted_hmac("workup.origins", f"{project.slug} {facts}", algorithm="sha256").hexdigest()[:32]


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
        origin=_origin(project, f"{sha256} {found.series!a}"),
    )


def placed(
    case: CaseRecord, arrivals: Sequence[Arrival], first_number: int
) -> tuple[CaseRecord, list[Arrival]]:
    """Add the units that the case does not have yet, with ids from ``first_number``."""
    numbers, outcome, unclaimed = count(first_number), [], list(case.evidence)
    for arrival in arrivals:
        held = next((unit for unit in unclaimed if _holds(unit, arrival.unit)), None)
        if held is None:
            *others, blank = with_new_unit(case, f"u{next(numbers)}").evidence
            added = arrival.unit.model_copy(update={"id": blank.id, "key": blank.key})
            case = case.model_copy(update={"evidence": (*others, added)})
        elif arrival.unit.stack:
            # Two echoes of a series may be alike, and are still two stacks.
            unclaimed.remove(held)
        outcome.append(Arrival(held or added, arrival.files, is_new=held is None))
    _check_units(len(case.evidence))
    return case, outcome


def _check_units(units: int) -> None:
    if units > MAX_UNITS:
        raise InputError(
            f"The case would have {units:,} units, and can hold {MAX_UNITS}. Import fewer series or pictures."
        )


def _holds(unit: Evidence, arrived: Evidence) -> bool:
    if unit.origin == arrived.origin and (unit.stack or unit.images):
        return True
    if arrived.stack:
        return not unit.origin and unit.stack == arrived.stack
    return any(picture.pixels == arrived.images[0].pixels and not picture.key for picture in unit.images)
