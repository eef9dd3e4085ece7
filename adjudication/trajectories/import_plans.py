"""Reading runs' files, and finding what each would add to the project. Nothing is written."""

import pickle
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from pydantic import BaseModel

from adjudication.trajectories.draft_cases import naming_drafts
from adjudication.trajectories.formats import FoundRun, FoundRuns, ReadTrajectory, RunFile
from adjudication.trajectories.models import Run, Verdict
from adjudication.trajectories.records import BaseTrajectory, VerdictRecord, load_trajectory
from adjudication.trajectories.runs import published_runs
from cases.identifiers.unread_fields import Sieve
from cases.models import Case, Revision
from cases.picture_sizes import shown_size
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from cases.shown_pictures import shown_hashes, with_copies
from projects.models import Project
from projects.progress import Progress
from projects.purged_text import Renaming, purged_texts
from scoring.errors import InputError

# The trajectories that are held as they are. Those of further runs are compressed.
_MOST_UNPACKED = 3000
_STAGE = "Checking runs"
# By case and judge. A trajectory itself is under the judge "".
_Contents = dict[tuple[str, str], BaseTrajectory | VerdictRecord]
_Record = TypeVar("_Record", bound=BaseModel)


@dataclass(frozen=True)
class RunPlan:
    name: str
    file: RunFile
    replaces: Run | None
    adds_anything: bool
    # Trajectories that the project has already stay pinned to the revision that they saw.
    pinned: dict[str, Revision]
    # The hashes of the pictures that its trajectories show, if it adds anything.
    pictures: frozenset[str]
    # Its trajectories, compressed, and their number. A dozen large runs would outgrow memory as they are.
    packed: tuple[bytes, int] | None = None

    @property
    def count(self) -> int:
        return self.packed[1] if self.packed else len(self.file.trajectories)

    def put_away(self) -> "RunPlan":
        packed = zlib.compress(pickle.dumps(self.file.trajectories), 1), self.count
        return replace(self, file=replace(self.file, trajectories={}), packed=packed)

    def taken_out(self) -> "RunPlan":
        if not self.packed:
            return self
        trajectories = pickle.loads(zlib.decompress(self.packed[0]))
        return replace(self, file=replace(self.file, trajectories=trajectories), packed=None)


class SeenCases(Mapping[str, BaseCase]):
    """The project's records by id, as a stored run saw them. Nothing is loaded until it is asked for."""

    def __init__(self, cases: Mapping[str, Case], run: Run | None = None) -> None:
        self._cases, self._run = cases, run

    @cached_property
    def pinned(self) -> dict[str, Revision]:
        if self._run is None:
            return {}
        seen = self._run.trajectories.select_related("case", "revision").defer("extra", "data")
        return {trajectory.case.key: trajectory.revision for trajectory in seen}

    def __getitem__(self, key: str) -> BaseCase:
        return (self.pinned.get(key) or self._cases[key].revision).record

    def __iter__(self) -> Iterator[str]:
        return iter(self._cases)

    def __len__(self) -> int:
        return len(self._cases)


class RunCleaner:
    """What a purge would have made of a run's file, so that the same file again adds nothing."""

    def __init__(self, project: Project, case_keys: Collection[str]) -> None:
        self.purged = purged_texts(project)
        self.case_key = Renaming(project, self.purged, case_keys)
        self.run_name = Renaming(project, self.purged, set(project.runs.values_list("name", flat=True)))

    def cleaned(self, file: RunFile) -> RunFile:
        purged, trajectories = self.purged, self.case_key.keys_of(file.trajectories)
        failures = self.case_key.keys_of(file.failures)
        return replace(
            file,
            settings=self._record(file.settings),
            trajectories={key: self._read(read) for key, read in trajectories.items()}
            if purged
            else trajectories,
            failures={key: purged.cleaned(error) for key, error in failures.items()},
            own_failures=set(map(self.case_key, file.own_failures)),
            extra=purged.cleaned(file.extra, "extra"),
        )

    def _read(self, read: ReadTrajectory) -> ReadTrajectory:
        verdicts = {judge: self._record(verdict) for judge, verdict in read.verdicts.items()}
        return ReadTrajectory(self._record(read.record), verdicts, self.purged.cleaned(read.extra, "extra"))

    def _record(self, record: _Record) -> _Record:
        data = record.model_dump(mode="json")
        return record if (cleaned := self.purged.cleaned(data)) is data else record.model_validate(cleaned)


def plan_runs(
    project: Project,
    found: FoundRuns,
    given_name: str,
    cases: Mapping[str, Case],
    cleaner: RunCleaner,
    progress: Progress,
) -> list[RunPlan]:
    def name_of(run: FoundRun) -> str:
        prefixed = f"{given_name} / {run.default_name}" if found.count > 1 else given_name
        name = prefixed if given_name else run.default_name
        if len(name) > 200:
            raise InputError(
                f"{run.label}: the run's name is longer than 200 characters. Give it a shorter one."
            )
        return cleaner.run_name(name)

    stored = {run.name: run for run in published_runs(project)}
    plans: dict[str, RunPlan] = {}
    progress(_STAGE, 0, found.count)
    for name, run in found.named(name_of, {name: run.settings for name, run in stored.items()}):
        plan = _plan(project, run, name, stored.get(name), cases, cleaner)
        if name in plans:
            raise InputError(
                f"{run.label} repeats another run's model and setting. Import it alone, with a name."
            )
        is_large = sum(each.count for each in plans.values()) > _MOST_UNPACKED
        plans[name] = plan.put_away() if is_large and not plan.file.settings.is_final_answer else plan
        progress(_STAGE, len(plans), found.count)
    return list(plans.values())


def _plan(
    project: Project,
    found: FoundRun,
    name: str,
    earlier: Run | None,
    cases: Mapping[str, Case],
    cleaner: RunCleaner,
) -> RunPlan:
    seen = SeenCases(cases, earlier)
    with naming_drafts(project, cleaner.case_key.finding(seen)) as known:
        file = found.read(known, earlier.settings if earlier else None)
    file.set_apart(known.asked)
    file.warnings += known.warnings
    file.read_points(shown_size, found.label)
    file = cleaner.cleaned(file)
    sift(file, found.label)
    adds_anything = earlier is None or _continues(file, earlier, found.label)
    if found.review:
        found.review(
            file, seen, dict(earlier.trajectories.values_list("case__key", "data")) if earlier else {}
        )
    if not adds_anything:
        return RunPlan(name, file, earlier, False, {}, frozenset())
    return RunPlan(name, file, earlier, True, seen.pinned, _pictures_in(file))


def sift(file: RunFile, label: str) -> None:
    """Leave likely identifiers out of the file's own fields, its prompts, and what its tools said."""
    sieve = Sieve(is_for_runs=True)
    file.extra = sieve.fields(file.extra)
    file.failures = {key: sieve.text(error, "errors") for key, error in file.failures.items()}
    for key, read in file.trajectories.items():
        record = sieve.conversation(read.record.sifted)
        file.trajectories[key] = ReadTrajectory(record, read.verdicts, sieve.fields(read.extra))
    file.warnings += [f"{label}: {warning}" for warning in sieve.warnings()]


def _pictures_in(file: RunFile) -> frozenset[str]:
    return frozenset(sha256 for read in file.trajectories.values() for sha256 in read.record.pictures)


def _continues(file: RunFile, earlier: Run, label: str) -> bool:
    """Whether the file takes the stored run further. An earlier state of it adds nothing."""
    read, stored = _as_read(file).items(), _as_stored(earlier, _pictures_in(file)).items()
    settings = file.settings.model_copy(update={"judge_model": earlier.settings.judge_model})
    if settings != earlier.settings or not (stored <= read or read <= stored):
        raise InputError(
            f"{label} differs from the run of the same name in the project. Give it another name."
        )
    return stored < read or (stored == read and file.failures.keys() > earlier.failures.keys())


def _as_read(file: RunFile) -> _Contents:
    contents: _Contents = {}
    for key, read in file.trajectories.items():
        contents[key, ""] = read.record
        contents |= {(key, judge): verdict for judge, verdict in read.verdicts.items()}
    return contents


def _as_stored(run: Run, arriving: frozenset[str]) -> _Contents:
    """As its file would be read today. ``arriving`` are the hashes of that file's pictures."""
    # An earlier version stored a tool's words as they came.
    records = {
        key: Sieve(is_for_runs=True).conversation(load_trajectory(data).as_read().sifted)
        for key, data in run.trajectories.values_list("case__key", "data")
    }
    # A tool's picture may have been blacked out, or an earlier version stored it deep or transparent.
    held = {sha256 for record in records.values() for sha256 in record.pictures}
    if arriving - held and (copies := shown_hashes(held - arriving) | RemovedImages(run.project).copies()):
        records = {key: with_copies(record, copies) for key, record in records.items()}
    contents: _Contents = {(key, ""): record for key, record in records.items()}
    verdicts = Verdict.objects.filter(trajectory__run=run)
    for key, judge, data in verdicts.values_list("trajectory__case__key", "judge", "data"):
        contents[key, judge] = VerdictRecord.model_validate(data)
    return contents
