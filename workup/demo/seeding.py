"""Building the demo project through the real importers."""

from pathlib import Path

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import transaction

from adjudication.curation.imports.cases import import_with_impact
from adjudication.review.loading import project_gold
from adjudication.review.reads_import import import_reads
from adjudication.trajectories.importing import import_runs
from cases.importing import import_cases
from cases.text_search.searching import pending_hashes, store_results
from projects import audit
from projects.membership import add_member, create_project
from projects.models import Project, Role, User
from projects.progress import Progress, silent
from projects.protocols import current_protocol, set_protocol
from projects.scratch import scratch_folder
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings
from workup.demo.drafts import write_drafts
from workup.demo.files import write_demo_files
from workup.demo.other_benchmarks import OTHER_BENCHMARKS, Script
from workup.demo.series import add_series
from workup.demo.sign_in import sign_in_path
from workup.demo.simulated_reads import write_case_reads, write_reads, write_trajectory_reads

SLUG = "demo"
_BUILT = "demo.seeded"
ACCOUNTS = {
    "Lead": Role.LEAD,
    "Curator": Role.CURATOR,
    "Reader": Role.READER,
    "Second reader": Role.READER,
    "Adjudicator": Role.ADJUDICATOR,
}


def seed_demo(progress: Progress = silent) -> dict[str, str]:
    """Make the demo if it is not there yet, and return a sign-in path for each account."""
    project = _project(SLUG, "Neuroradiology demo")
    if not project.is_synthetic:
        raise InputError(
            f"A project of your own is called “{SLUG}”. Set WORKUP_HOME to another folder for the demo."
        )
    # Each import is idempotent, so a start that was cut short just carries on.
    others = {kind: _project(f"{SLUG}-{kind}", Script.of(kind).data["name"]) for kind in OTHER_BENCHMARKS}
    unbuilt = {kind: each for kind, each in others.items() if each.is_synthetic and not _is_built(each)}
    if unbuilt or not _is_built(project):
        _import_everything(project, unbuilt, progress)
    return {label: sign_in_path(User.objects.get(username=_username(label))) for label in ACCOUNTS}


def _username(label: str) -> str:
    # The sign-up form allows no colon, so nobody can have taken these.
    return f"demo:{label.lower().replace(' ', '-')}"


@transaction.atomic
def _create_project(slug: str, name: str) -> Project:
    users = {
        label: User.objects.get_or_create(
            username=_username(label),
            defaults={"name": f"Demo {label.lower()}", "is_demo": True, "password": make_password(None)},
        )[0]
        for label in ACCOUNTS
    }
    project = create_project(slug=slug, name=name, lead=users.pop("Lead"), synthetic=True)
    for label, user in users.items():
        add_member(project, name=user.name, roles=[ACCOUNTS[label]], user=user)
    return project


def _project(slug: str, name: str) -> Project:
    return Project.objects.filter(slug=slug).first() or _create_project(slug, name)


def _is_built(project: Project) -> bool:
    return project.events.filter(action=_BUILT).exists()


def _import_everything(project: Project, others: dict[str, Project], progress: Progress) -> None:
    with scratch_folder(settings.WORKUP_SCRATCH) as folder:
        progress("Drawing phantoms", 0, 1)
        write_demo_files(folder)
        progress("Drawing phantoms", 1, 1)
        if not _is_built(project):
            _import_workups(project, folder, progress)
        for kind, other in others.items():
            _import_other(other, Script.of(kind), folder)


def _import_workups(project: Project, folder: Path, progress: Progress) -> None:
    if not (protocol := current_protocol(project).settings).ask_lesion:
        set_protocol(
            project,
            protocol.model_copy(update={"ask_lesion": True, "grade_impressions": True}),
            by=None,
            reason="Lesions and first impressions",
        )
    import_cases(SLUG, folder / "cases.json", progress=progress)
    add_series(project)
    sheet, evidence = write_drafts(folder / "drafts")
    import_with_impact(SLUG, sheet, evidence=evidence, drafting="all")
    _note_no_text(project)
    import_runs(project, folder / "runs", progress=progress)
    for write in (write_case_reads, write_trajectory_reads):
        import_reads(project, write(folder / "reads.csv", project_gold(project)), progress=progress)
    audit.record(project, None, _BUILT, "Built the synthetic demo")


def _note_no_text(project: Project) -> None:
    """The phantoms have just been drawn here, without lettering, so a search would only cost time."""
    store_results(project, {sha256: [] for sha256 in pending_hashes(project)})


def _import_other(project: Project, script: Script, folder: Path) -> None:
    if rules := script.data.get("rules"):
        gated = dict(current_protocol(project).settings) | {"measurement_rules": rules}
        set_protocol(project, ProtocolSettings.model_validate(gated), by=None, reason="The validity gate")
    import_cases(project.slug, script.write_cases(folder))
    _note_no_text(project)
    for model, path in script.write_runs(folder).items():
        import_runs(project, path, name=model)
    import_reads(project, write_reads(folder / "reads.csv", script.reads()))
    audit.record(project, None, _BUILT, "Built the synthetic demo")
