"""Importing runs: all or nothing, and repeating it changes nothing."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from django.utils import timezone

from adjudication.trajectories.draft_cases import naming_drafts
from adjudication.trajectories.formats import ReadTrajectory, RunFile, RunSource, find_runs
from adjudication.trajectories.import_plans import RunCleaner, RunPlan, SeenCases, plan_runs
from adjudication.trajectories.models import Run, Trajectory, Verdict
from adjudication.trajectories.records import VerdictRecord
from adjudication.trajectories.runs import next_number, published_runs
from cases.formats.encodings import decoding
from cases.formats.found_pictures import PictureSources
from cases.mapping.layouts import ANSWERS
from cases.mapping.remembered import recall, remember
from cases.models import Case
from cases.pictures import PictureAdmission, delete_unused, store_pictures
from cases.revisions import benchmark_of, mark_changed, published_cases, published_revisions
from cases.uploads import unpacked
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, in_batches, silent
from projects.protocols import current_protocol
from projects.transactions import one_at_a_time, writing, writing_part
from projects.versions import StaleError, require_seen
from scoring.wording import count_of

_PURGED = "An identifier was purged during this import, so nothing was imported. Import again."


def import_runs(
    project: Project,
    path: Path,
    *,
    name: str = "",
    columns: Mapping[str, str] | None = None,
    models: Sequence[str] = (),
    encoding: str = "",
    given_at: datetime | None = None,
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Import a run's file, or a folder or zip with any number of runs, in a format of the project's kind."""
    staging, given_at = _Staging(project, by, progress), given_at or timezone.now()
    is_blind = bool(by and by.is_reader)
    with (
        decoding(encoding) as decodings,
        turn_for_runs(project, progress),
    ):
        cases = _cases_as_of(project, given_at)
        staging.check_no_purge()
        cleaner, admit = RunCleaner(project, cases), PictureAdmission(project)
        with unpacked(path) as folder_or_file:
            with naming_drafts(project, cleaner.case_key.finding(SeenCases(cases))) as known:
                source = RunSource(
                    folder_or_file,
                    benchmark_of(project),
                    cases=known,
                    budget=current_protocol(project).settings.budget,
                    columns=columns or {},
                    models=models,
                    hides_models=is_blind,
                    cleaned=cleaner.purged.cleaned,
                    admit=admit,
                    recall=partial(recall, project, ANSWERS),
                )
                found = find_runs(source)
            plans = plan_runs(project, found, name.strip(), cases, cleaner, progress)
            if new := [plan for plan in plans if plan.adds_anything]:
                shown = {sha256 for plan in new for sha256 in plan.pictures}
                staging.store(
                    new, cases, {key: each for key, each in source.pictures.items() if key in shown}
                )
            remember(project, source.layouts)

    count = sum(plan.count for plan in plans)
    summary = f"{count_of(len(plans), 'run')} with {count_of(count, 'trajectory', 'trajectories')}"
    warnings = [
        *known.warnings,
        *found.warnings,
        *(each for plan in plans for each in plan.file.warnings),
        *admit.warnings,
    ]
    report = {
        "runs": [plan.name for plan in plans],
        "trajectories": count,
        "unchanged": len(plans) - len(new),
        "warnings": cleaner.purged.cleaned(warnings) + cleaner.purged.warnings,
        "summary": f"{summary} imported." if new else f"{summary}, which the project has already.",
    }
    return decodings.added_to(
        report, (text for plan in plans for text in plan.file.texts()), is_blind=is_blind
    )


def turn_for_runs(project: Project, progress: Progress) -> AbstractContextManager[None]:
    return one_at_a_time(project, "runs", lambda: progress("Waiting for another import of runs", 0, 0))


def add_to_runs(project: Project, files: Mapping[str, RunFile], *, by: Member | None) -> None:
    """Make each named run, or give it more cases. Call this inside ``turn_for_runs`` and ``writing``."""
    cases, plans = _cases_as_of(project, timezone.now()), []
    for name, file in files.items():
        earlier, pinned = published_runs(project).filter(name=name).first(), {}
        if earlier:
            had = {}
            for each in earlier.trajectories.select_related("case", "revision").prefetch_related("verdicts"):
                verdicts = {v.judge: VerdictRecord.model_validate(v.data) for v in each.verdicts.all()}
                had[each.case.key] = ReadTrajectory(each.record, verdicts, each.extra)
                pinned[each.case.key] = each.revision
            read, failed = had | file.trajectories, earlier.failures | file.failures
            failures = {key: why for key, why in failed.items() if key not in read}
            own = {*earlier.own_failures, *file.own_failures}
            file = RunFile(earlier.settings, read, failures, own, earlier.extra)
        plans.append(RunPlan(name, file, earlier, True, pinned, frozenset()))
    if plans:
        _Staging(project, by, silent).store(plans, cases, {})


def _cases_as_of(project: Project, given_at: datetime) -> dict[str, Case]:
    """A run cannot have seen what a curator changed while its file was waiting its turn."""
    cases = {case.key: case for case in published_cases(project).select_related("current").order_by("pk")}
    revisions = published_revisions(project)
    edits = revisions.filter(created_at__gt=given_at, imported_in=None, number__gt=1)
    earlier = revisions.filter(case__in=edits.values("case")).exclude(pk__in=edits).order_by("number")
    seen = {revision.case_id: revision for revision in earlier}
    for case in cases.values():
        case.current = seen.get(case.pk, case.current)
    return cases


class _Staging:
    """Stores planned runs in short transactions, unseen until one transaction publishes them all.

    Only one import at a time may `store`, since it clears what killed ones left.
    """

    def __init__(self, project: Project, by: Member | None, progress: Progress) -> None:
        self.project, self.by, self.progress = project, by, progress
        self._purges = audit.purge_count(project)

    def check_no_purge(self) -> None:
        require_seen(self._purges, audit.purge_count(self.project), _PURGED)

    def store(self, plans: list[RunPlan], cases: dict[str, Case], pictures: PictureSources) -> None:
        project = self.project
        with writing(project):
            self.check_no_purge()
            project.runs.filter(state=Run.State.STAGED).delete()
            staged = [(self._stage_run(plan), plan) for plan in plans]
        try:
            store_pictures(project, pictures, self.progress)
            for place, (run, plan) in enumerate(staged, 1):
                stage = f"Storing run {place} of {len(plans)}" if plans[1:] else "Storing run"
                self._stage_trajectories(run, plan.taken_out(), cases, stage)
            self._publish(staged)
        except StaleError:
            with writing(project):
                project.runs.filter(pk__in=[run.pk for run, _ in staged]).delete()
            delete_unused(project, pictures)
            raise

    def _stage_run(self, plan: RunPlan) -> Run:
        return self.project.runs.create(
            # It gets its number on being published, since other runs may start meanwhile.
            number=0,
            name=plan.name,
            values=plan.file.settings.model_dump(mode="json"),
            failures=plan.file.failures,
            own_failures=[key for key in plan.file.failures if key in plan.file.own_failures],
            extra=plan.file.extra,
            imported_by=self.by,
        )

    def _stage_trajectories(self, run: Run, plan: RunPlan, cases: dict[str, Case], stage: str) -> None:
        size = 500 if plan.file.settings.is_final_answer else 50
        for some in in_batches(list(plan.file.trajectories.items()), size, stage, self.progress):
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
            # No reader sees a staged run, so they need not wait. A purge still does.
            with writing_part(self.project):
                self._check_still_staged(run)
                stored = Trajectory.objects.bulk_create(rows)
                Verdict.objects.bulk_create(
                    Verdict(trajectory=trajectory, judge=judge, data=verdict.model_dump(mode="json"))
                    for trajectory, (_, read) in zip(stored, some, strict=True)
                    for judge, verdict in read.verdicts.items()
                )

    def _check_still_staged(self, run: Run) -> None:
        self.check_no_purge()
        # An import loses its turn with its connection to the database.
        if not Run.objects.filter(pk=run.pk).exists():
            raise StaleError("Another import of runs took this one's place, so it was undone. Import again.")

    def _publish(self, staged: list[tuple[Run, RunPlan]]) -> None:
        project = self.project
        with writing(project):
            for run, plan in staged:
                self._check_still_staged(run)
                namesake = published_runs(project).filter(name=run.name)
                _check_replaces(plan, namesake.first())
                namesake.update(state=Run.State.SUPERSEDED)
                run.state = Run.State.PUBLISHED
                run.number = plan.replaces.number if plan.replaces else next_number(project)
                run.save(update_fields=["state", "number"])
                audit.record(project, self.by, "run.imported", f"Imported run {run.number}")
            stored = Trajectory.objects.filter(run__in=[run for run, _ in staged])
            mark_changed(project, set(stored.values_list("case", flat=True)))


def _check_replaces(plan: RunPlan, namesake: Run | None) -> None:
    """A file takes the place only of the run that it was compared with."""
    if plan.replaces and plan.replaces != namesake:
        raise StaleError(
            f"Run {plan.replaces.number}, which this file continues, was withdrawn during the import, so "
            "nothing was imported. Import again to make it a new run."
        )
    if namesake and not plan.replaces:
        raise StaleError(
            f"Run {namesake.number} took the same name during the import, so nothing was imported. "
            "Import again, with another name."
        )
