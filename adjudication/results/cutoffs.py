"""The dates up to which models were trained, as a lead or curator states them."""

from datetime import date

from adjudication.trajectories.runs import published_runs
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import require_seen, version_of
from scoring.errors import InputError


def cutoffs_of(project: Project) -> dict[str, date]:
    return dict(project.training_cutoffs.order_by("pk").values_list("model", "date"))


def cutoff_version(day: date | None) -> str:
    return version_of(day and day.isoformat())


def cutoff_of(project: Project, run_number: int) -> date | None:
    return cutoffs_of(project).get(_model_of(project, run_number))


def set_cutoff(run_number: int, day: date | None, *, by: Member, seen: str | None = None) -> None:
    """It holds for every run of that run's model. None removes it."""
    project = by.project
    with writing(project):
        model = _model_of(project, run_number)
        if (current := cutoffs_of(project).get(model)) == day:
            return
        stale = (
            f"The cut-off of run {run_number}'s model has changed meanwhile, so nothing "
            f"was saved. Yours was {day or 'empty'}."
        )
        require_seen(seen, cutoff_version(current), stale)
        project.training_cutoffs.filter(model=model).delete()
        if day:
            project.training_cutoffs.create(model=model, date=day)
        audit.record(project, by, "cutoff.set", f"Changed the training cut-off of run {run_number}'s model")


def _model_of(project: Project, run_number: int) -> str:
    if not (run := published_runs(project).filter(number=run_number).first()):
        raise InputError(f"The project has no run {run_number}.")
    return run.settings.model
