"""Building the demo project through the real importers."""

import tempfile
from pathlib import Path

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import transaction

from adjudication.review.dossiers import project_gold
from adjudication.review.importing_reads import import_reads
from adjudication.trajectories.importing import import_runs
from cases.importing import import_cases
from projects import audit
from projects.membership import add_member, create_project
from projects.models import Project, Role, User
from projects.progress import Progress, silent
from scoring.errors import InputError
from workup.demo.files import write_demo_files
from workup.demo.sign_in import sign_in_path
from workup.demo.simulated_reads import write_case_reads, write_trajectory_reads

SLUG = "demo"
ACCOUNTS = {
    "Lead": Role.LEAD,
    "Curator": Role.CURATOR,
    "Reader": Role.READER,
    "Second reader": Role.READER,
    "Adjudicator": Role.ADJUDICATOR,
}


def seed_demo(progress: Progress = silent) -> dict[str, str]:
    """Make the demo if it is not there yet, and return a sign-in path for each account."""
    project = Project.objects.filter(slug=SLUG).first() or _create_project()
    if not project.is_synthetic:
        raise InputError(
            f"A project of your own is called “{SLUG}”. Set WORKUP_HOME to another folder for the demo."
        )
    # Each import is idempotent, so a start that was cut short just carries on.
    if not project.events.filter(action="demo.seeded").exists():
        _import_everything(project, progress)
        audit.record(project, None, "demo.seeded", "Built the synthetic demo")
    return {label: sign_in_path(User.objects.get(username=_username(label))) for label in ACCOUNTS}


def _username(label: str) -> str:
    # The sign-up form allows no colon, so nobody can have taken these.
    return f"demo:{label.lower().replace(' ', '-')}"


@transaction.atomic
def _create_project() -> Project:
    users = {
        label: User.objects.create(
            username=_username(label),
            name=f"Demo {label.lower()}",
            is_demo=True,
            password=make_password(None),
        )
        for label in ACCOUNTS
    }
    project = create_project(slug=SLUG, name="Neuroradiology demo", lead=users.pop("Lead"), synthetic=True)
    for label, user in users.items():
        add_member(project, name=user.name, roles=[ACCOUNTS[label]], user=user)
    return project


def _import_everything(project: Project, progress: Progress) -> None:
    with tempfile.TemporaryDirectory(dir=settings.WORKUP_SCRATCH) as scratch:
        folder = Path(scratch)
        progress("Drawing phantoms", 0, 1)
        write_demo_files(folder)
        progress("Drawing phantoms", 1, 1)
        import_cases(SLUG, folder / "cases.json", progress=progress)
        import_runs(project, folder / "runs", progress=progress)
        for write in (write_case_reads, write_trajectory_reads):
            import_reads(project, write(folder / "reads.csv", project_gold(project)), progress=progress)
