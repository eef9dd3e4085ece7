"""Freezing a release from one snapshot of a project."""

import re

from django.template.loader import render_to_string
from django.utils import timezone

from adjudication.releases.derived_files import derived_documents, derived_facts, image_files
from adjudication.releases.judging.llm_grades import current_grades
from adjudication.releases.judging.verdicts import OWN_JUDGES, with_verdicts
from adjudication.releases.models import Release
from adjudication.releases.record_files import (
    FORMAT_VERSION,
    MANIFEST,
    README,
    SUMS,
    Ledger,
    as_json,
    as_lines,
    write_ledger,
)
from adjudication.releases.results import run_infos
from adjudication.releases.verification import checksum_lines
from adjudication.review.derivation.labels import derive
from adjudication.review.dossiers import load_dossiers
from adjudication.review.qualifications import qualifications_by_pseudonym
from cases.revisions import active_cases, published_cases
from projects import audit
from projects.blobs import store_blob
from projects.models import Member, Project
from projects.progress import Progress, counted, silent
from projects.transactions import snapshot, writing
from scoring.errors import InputError
from scoring.wording import count_of, some_of


def check_version(project: Project, version: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,39}", version):
        raise InputError(
            f"“{version}” cannot name a release. Use letters, digits, dots and hyphens, as in 1.0."
        )
    if project.releases.filter(version=version).exists():
        raise InputError(
            f"Release {version} exists already, and a release never changes. Choose a new version."
        )


def freeze(
    project: Project,
    version: str,
    *,
    provisional: bool,
    by: Member | None = None,
    progress: Progress = silent,
) -> Release:
    check_version(project, version)
    with snapshot():
        purges = audit.purge_count(project)
        dossiers = list(load_dossiers(project, active_cases(project)).values())
        protocols = {protocol.version: protocol.settings for protocol in project.protocols.all()}
        runs, llm = run_infos(project), current_grades(project)
        qualifications = qualifications_by_pseudonym(project)
        left_out = dict(
            published_cases(project).filter(is_retired=True).values_list("key", "retired_because")
        )
    if not dossiers:
        raise InputError("The project has no case to release. Import cases first.")
    unchecked = [each.case_id for each in dossiers if any(unit.unconfirmed for unit in each.record.evidence)]
    if unchecked and not provisional:
        raise InputError(
            f"{count_of(len(unchecked), 'case has', 'cases have')} images that nobody has checked for "
            f"burned-in text: {some_of(unchecked)}. Confirm or remove them in the editor."
        )
    # The verdicts go into the record, since a later Workup's judges may grade otherwise.
    cases = [
        with_verdicts(derive(dossier), OWN_JUDGES, llm)
        for dossier in counted(dossiers, "Deriving gold", progress)
    ]
    ledger = Ledger([case.dossier for case in cases], runs, protocols)
    derived = derived_facts(ledger, cases)
    if (unsettled := derived["unsettled_cases"]) and not provisional:
        raise InputError(
            f"{count_of(len(unsettled), 'case is', 'cases are')} not settled: {some_of(unsettled)}. "
            "Finish reading or retire them, or make the release provisional (--provisional)."
        )

    progress("Scoring", 0, 1)
    contents = write_ledger(ledger) | {
        name: as_lines(document) if name.endswith(".jsonl") else as_json(document)
        for name, document in derived_documents(ledger, cases).items()
    }
    facts = {
        "format_version": FORMAT_VERSION,
        "project": project.slug,
        "title": project.name,
        "version": version,
        "frozen_at": timezone.now().isoformat(timespec="seconds"),
        "synthetic": project.is_synthetic,
        "provisional": provisional,
        **derived,
        "left_out": left_out,
        "qualifications": qualifications,
    }
    baselines = [run.name for run in ledger.runs if run.settings.player == "doctor"]
    notes = {"baselines": baselines, "unfinished_runs": [run for run in ledger.runs if run.unfinished]}
    contents[README] = render_to_string("releases/README.md", facts | notes).encode()
    files = {name: store_blob(data) for name, data in contents.items()} | image_files(cases)
    files[MANIFEST] = store_blob(as_json(facts | {"files": dict(sorted(files.items()))}))
    files[SUMS] = store_blob(checksum_lines(files))
    progress("Scoring", 1, 1)

    with writing(project):
        check_version(project, version)
        if audit.purge_count(project) != purges:
            raise InputError("An identifier was purged while the release was being made. Make it again.")
        audit.record(project, by, "release.frozen", f"Froze release {version}")
        return project.releases.create(
            version=version, provisional=provisional, case_count=len(cases), files=files, created_by=by
        )
