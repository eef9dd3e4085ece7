"""The dates up to which models were trained, as a lead or curator states them."""

from datetime import date

from adjudication.trajectories.runs import published_runs
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from scoring.errors import InputError


def cutoffs_of(project: Project) -> dict[str, date]:
    return dict(project.training_cutoffs.order_by("pk").values_list("model", "date"))


def set_cutoff(run_number: int, day: date | None, *, by: Member) -> None:
    """It holds for every run of that run's model. None removes it."""
    project = by.project
    with writing(project):
        if not (run := published_runs(project).filter(number=run_number).first()):
            raise InputError(f"The project has no run {run_number}.")
        if cutoffs_of(project).get(run.settings.model) == day:
            return
        project.training_cutoffs.filter(model=run.settings.model).delete()
        if day:
            project.training_cutoffs.create(model=run.settings.model, date=day)
        audit.record(project, by, "cutoff.set", f"Changed the training cut-off of run {run_number}'s model")
