"""Image files that come with the cases of an import, through the same de-identification as any others."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import PurePosixPath

from cases.edits import with_new_unit
from cases.evidence import Evidence
from cases.imaging.descriptions import describe, described, group_pictures
from cases.imaging.slices import Proposal, Skipped
from cases.imaging.sources import Source, folder_of
from cases.imaging.visits import Visit
from cases.intake.placing import placed, require_one_patient
from cases.intake.units import Arrival, check_units, stored_images
from cases.pictures import images_in
from cases.records import BaseCase, last_number
from projects.models import Project
from projects.progress import Progress
from projects.transactions import writing
from scoring.errors import InputError
from scoring.wording import count_of

# Takes a record with its new series, and those.
Amend = Callable[[BaseCase, Sequence[Arrival]], BaseCase]


class Scans:
    def __init__(self, project: Project, stack: ExitStack, progress: Progress) -> None:
        self._project, self._stack, self._progress = project, stack, progress
        self.warnings: list[str] = []
        self.held: set[str] = set()
        self.kept: set[str] = set()

    def added_to(
        self, record: BaseCase, sources: Sequence[Source], name: str, amend: Amend | None = None
    ) -> BaseCase:
        """``name`` is what messages call the case. A source's name is its path inside the case's folder."""
        if not sources:
            return record

        def check(visits: list[tuple[Visit, int]]) -> None:
            try:
                require_one_patient(visits, ())
            except InputError:
                raise InputError(
                    "its DICOM files are of two patients, or more. Nothing was imported. Give each patient a "
                    "folder. If they are one person, add the second study to the draft in the editor."
                ) from None

        def progress(stage: str, done: int, total: int) -> None:
            self._progress(f"{name}: {stage.lower()}", done, total)

        try:
            stored = stored_images(self._project, list(sources), progress, self.kept, check)
            arrivals, skipped = self._stack.enter_context(stored)
            stacks = [_named(each, sources[each.files[0] - 1]) for each in arrivals if each.found]
            with writing(self._project):
                result = placed(self._project, record, stacks, last_number([record]) + 1, same_patient=False)
            pictures = [(each.unit, sources[each.files[0] - 1].name) for each in arrivals if not each.found]
            record = _with_series(amend(result.record, result.arrivals) if amend else result.record, pictures)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        self.warnings += [f"{name}: {each}" for each in (*result.warnings, *_told(skipped))]
        self.held |= images_in(record)
        return record


@contextmanager
def taking_scans(project: Project, progress: Progress) -> Iterator[Scans]:
    """Store the records inside the block. If it fails, their images are deleted."""
    with ExitStack() as stack:
        yield (scans := Scans(project, stack, progress))
        scans.kept |= scans.held


def _words_of(name: str) -> list[str]:
    """The file's own name first, and then its folders' from the nearest."""
    path = PurePosixPath(name)
    return [path.name.removesuffix(".gz").rpartition(".")[0] or path.name, *reversed(path.parent.parts)]


def _named(arrival: Arrival, source: Source) -> Arrival:
    """DICOM describes itself, and its files are named by machines."""
    return (
        arrival if arrival.visit else replace(arrival, unit=described(arrival.unit, *_words_of(source.name)))
    )


def _with_series(record: BaseCase, pictures: list[tuple[Evidence, str]]) -> BaseCase:
    had = {picture.pixels for picture in record.all_pictures()}
    by_folder: dict[str, list[tuple[Evidence, str]]] = defaultdict(list)
    for unit, name in pictures:
        if unit.pictures[0].pixels not in had:
            by_folder[folder_of(name)].append((described(unit, *_words_of(name)), ""))
    for folder, some in by_folder.items():
        # A lone folder such as "images" only keeps the pictures apart from the text.
        is_series = folder and (len(by_folder) > 1 or describe(folder) != Proposal())
        for unit in _merged([unit for unit, _ in some]) if is_series else group_pictures(some):
            *others, blank = with_new_unit(record, f"u{last_number([record]) + 1}").evidence
            unit = unit.model_copy(update={"id": blank.id, "key": blank.key})
            record = record.model_copy(update={"evidence": (*others, unit)})
    check_units(len(record.evidence))
    return record


def _merged(units: list[Evidence]) -> list[Evidence]:
    """The pictures of a series' folder stay together, unless their names tell them apart."""
    alike: dict[str, list[Evidence]] = defaultdict(list)
    for unit in units:
        alike[repr(unit.description())].append(unit)
    return [
        some[0].model_copy(update={"pictures": tuple(each for unit in some for each in unit.pictures)})
        for some in alike.values()
    ]


def _told(skipped: list[Skipped]) -> list[str]:
    by_reason: dict[str, list[int]] = defaultdict(list)
    for each in skipped:
        by_reason["It is a duplicate." if "duplicate of" in each.reason else each.reason].append(each.file)
    return [f"{count_of(len(files), 'file')} left out. {reason}" for reason, files in by_reason.items()]
