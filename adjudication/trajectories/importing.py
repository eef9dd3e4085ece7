"""Importing runs: all or nothing, and repeating it changes nothing."""

import pickle
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adjudication.trajectories.benchmarks.loading import AnyTrajectory, load_trajectory
from adjudication.trajectories.doubts import count_doubts, with_doubts, without_doubts
from adjudication.trajectories.formats.answer_sheet import answer_columns, read_answer_table, read_answers
from adjudication.trajectories.formats.benchmark_runs import find_runs, wrong_file
from adjudication.trajectories.formats.ddx_trace import model_and_setting, read_run, run_files_in
from adjudication.trajectories.formats.dual_inf import is_dual_inf
from adjudication.trajectories.formats.model_names import model_key
from adjudication.trajectories.formats.run_file import FoundRun, RunFile
from adjudication.trajectories.models import Run, Trajectory, Verdict
from adjudication.trajectories.records import TrajectoryRecord, VerdictRecord
from adjudication.trajectories.runs import published_runs
from cases.formats.detection import only_sheet_in
from cases.formats.found_pictures import PictureSources
from cases.formats.json_kinds import Holds, open_json
from cases.models import Case, Revision
from cases.records import CaseRecord
from cases.revisions import benchmark_of, mark_changed, published_cases
from cases.source_pictures import store_pictures
from cases.sources import unpacked
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, counted, in_batches, silent
from projects.protocols import current_protocol
from projects.transactions import writing
from scoring.errors import InputError
from scoring.wording import count_of

_OVERTAKEN = "Another import of runs started during this one, so this one was undone. Import again."
_MOST_UNPACKED = 3000
# By case and judge. A trajectory itself is under the judge "".
_Contents = dict[tuple[str, str], AnyTrajectory | VerdictRecord]


@dataclass(frozen=True)
class _Plan:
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

    def put_away(self) -> "_Plan":
        packed = zlib.compress(pickle.dumps(self.file.trajectories), 1), self.count
        return replace(self, file=replace(self.file, trajectories={}), packed=packed)

    def taken_out(self) -> "_Plan":
        if not self.packed:
            return self
        trajectories = pickle.loads(zlib.decompress(self.packed[0]))
        return replace(self, file=replace(self.file, trajectories=trajectories), packed=None)


def import_runs(
    project: Project,
    path: Path,
    *,
    name: str = "",
    columns: Mapping[str, str] | None = None,
    models: Sequence[str] = (),
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a run's file, or a folder or zip with any number of runs, in a format of the project's kind."""
    cases = {case.key: case for case in published_cases(project).select_related("current").order_by("pk")}
    known, kind, name = list(published_runs(project)), benchmark_of(project), name.strip()
    plans: dict[str, _Plan] = {}
    warnings: list[str] = []
    pictures: PictureSources = {}
    with unpacked(path) as source:
        sheet = only_sheet_in(source) if kind == "workup" else None
        if sheet:
            table = read_answer_table(sheet.read_bytes(), name=sheet.name)
            if is_dual_inf(table):
                raise _of_another_kind(sheet.name, Holds("explained", is_run=True), cases)
            table = replace(table, hides_models=bool(by and by.reads))
            records = {key: case.revision.record for key, case in cases.items()}
            runs, warnings = read_answers(
                table, answer_columns(table, records, columns or {}, models), records
            )
            found: Iterable[tuple[str, _Plan]] = ()
            plans = {plan.name: plan for plan in _sheet_plans(runs, sheet.name, name, known)}
        elif columns or models:
            what = "a spreadsheet" if kind == "workup" else "a spreadsheet of workups' answers"
            raise InputError(f"{path.name} is not {what}, so it has no columns to choose.")
        elif kind == "workup":
            found = _workup_plans(project, source, name, cases, progress)
        else:
            found = _benchmark_plans(project, find_runs(source, kind, pictures), name, cases, progress)
        for label, plan in found:
            is_large = sum(each.count for each in plans.values()) > _MOST_UNPACKED
            if plan.name in plans:
                raise InputError(
                    f"{label} repeats another run's model and setting. Import it alone, with a name."
                )
            plans[plan.name] = plan.put_away() if is_large else plan
        shown = {sha256 for plan in plans.values() for sha256 in plan.pictures}
        store_pictures(project, {key: each for key, each in pictures.items() if key in shown}, progress)

    new = [plan for plan in plans.values() if plan.adds_anything]
    if new:
        with writing(project):
            project.runs.filter(state=Run.State.STAGED).delete()
            staged = [_stage_run(project, plan, by) for plan in new]
        for run, plan in zip(staged, new, strict=True):
            _stage_trajectories(run, plan.taken_out(), cases, progress)
        _publish(project, staged, known, by)

    count = sum(plan.count for plan in plans.values())
    summary = f"{count_of(len(plans), 'run')} with {count_of(count, 'trajectory', 'trajectories')}"
    return {
        "runs": list(plans),
        "trajectories": count,
        "unchanged": len(plans) - len(new),
        "warnings": warnings + [warning for plan in plans.values() for warning in plan.file.warnings],
        "summary": f"{summary} imported." if new else f"{summary}, which the project has already.",
    }


def _benchmark_plans(
    project: Project, runs: list[FoundRun], given: str, cases: dict[str, Case], progress: Progress
) -> Iterator[tuple[str, _Plan]]:
    for found in counted(runs, "Checking runs", progress):
        name = _prefixed(found.default_name, given, len(runs) > 1, found.label)
        earlier = published_runs(project).filter(name=name).first()
        pinned = _seen_by(earlier)
        run = found.read({key: pinned.get(key, case.revision).record for key, case in cases.items()})
        if earlier and run.settings.model == Path(found.label).stem:
            # The file names no model, and may have been renamed since.
            run.settings = run.settings.model_copy(update={"model": earlier.settings.model})
        adds = earlier is None or _continues(run, earlier, found.label)
        records = [read.record for read in run.trajectories.values()] if adds else []
        shown = frozenset(sha256 for record in records for sha256 in getattr(record, "pictures", ()))
        yield found.label, _Plan(name, run, earlier, adds, pinned, pictures=shown)


def _of_another_kind(label: str, holds: Holds, cases: dict[str, Case]) -> InputError:
    if cases:
        return wrong_file(label, holds, "workup")
    return InputError(f"{label}: the project has no cases yet. Import the cases that the run was made with.")


def _workup_plans(
    project: Project, source: Path, given: str, cases: dict[str, Case], progress: Progress
) -> Iterator[tuple[str, _Plan]]:
    files = run_files_in(source)
    for file in counted(files, "Checking runs", progress):
        label = str(file.relative_to(source)) if source.is_dir() else file.name
        yield label, _plan(project, file, label, given, len(files) > 1, cases)


def _plan(
    project: Project, file: Path, label: str, given: str, several: bool, cases: dict[str, Case]
) -> _Plan:
    loaded = open_json(file, label)
    if loaded.holds and loaded.holds.benchmark != "workup":
        raise _of_another_kind(label, loaded.holds, cases)
    document = loaded.whole
    budget = current_protocol(project).settings.budget
    revisions = {key: case.revision for key, case in cases.items()}
    name = _name(document, file, given, several)
    earlier = published_runs(project).filter(name=name).first()
    pinned = _seen_by(earlier)
    if earlier:
        budget = earlier.settings.budget
    records = {key: revision.record for key, revision in (revisions | pinned).items()}
    run = read_run(document, name=label, cases=records, budget=budget)
    adds_anything = earlier is None or _continues(run, earlier, label)
    _check_matches(run, records, earlier, label)
    return _Plan(name, run, earlier, adds_anything, pinned)


def _check_matches(file: RunFile, cases: Mapping[str, CaseRecord], earlier: Run | None, label: str) -> None:
    """A stored trajectory keeps its doubts, since physicians may be answering them."""
    stored = dict(earlier.trajectories.values_list("case__key", "data")) if earlier else {}
    for key, read in file.trajectories.items():
        record = (
            TrajectoryRecord.model_validate(stored[key])
            if key in stored
            else with_doubts(read.record, cases[key])
        )
        file.trajectories[key] = replace(read, record=record)
    if doubts := sum(count_doubts(read.record) for read in file.trajectories.values()):
        file.warnings.append(
            f"{label}: Workup's matcher doubts the answer to {count_of(doubts, 'request')}. "
            "Readers are asked about these, unless the review depth is final."
        )


def _sheet_plans(runs: dict[str, RunFile], label: str, given: str, known: list[Run]) -> Iterator[_Plan]:
    by_name = {run.name: run for run in known}
    names = [_prefixed(model or Path(label).stem, given, len(runs) > 1, label) for model in runs]
    # A model that a later sheet spells another way is still the stored run.
    unclaimed = {
        model_key(run.name): run for run in known if run.settings.is_final_answer and run.name not in names
    }
    for name, file in zip(names, runs.values(), strict=True):
        earlier = by_name.get(name) or unclaimed.pop(model_key(name), None)
        if earlier and model_key(earlier.settings.model) == model_key(file.settings.model):
            file = replace(file, settings=file.settings.model_copy(update={"model": earlier.settings.model}))
        adds = earlier is None or _continues(file, earlier, f"A model in {label}")
        yield _Plan(earlier.name if earlier else name, file, earlier, adds, _seen_by(earlier) if adds else {})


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
    return without_doubts(record) if isinstance(record, TrajectoryRecord) else record


def _as_read(file: RunFile) -> _Contents:
    contents: _Contents = {}
    for key, read in file.trajectories.items():
        contents[key, ""] = read.record
        contents |= {(key, judge): verdict for judge, verdict in read.verdicts.items()}
    return contents


def _continues(file: RunFile, earlier: Run, label: str) -> bool:
    """Whether the file takes the stored run further. An earlier state of it adds nothing."""
    stored, read = _stored(earlier).items(), _as_read(file).items()
    settings = file.settings.model_copy(update={"judge_model": earlier.settings.judge_model})
    if settings != earlier.settings or not (stored <= read or read <= stored):
        raise InputError(
            f"{label} differs from the run of the same name in the project. Give it another name."
        )
    return stored < read or (stored == read and file.failures.keys() > earlier.failures.keys())


def _stage_run(project: Project, plan: _Plan, by: Member | None) -> Run:
    last = max(project.runs.values_list("number", flat=True), default=0)
    return project.runs.create(
        number=plan.replaces.number if plan.replaces else last + 1,
        name=plan.name,
        values=plan.file.settings.model_dump(mode="json"),
        failures=plan.file.failures,
        extra=plan.file.extra,
        imported_by=by,
    )


def _stage_trajectories(run: Run, plan: _Plan, cases: dict[str, Case], progress: Progress) -> None:
    size = 500 if plan.file.settings.is_final_answer else 50
    for some in in_batches(list(plan.file.trajectories.items()), size, f"Storing run {run.number}", progress):
        rows = [
            Trajectory(
                run=run,
                case=cases[key],
                revision=plan.pinned.get(key) or cases[key].revision,
                kind=read.record.kind,
                data=read.record.model_dump(mode="json"),
                extra=read.extra,
            )
            for key, read in some
        ]
        with writing(run.project):
            if not Run.objects.filter(pk=run.pk).exists():
                raise InputError(_OVERTAKEN)
            stored = Trajectory.objects.bulk_create(rows)
            Verdict.objects.bulk_create(
                Verdict(trajectory=trajectory, judge=judge, data=verdict.model_dump(mode="json"))
                for trajectory, (_, read) in zip(stored, some, strict=True)
                for judge, verdict in read.verdicts.items()
            )


def _publish(project: Project, staged: list[Run], known: list[Run], by: Member | None) -> None:
    with writing(project):
        mine = Run.objects.filter(pk__in=[run.pk for run in staged])
        if overtaken := mine.count() != len(staged) or list(published_runs(project)) != known:
            mine.delete()
        else:
            published_runs(project).filter(name__in=[run.name for run in staged]).update(
                state=Run.State.SUPERSEDED
            )
            mine.update(state=Run.State.PUBLISHED)
            mark_changed(project, set(Trajectory.objects.filter(run__in=mine).values_list("case", flat=True)))
            for run in staged:
                audit.record(project, by, "run.imported", f"Imported run {run.number}")
    if overtaken:
        raise InputError(_OVERTAKEN)
