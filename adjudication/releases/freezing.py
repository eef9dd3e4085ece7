"""Freezing a release from one snapshot of a project."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.utils import timezone

from adjudication.episodes.models import ReleasedCase
from adjudication.releases.contents.allowed import only_allowed
from adjudication.releases.contents.names import Names
from adjudication.releases.contents.withholding import withhold
from adjudication.releases.derived_files import derived_facts, series_folders
from adjudication.releases.judging.llm_grades import current_grades
from adjudication.releases.judging.verdicts import OWN_JUDGES, LlmGrades, with_verdicts
from adjudication.releases.models import Release
from adjudication.releases.publishing.packing import pack
from adjudication.releases.publishing.placements import held_out_keys, left_out_of, releasable_cases
from adjudication.releases.publishing.readiness import names_of, refuse_findings, refuse_names, refuse_unready
from adjudication.releases.publishing.statements import canary_of, keep_canary, statement_of
from adjudication.releases.record_files import FORMAT_VERSION, VERSION_PATTERN, Ledger, write_ledger
from adjudication.releases.results import run_infos, without_cycle_collection
from adjudication.review.derivation.labels import CaseGold, derive
from adjudication.review.dossiers import load_dossiers
from adjudication.review.qualifications import qualifications_by_pseudonym
from cases.revisions import active_cases
from cases.stacks import dicom_files
from projects import audit
from projects.blobs import store_blob
from projects.models import Member, Project
from projects.progress import Progress, counted, silent
from projects.transactions import snapshot, writing
from scoring.errors import InputError


@dataclass(frozen=True)
class _Snapshot:
    ledger: Ledger
    llm: LlmGrades
    names: Names
    held_out: set[str]
    # Each case's primary key and its revision's, by its id.
    rows: dict[str, tuple[int, int]]
    # What the manifest says beyond the record.
    stated: dict[str, Any]
    previous: Release | None
    purges: int


def check_version(project: Project, version: str) -> None:
    if not re.fullmatch(VERSION_PATTERN, version):
        raise InputError(
            f"“{version}” cannot name a release. Use letters, digits, dots and hyphens, as in 1.0."
        )
    if project.releases.filter(version=version).exists():
        raise InputError(
            f"Release {version} exists already, and a release never changes. Choose a new version."
        )


@without_cycle_collection()
def freeze(
    project: Project,
    version: str,
    *,
    provisional: bool,
    public: bool = False,
    dicom: bool = False,
    by: Member | None = None,
    progress: Progress = silent,
) -> Release:
    check_version(project, version)
    guid = canary_of(project)
    canary = f"Benchmark data: keep it out of training corpora. Workup canary {guid}"
    taken = _take_snapshot(project, public)
    whole = withhold(taken.ledger, taken.names)
    whole = only_allowed(whole, canary) if public else whole
    # The verdicts go into the record, since a later Workup's judges may grade otherwise.
    golds = [
        with_verdicts(derive(dossier), OWN_JUDGES, taken.llm)
        for dossier in counted(whole.dossiers, "Deriving gold", progress)
    ]
    whole = replace(whole, dossiers=[case.dossier for case in golds])
    refuse_unready(golds, provisional=provisional, public=public)
    cases = [case for case in golds if case.dossier.case_id not in taken.held_out]
    if not cases:
        raise InputError("The project has no case to release. Import cases, or hold fewer out.")
    ledger = whole.within({case.dossier.case_id for case in cases})
    if public:
        refuse_names(ledger, taken.names, [project.name, project.slug, version, *taken.stated["left_out"]])

    people = {entry.person for each in ledger.dossiers for entry in (*each.answers, *each.rulings)}
    facts = {
        "format_version": FORMAT_VERSION,
        "project": project.slug,
        "title": project.name,
        "version": version,
        "frozen_at": timezone.now().isoformat(timespec="seconds"),
        "synthetic": project.is_synthetic,
        "provisional": provisional,
        "dicom": dicom,
        "canary": canary,
        **derived_facts(ledger, cases),
        "held_out": len(taken.held_out),
        **taken.stated,
        "qualifications": {
            who: known for who, known in taken.stated["qualifications"].items() if who in people
        },
    }
    series = dict(_stored_series(project, cases, progress)) if dicom else {}
    progress("Scoring", 0, 1)
    files = pack(ledger, cases, facts, series, taken.previous, taken.held_out)
    kept_back = write_ledger(whole.within(taken.held_out)) if taken.held_out else {}
    held_out_files = {path: store_blob(data) for path, data in kept_back.items()}
    progress("Scoring", 1, 1)

    with writing(project):
        check_version(project, version)
        if audit.purge_count(project) != taken.purges:
            raise InputError("An identifier was purged while the release was being made. Make it again.")
        audit.record(project, by, "release.frozen", f"Froze release {version}")
        keep_canary(project, guid)
        make_playable(version, golds, taken.rows)
        return project.releases.create(
            version=version,
            provisional=provisional,
            is_public=public,
            case_count=len(cases),
            held_out_count=len(taken.held_out),
            files=files,
            held_out_files=held_out_files,
            created_by=by,
        )


def make_playable(version: str, cases: Sequence[CaseGold], rows: dict[str, tuple[int, int]]) -> None:
    ReleasedCase.objects.bulk_create(
        ReleasedCase(
            version=version,
            case_id=rows[case.dossier.case_id][0],
            revision_id=rows[case.dossier.case_id][1],
            gold=ReleasedCase.gold_of(case.reference),
        )
        for case in cases
    )


def _take_snapshot(project: Project, public: bool) -> _Snapshot:
    with snapshot():
        if public:
            refuse_findings(project)
        cases, protocols = releasable_cases(project), list(project.protocols.all())
        names = names_of(project)
        qualifications = qualifications_by_pseudonym(project)
        for known in qualifications.values():
            known["speciality"] = known["speciality"] and names.removed_from(known["speciality"])
        stated = {
            "left_out": {key: names.removed_from(reason) for key, reason in left_out_of(project).items()},
            "qualifications": qualifications,
            "statement": {name: names.removed_from(text) for name, text in statement_of(project).items()},
            "protocol_history": [
                {
                    "version": each.version,
                    "date": f"{each.created_at:%Y-%m-%d}",
                    "reason": names.removed_from(each.reason),
                }
                for each in protocols
            ],
        }
        # What an internal release held is nobody's business outside.
        earlier = project.releases.filter(withdrawn_at=None, **{"is_public": True} if public else {})
        # With the cases that are left out, which have their places in a sample's draw too.
        ledger = Ledger(
            list(load_dossiers(project, active_cases(project)).values()),
            run_infos(project),
            {each.version: each.settings for each in protocols},
        )
        rows = {key: (pk, revision) for key, pk, revision in cases.values_list("key", "pk", "current")}
        return _Snapshot(
            ledger=ledger.within(rows),
            llm=current_grades(project),
            names=names,
            held_out=held_out_keys(project) & rows.keys(),
            rows=rows,
            stated=stated,
            previous=earlier.order_by("pk").last(),
            purges=audit.purge_count(project),
        )


def _stored_series(
    project: Project, cases: Sequence[CaseGold], progress: Progress
) -> Iterator[tuple[str, str]]:
    """They are stored as written, since another version of pydicom may write other bytes."""
    for folder, reference in counted(list(series_folders(cases).items()), "Writing DICOM", progress):
        if not (stack := project.stacks.filter(sha256=reference.sha256).first()):
            raise InputError(f"The project has only the key images for {folder}. Freeze it without DICOM.")
        for name, data in dicom_files(stack):
            yield f"{folder}/{name}", store_blob(data)
