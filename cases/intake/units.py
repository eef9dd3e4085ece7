"""Turning image files into stored, de-identified units of evidence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count

from django.conf import settings
from django.utils.crypto import salted_hmac

from cases.evidence import Evidence
from cases.imaging.slices import FoundPicture, FoundStack, Skipped
from cases.imaging.sources import Source
from cases.imaging.visits import Visit
from cases.pictures import delete_unused, middle_key_image, store_picture
from cases.removed_images import PurgedImageError
from cases.stacks import reference_to, store_stack
from cases.text_search.places import images_of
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
    # For a stack. Its frames can no longer be read.
    found: FoundStack | None = None
    # Whether it has a clean copy in place of what the files hold.
    is_copy: bool = False
    # Whether the curator has named its study as the one to work up.
    is_current: bool = False

    @property
    def visits(self) -> dict[Visit, int]:
        return self.found.visits if self.found else {}

    @property
    def visit(self) -> Visit | None:
        return next(iter(self.visits), None)


def uid_key_of(project: Project) -> bytes:
    """For each project, so that two projects' UIDs and patients cannot be matched up."""
    return salted_hmac("workup.uids", project.slug, algorithm="sha256").digest()


@contextmanager
def stored_images(
    project: Project,
    sources: list[Source],
    progress: Progress,
    kept: set[str],
    check: Callable[[list[tuple[Visit, int]]], object],
) -> Iterator[tuple[list[Arrival], list[Skipped]]]:
    """Whatever no case holds when the block ends is deleted, since nobody could see it or purge it.

    The block adds to ``kept`` the hashes that it has put in a case, which spares the search for them.
    ``check`` may refuse the files' patients before anything is stored.
    """
    from cases.imaging.reading import read_images

    arrivals: list[Arrival] = []
    try:
        with read_images(
            sources, uid_key=uid_key_of(project), scratch=settings.WORKUP_SCRATCH, progress=progress
        ) as intake:
            check_units(len(intake.found))
            stacks = [each for each in intake.found if isinstance(each, FoundStack)]
            check([pair for each in stacks for pair in each.visits.items()])
            on_frame = _counter(progress, sum(len(each.manifest.frames) for each in stacks))
            skipped = list(intake.skipped)
            for found in intake.found:
                try:
                    arrivals.append(_stored(project, found, on_frame))
                except PurgedImageError as error:
                    files = found.files if isinstance(found, FoundStack) else (found.file,)
                    skipped += [Skipped(file, f"It {error.reason}.") for file in files]
        yield arrivals, skipped
    finally:
        delete_unused(project, {each for arrival in arrivals for each in images_of(arrival.unit)} - kept)


def _counter(progress: Progress, total: int) -> Callable[[], object]:
    done = count(1)
    return lambda: progress("Storing frames", next(done), total)


def _stored(project: Project, found: FoundStack | FoundPicture, on_frame: Callable[[], object]) -> Arrival:
    if isinstance(found, FoundStack):
        stored = store_stack(project, found, on_frame)
        is_copy = stored.pixels != found.pixels
        return Arrival(_stack_unit(project, stored.sha256, found), found.files, found=found, is_copy=is_copy)
    file = found.load()
    picture = store_picture(project, file)
    said, origin = asdict(found.proposal), _origin(project, file.pixels)
    unit = Evidence(id="", key="", **said, pictures=(picture,), proposed=any(said.values()), origin=origin)
    return Arrival(unit, (found.file,), is_copy=picture.sha256 != file.sha256)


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
        origin=_origin(project, f"{reference_to(found).sha256} {found.series!a}"),
    )


def check_units(units: int) -> None:
    if units > MAX_UNITS:
        raise InputError(
            f"The case would have {units:,} pieces of evidence, and can hold {MAX_UNITS}. "
            "Import fewer series or pictures."
        )
