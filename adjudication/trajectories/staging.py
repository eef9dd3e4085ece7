"""Storing planned runs in short transactions, unseen until one transaction publishes them all."""

from adjudication.trajectories.models import Run, Trajectory, Verdict
from adjudication.trajectories.planning import Plan
from adjudication.trajectories.runs import next_number, published_runs
from cases.formats.found_pictures import PictureSources
from cases.models import Case
from cases.pictures import delete_unused, store_pictures
from cases.revisions import mark_changed
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, in_batches
from projects.transactions import writing
from projects.versions import StaleError, require_seen

_PURGED = "An identifier was purged during this import, so nothing was imported. Import again."


class Staging:
    """One import, from its start. Only one at a time may `store`, since it clears what killed ones left."""

    def __init__(self, project: Project, by: Member | None, progress: Progress) -> None:
        self.project, self.by, self.progress = project, by, progress
        self._purges = audit.purge_count(project)

    def check_no_purge(self) -> None:
        require_seen(self._purges, audit.purge_count(self.project), _PURGED)

    def store(self, plans: list[Plan], cases: dict[str, Case], pictures: PictureSources) -> None:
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

    def _stage_run(self, plan: Plan) -> Run:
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

    def _stage_trajectories(self, run: Run, plan: Plan, cases: dict[str, Case], stage: str) -> None:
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
            with writing(self.project):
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

    def _publish(self, staged: list[tuple[Run, Plan]]) -> None:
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


def _check_replaces(plan: Plan, namesake: Run | None) -> None:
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
