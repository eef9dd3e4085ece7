"""Reading runs' files, and finding what each would add to the project. Nothing is written."""

import pickle
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from adjudication.benchmarks.workup.formats.ddx_trace_runs import model_and_setting, read_run, run_files_in
from adjudication.benchmarks.workup.records import WorkupTrajectory
from adjudication.trajectories.benchmarks.loading import AnyTrajectory, load_trajectory
from adjudication.trajectories.doubts import count_doubts, with_doubts, without_doubts
from adjudication.trajectories.formats.benchmark_runs import wrong_file
from adjudication.trajectories.formats.model_names import model_key
from adjudication.trajectories.formats.run_file import FoundRun, RunFile
from adjudication.trajectories.models import Run, Verdict
from adjudication.trajectories.purged_runs import RunCleaner
from adjudication.trajectories.records import EpisodeTrajectory, VerdictRecord
from adjudication.trajectories.runs import published_runs
from adjudication.trajectories.unread_fields import sift_run, with_sifted_messages
from cases.formats.json_kinds import Holds, open_json
from cases.identifiers.unread_fields import Sieve
from cases.models import Case, Revision
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from cases.shown_pictures import shown_hashes, with_copies
from projects.models import Project
from projects.progress import Progress, counted
from projects.protocols import current_protocol
from scoring.errors import InputError
from scoring.wording import count_of

# By case and judge. A trajectory itself is under the judge "".
_Contents = dict[tuple[str, str], AnyTrajectory | VerdictRecord]


@dataclass(frozen=True)
class Plan:
    name: str
    file: RunFile
    replaces: Run | None
    adds_anything: bool
    # Trajectories that the project has already stay pinned to the revision that they saw.
    pinned: dict[str, Revision]
    # Its trajectories, compressed, and their number. A dozen large runs would outgrow memory as they are.
    packed: tuple[bytes, int] | None = None
    # The hashes of the pictures that its trajectories show, if it adds anything.
    pictures: frozenset[str] = frozenset()

    @property
    def count(self) -> int:
        return self.packed[1] if self.packed else len(self.file.trajectories)

    def put_away(self) -> "Plan":
        packed = zlib.compress(pickle.dumps(self.file.trajectories), 1), self.count
        return replace(self, file=replace(self.file, trajectories={}), packed=packed)

    def taken_out(self) -> "Plan":
        if not self.packed:
            return self
        trajectories = pickle.loads(zlib.decompress(self.packed[0]))
        return replace(self, file=replace(self.file, trajectories=trajectories), packed=None)


def benchmark_plans(
    project: Project,
    runs: list[FoundRun],
    given: str,
    cases: dict[str, Case],
    cleaner: RunCleaner,
    progress: Progress,
) -> Iterator[tuple[str, Plan]]:
    for found in counted(runs, "Checking runs", progress):
        name = cleaner.run_name(_prefixed(found.default_name, given, len(runs) > 1, found.label))
        earlier = published_runs(project).filter(name=name).first()
        pinned = _seen_by(earlier)
        records = {key: pinned.get(key, case.revision).record for key, case in cases.items()}
        run = found.read(cleaner.case_key.finding(records))
        if earlier and run.settings.model == Path(found.label).stem:
            # The file names no model, and may have been renamed since.
            run.settings = run.settings.model_copy(update={"model": earlier.settings.model})
        run = cleaner.cleaned(run)
        sift_run(run, found.label)
        adds = earlier is None or _continues(run, earlier, found.label)
        new = [read.record for read in run.trajectories.values()] if adds else []
        shown = frozenset(sha256 for record in new for sha256 in getattr(record, "pictures", ()))
        yield found.label, Plan(name, run, earlier, adds, pinned, pictures=shown)


def of_another_kind(label: str, holds: Holds, cases: dict[str, Case]) -> InputError:
    if cases:
        return wrong_file(label, holds, "workup")
    return InputError(f"{label}: the project has no cases yet. Import the cases that the run was made with.")


def workup_plans(
    project: Project,
    source: Path,
    given: str,
    cases: dict[str, Case],
    cleaner: RunCleaner,
    progress: Progress,
) -> Iterator[tuple[str, Plan]]:
    files = run_files_in(source)
    for file in counted(files, "Checking runs", progress):
        label = str(file.relative_to(source)) if source.is_dir() else file.name
        yield label, _plan(project, file, label, given, len(files) > 1, cases, cleaner)


def _plan(
    project: Project,
    file: Path,
    label: str,
    given: str,
    several: bool,
    cases: dict[str, Case],
    cleaner: RunCleaner,
) -> Plan:
    loaded = open_json(file, label)
    if loaded.holds and loaded.holds.benchmark != "workup":
        raise of_another_kind(label, loaded.holds, cases)
    document = loaded.whole
    budget = current_protocol(project).settings.budget
    revisions = {key: case.revision for key, case in cases.items()}
    name = cleaner.run_name(_name(document, file, given, several))
    earlier = published_runs(project).filter(name=name).first()
    pinned = _seen_by(earlier)
    if earlier:
        budget = earlier.settings.budget
    records = {key: revision.record for key, revision in (revisions | pinned).items()}
    run = cleaner.cleaned(
        read_run(document, name=label, cases=cleaner.case_key.finding(records), budget=budget)
    )
    sift_run(run, label)
    adds_anything = earlier is None or _continues(run, earlier, label)
    _check_matches(run, records, earlier, label)
    return Plan(name, run, earlier, adds_anything, pinned)


def _check_matches(file: RunFile, cases: Mapping[str, BaseCase], earlier: Run | None, label: str) -> None:
    """A stored trajectory keeps its doubts, since physicians may be answering them."""
    stored = dict(earlier.trajectories.values_list("case__key", "data")) if earlier else {}
    for key, read in file.trajectories.items():
        record = (
            WorkupTrajectory.model_validate(stored[key])
            if key in stored
            else with_doubts(read.record, cases[key])
        )
        file.trajectories[key] = replace(read, record=record)
    if doubts := sum(count_doubts(read.record) for read in file.trajectories.values()):
        file.warnings.append(
            f"{label}: Workup's matcher doubts the answer to {count_of(doubts, 'request')}. "
            "Readers are asked about these, unless the review depth is final."
        )


def sheet_plans(
    runs: dict[str, RunFile], label: str, given: str, known: list[Run], cleaner: RunCleaner
) -> Iterator[Plan]:
    by_name = {run.name: run for run in known}
    names = [
        cleaner.run_name(_prefixed(model or Path(label).stem, given, len(runs) > 1, label)) for model in runs
    ]
    # A model that a later sheet spells another way is still the stored run.
    unclaimed = {
        model_key(run.name): run for run in known if run.settings.is_final_answer and run.name not in names
    }
    for name, file in zip(names, map(cleaner.cleaned, runs.values()), strict=True):
        earlier = by_name.get(name) or unclaimed.pop(model_key(name), None)
        if earlier and model_key(earlier.settings.model) == model_key(file.settings.model):
            file = replace(file, settings=file.settings.model_copy(update={"model": earlier.settings.model}))
        adds = earlier is None or _continues(file, earlier, f"A model in {label}")
        yield Plan(earlier.name if earlier else name, file, earlier, adds, _seen_by(earlier) if adds else {})


def _seen_by(run: Run | None) -> dict[str, Revision]:
    seen = run.trajectories.select_related("case", "revision").defer("extra", "data") if run else ()
    return {trajectory.case.key: trajectory.revision for trajectory in seen}


def _name(document: object, file: Path, given: str, several: bool) -> str:
    model, setting = model_and_setting(document)
    model = model or file.absolute().parent.name
    default = model if setting == "official" else f"{model} / {setting}"
    return _prefixed(default, given, several, file.name)


def _prefixed(default: str, given: str, several: bool, label: str) -> str:
    name = (f"{given} / {default}" if several else given) if given else default
    if len(name) > 200:
        raise InputError(f"{label}: the run's name is longer than 200 characters. Give it a shorter one.")
    return name


def _stored(run: Run) -> _Contents:
    verdicts = Verdict.objects.filter(trajectory__run=run)
    contents: _Contents = {
        (key, ""): _as_imported(load_trajectory(data))
        for key, data in run.trajectories.values_list("case__key", "data")
    }
    for key, judge, data in verdicts.values_list("trajectory__case__key", "judge", "data"):
        contents[key, judge] = VerdictRecord.model_validate(data)
    return contents


def _as_imported(record: AnyTrajectory) -> AnyTrajectory:
    if isinstance(record, EpisodeTrajectory):
        return without_doubts(record)
    # An earlier version stored a tool's words as they came.
    return with_sifted_messages(record, Sieve(is_for_runs=True))


def _as_read(file: RunFile) -> _Contents:
    contents: _Contents = {}
    for key, read in file.trajectories.items():
        contents[key, ""] = read.record
        contents |= {(key, judge): verdict for judge, verdict in read.verdicts.items()}
    return contents


def _as_read_today(project: Project, stored: _Contents, file: RunFile) -> _Contents:
    """A tool's picture may have been blacked out, or an earlier version stored it deep or transparent."""
    held = {sha256 for record in stored.values() for sha256 in getattr(record, "pictures", ())}
    read = {sha256 for each in file.trajectories.values() for sha256 in getattr(each.record, "pictures", ())}
    copies = shown_hashes(held - read) | RemovedImages(project).copies() if read - held else {}
    return {key: with_copies(record, copies) for key, record in stored.items()} if copies else stored


def _continues(file: RunFile, earlier: Run, label: str) -> bool:
    """Whether the file takes the stored run further. An earlier state of it adds nothing."""
    read = _as_read(file).items()
    stored = _as_read_today(earlier.project, _stored(earlier), file).items()
    settings = file.settings.model_copy(update={"judge_model": earlier.settings.judge_model})
    if settings != earlier.settings or not (stored <= read or read <= stored):
        raise InputError(
            f"{label} differs from the run of the same name in the project. Give it another name."
        )
    return stored < read or (stored == read and file.failures.keys() > earlier.failures.keys())
