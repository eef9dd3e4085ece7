"""Importing a release into a project that has no cases. It is all or nothing."""

import hashlib
import re
import uuid
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast

from django.db import DataError, IntegrityError, transaction
from django.utils import timezone

from adjudication.episodes.models import ReleasedCase
from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold
from adjudication.judges.models import LlmCall, LlmGrade, LlmJudge
from adjudication.releases.contents.earlier import with_confirmations
from adjudication.releases.contents.manifest import MANIFEST, SUMS, document_in, is_own_words
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.freezing import check_version
from adjudication.releases.models import Release, Statement
from adjudication.releases.signals import deletions_due, purged_text_stored
from adjudication.releases.snapshot import released_case
from adjudication.releases.statements import CREDITS, StatementForm
from adjudication.releases.verification import Verified, release_in, verified
from adjudication.review.blinding.visibility import record_handling
from adjudication.review.forms import QualificationForm
from adjudication.review.models import (
    Answer,
    CuratorDecision,
    Draw,
    Phase,
    Qualification,
    Question,
    ReadsImport,
    Ruling,
    Selected,
)
from adjudication.review.refreshing import new_question, refresh_stale
from adjudication.trajectories.models import Run, Trajectory, Verdict
from cases.formats.pictures import read_picture, stored_type
from cases.models import Case, CaseImport, Revision
from cases.pictures import claim_pictures, store_if_lost
from cases.removed_images import RemovedImages
from cases.revisions import discard_staged, mark_changed, published_cases, settle_benchmark
from cases.uploads import unpacked
from projects import audit
from projects.identifier_pattern import Identifier
from projects.membership import add_member, check_slug, create_project
from projects.models import Member, Project, Role
from projects.progress import Progress, counted, silent
from projects.protocols import set_protocol
from projects.purged_text import PurgedTexts, as_it_comes, purged_texts
from projects.storage import store_blob
from projects.transactions import writing
from scoring.digests import digest
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.wording import count_of


def import_release(
    slug: str, path: Path, *, by: Member | None = None, progress: Progress = silent
) -> dict[str, Any]:
    check_slug(slug)
    with unpacked(path) as source:
        folder = release_in(source)
        progress("Verifying", 0, 1)
        found = verified(folder)
        progress("Verifying", 1, 1)
        project = Project.objects.filter(slug=slug).first()
        if project and _has_it(project, (folder / SUMS).read_bytes()):
            return _report(found, is_new=False)
        _check_empty(project)
        media_types = {
            sha256: _media_type(folder, name)
            for name, sha256 in counted(list(found.images.items()), "Checking images", progress)
        }
        if project:
            _refuse_removed_images(project, folder, found)
        files = {
            name: store_blob((folder / name).read_bytes())
            for name in counted([*found.manifest["files"], MANIFEST, SUMS], "Storing files", progress)
        }
        if any(files[name] != sha256 for name, sha256 in found.manifest["files"].items()):
            raise InputError(f"{path.name} changed during the import. Import again.")
        try:
            with transaction.atomic():
                project = project or create_project(
                    slug=slug, name=str(found.manifest["title"])[:150], lead=None
                )
                with writing(project):
                    purged = purged_texts(project)
                    # Answers rest on hashes of the text, which only a purge of the stored rows carries along.
                    with as_it_comes(project):
                        _store(project, found, files, media_types, by)
                    outcomes = [_purge(project, each, by) for each in _purged_in(folder, files, purged)]
        # Verification shows that gold follows from the record, and not that a database can hold it.
        except (IntegrityError, DataError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{path.name} holds a record that Workup did not write. Get a fresh copy."
            ) from error
        names = {sha256: name for name, sha256 in found.images.items()}
        store_if_lost(names, lambda sha256: (folder / names[sha256]).read_bytes())
    if outcomes:
        [(_, unfinished)] = deletions_due.send(Release)
        outcomes += cast(list[str], unfinished)
    refresh_stale(project, progress)
    report = _report(found, is_new=True)
    report["warnings"] += [*purged.warnings, *outcomes]
    return report


def _purged_in(folder: Path, names: Iterable[str], purged: PurgedTexts) -> list[Identifier]:
    texts = (name for name in names if name.endswith((".json", ".jsonl", ".md")) and not is_own_words(name))
    if not purged:
        return []
    return purged.found_in([document_in((folder / name).read_bytes(), Path(name).suffix) for name in texts])


def _purge(project: Project, identifier: Identifier, by: Member | None) -> str:
    [(_, outcome)] = purged_text_stored.send(Release, project=project, identifier=identifier, by=by)
    return str(outcome)


def _has_it(project: Project, sums: bytes) -> bool:
    stored = project.releases.values_list("files", flat=True).iterator(10)
    return hashlib.sha256(sums).hexdigest() in (files.get(SUMS) for files in stored)


def _check_empty(project: Project | None) -> None:
    if project and (published_cases(project).exists() or project.drafts.exists()):
        raise InputError(
            f"Project {project.slug} has cases already. Import the release into a new project, "
            "or take just its cases with import_cases."
        )


def _refuse_removed_images(project: Project, folder: Path, found: Verified) -> None:
    """A release is kept as it came, so a clean copy cannot be put in it."""
    if not (removed := RemovedImages(project)):
        return
    pictures = (read_picture(folder / name, name) for name in found.images)
    stacks = (unit.stack for each in found.release_data.cases for unit in each.record.evidence if unit.stack)
    if any(removed.successor_of_pixels(each.pixels, each.earlier_pixels) for each in pictures) or any(
        each.sha256 in removed for each in stacks
    ):
        raise InputError(
            f"The release holds an image that was blacked out or purged in project {project.slug}. "
            "Take just its cases with import_cases, which puts the clean copy in its place."
        )


def _media_type(folder: Path, name: str) -> str:
    if not (media_type := stored_type(folder / name, name)):
        raise InputError(f"{name} is not a PNG or JPEG file. Get a fresh copy of the release.")
    return media_type


def _store(
    project: Project,
    found: Verified,
    files: dict[str, str],
    media_types: Mapping[str, str],
    by: Member | None,
) -> None:
    manifest = found.manifest
    with writing(project):
        _check_empty(project)
        check_version(project, version := manifest["version"])
        discard_staged(project)
        if manifest["synthetic"]:
            project.is_synthetic = True
            project.save(update_fields=["is_synthetic"])
        claim_pictures(project, media_types, are_plain=False)
        rows = _restore(project, found, by)
        ReleasedCase.objects.bulk_create(
            released_case(version, case, *rows[case.data.case_id]) for case in found.cases
        )
        # This project's own releases will not be the other team's, nor lie at its address.
        stated = StatementForm(manifest["statement"] | dict.fromkeys(CREDITS, ""))
        canary = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", manifest["canary"])
        if stated.is_valid() and canary:
            Statement.objects.update_or_create(
                project=project, defaults=stated.cleaned_data | {"canary": uuid.UUID(canary[0])}
            )
        project.releases.create(
            version=version,
            provisional=bool(manifest["provisional"]),
            is_public=manifest["public"],
            is_imported=True,
            case_count=len(found.cases),
            files=files,
            created_by=by,
        )
        audit.record(project, by, "release.imported", f"Imported release {version}")


def _restore(project: Project, found: Verified, by: Member | None) -> dict[str, tuple[int, int]]:
    """Turns the record back into rows. Returns each case's primary key and its revision's, by its id."""
    release_data, origin = found.release_data, f"release {found.manifest['version']}"
    protocols = {
        version: set_protocol(project, settings, by=by, reason=f"Version {version} in {origin}.").version
        for version, settings in sorted(release_data.protocols.items())
    }
    cases, revisions = _cases(project, release_data)
    _runs(project, release_data, cases, revisions, by)
    for gold in found.cases:
        _llm_grades(project, gold, cases[gold.data.case_id])

    @cache
    def team() -> Member:
        """A release does not say who decided or planned."""
        return add_member(project, name=f"The team of {origin}", roles=[])

    people = _people(project, release_data, found.manifest["qualifications"], origin)
    sheet = ReadsImport.objects.create(project=project, rows_digest=digest(origin), imported_by=by)
    for case_data in release_data.cases:
        case = cases[case_data.case_id]
        _judgements(
            with_confirmations(case_data) if release_data.is_earlier else case_data,
            case,
            people,
            protocols,
            sheet,
        )
        CuratorDecision.objects.bulk_create(
            CuratorDecision(case=case, member=team(), **dict(each)) for each in case_data.decisions
        )
    for run in (run for run in release_data.runs if run.plan.kind != "everything" or run.plan.reach):
        plan = run.plan
        if plan.seed is not None:
            Draw.objects.get_or_create(project=project, defaults={"seed": plan.seed})
        # An earlier plan may have reached further than the one in force.
        for opened in dict.fromkeys((plan.reach, plan.opened)):
            chosen = {"kind": plan.kind, "size": plan.size, "half_width": plan.half_width}
            row = project.reading_plans.create(run_number=run.number, chosen_by=team(), **chosen)
            row.openings.create(count=opened)

    mark_changed(project, [case.pk for case in cases.values()])
    if by:
        record_handling(by, {(case.pk, phase) for case in cases.values() for phase in Phase})
    return {key: (case.pk, case.revision.pk) for key, case in cases.items()}


def _cases(
    project: Project, release_data: ReleaseData
) -> tuple[dict[str, Case], dict[tuple[str, int], Revision]]:
    batch = CaseImport.objects.create(project=project, published_at=timezone.now())
    cases = {each.case_id: Case(project=project, key=each.case_id) for each in release_data.cases}
    if len(cases) != len(release_data.cases):
        raise LookupError("A case occurs twice.")
    Case.objects.bulk_create(cases.values())
    revisions = {
        (each.case_id, number): Revision(
            case=cases[each.case_id],
            number=number,
            kind=record.kind,
            data=record.model_dump(mode="json"),
            imported_in=batch,
        )
        for each in release_data.cases
        for number, record in (
            {a.revision: a.seen for a in each.trajectories} | {each.revision: each.record}
        ).items()
    }
    Revision.objects.bulk_create(revisions.values())
    if cases:
        settle_benchmark(project, release_data.benchmark.name)
    for each in release_data.cases:
        cases[each.case_id].current = revisions[each.case_id, each.revision]
    Case.objects.bulk_update(cases.values(), ["current"], batch_size=200)
    return cases, revisions


def _runs(
    project: Project,
    release_data: ReleaseData,
    cases: Mapping[str, Case],
    revisions: Mapping[tuple[str, int], Revision],
    by: Member | None,
) -> None:
    runs = {
        run.number: project.runs.create(
            number=run.number,
            name=run.name,
            state=Run.State.PUBLISHED,
            values=run.settings.model_dump(mode="json"),
            failures=run.failures,
            own_failures=sorted(run.own_failures),
            imported_by=by,
        )
        for run in release_data.runs
    }
    for case_data in release_data.cases:
        case, trajectories = cases[case_data.case_id], case_data.trajectories
        rows = Trajectory.objects.bulk_create(
            Trajectory(
                run=runs[each.run],
                case=case,
                revision=revisions[case_data.case_id, each.revision],
                kind=each.record.kind,
                data=each.record.model_dump(mode="json"),
            )
            for each in trajectories
        )
        # Workup's own judges have a version. Their verdicts follow gold, so no trajectory stores one.
        Verdict.objects.bulk_create(
            Verdict(trajectory=row, judge=judge, data=verdict.model_dump(mode="json"))
            for row, each in zip(rows, trajectories, strict=True)
            for judge, verdict in each.verdicts.items()
            if not verdict.version
        )
        Selected.objects.bulk_create(
            Selected(case=case, run_number=each.run, **each.selection.model_dump(mode="json"))
            for each in trajectories
            if each.selection and (each.selection.whole or each.selection.answers)
        )


def _llm_grades(project: Project, gold: CaseGold, case: Case) -> None:
    verdicts = [each.verdicts["llm"] for each in gold.data.trajectories if "llm" in each.verdicts]
    pattern = r"(.{1,200}), prompt ([0-9]{1,4})(?:, (.{1,200}))?"
    if not (verdicts and (named := re.fullmatch(pattern, verdicts[0].version))):
        return
    judge: dict[str, Any] = {"model": named[1], "prompt_version": int(named[2]), "variant": named[3] or ""}
    LlmJudge.objects.get_or_create(project=project, **judge)
    call = LlmCall.objects.create(case=case, endpoint="", input_tokens=0, output_tokens=0, **judge)
    remarks = dict.fromkeys(remark for verdict in verdicts for remark in verdict.remarks)
    LlmGrade.objects.bulk_create(
        LlmGrade(call=call, basis=gold.bases[each.kind], **dict(each)) for each in remarks
    )


def _people(
    project: Project, release_data: ReleaseData, qualifications: Mapping[str, Any], origin: str
) -> dict[str, Member]:
    readers = {
        entry.person for each in release_data.cases for entry in each.answers if entry.purpose != "pre_ruling"
    }
    everyone = {entry.person for each in release_data.cases for entry in (*each.answers, *each.rulings)}
    people = {}
    for person in sorted(everyone, key=lambda person: (len(person), person)):
        role = Role.READER if person in readers else Role.ADJUDICATOR
        people[person] = add_member(project, name=f"{person[:60]} of {origin}", roles=[role])
        if (stated := QualificationForm(qualifications.get(person))).is_valid():
            Qualification.objects.create(member=people[person], **stated.cleaned_data)
    return people


def _judgements(
    case_data: CaseData,
    case: Case,
    people: Mapping[str, Member],
    protocols: Mapping[int, int],
    sheet: ReadsImport,
) -> None:
    questions = {
        each.question: new_question(
            case.pk, each.question, case_data.record.benchmark.question(each.kind).phase
        )
        for each in (*case_data.answers, *case_data.rulings)
    }
    Question.objects.bulk_create(questions.values())

    def store(model: type[Answer] | type[Ruling], entries: tuple[AnswerData, ...], *more: str) -> None:
        """In their order, which decides what is latest. A correction needs the id of what it supersedes."""
        rows: dict[int, Any] = {}
        waiting: list[Any] = []
        for entry in sorted(entries, key=lambda entry: entry.id):
            earlier = None if entry.supersedes is None else rows[entry.supersedes]
            if earlier and earlier.pk is None:
                model.objects.bulk_create(waiting)
                waiting = []
            document = entry.document()
            rows[entry.id] = model(
                question=questions[entry.question],
                member=people[entry.person],
                supersedes=earlier,
                # This server did not see them given, and a release is not signed.
                source=Provenance.SIMULATED if entry.source == Provenance.SIMULATED else Provenance.IMPORTED,
                protocol_version=protocols[entry.protocol],
                imported_in=sheet,
                **{name: document[name] for name in ("value", "flags", "marks", "reason", *more)},
            )
            waiting.append(rows[entry.id])
        model.objects.bulk_create(waiting)

    store(Answer, case_data.answers, "purpose", "independent", "confirms")
    store(Ruling, case_data.rulings)


def _report(found: Verified, *, is_new: bool) -> dict[str, Any]:
    cases_data, version = found.release_data.cases if is_new else [], found.manifest["version"]
    counts = {
        "cases": len(cases_data),
        "runs": len(found.release_data.runs) if is_new else 0,
        "answers": sum(len(each.answers) for each in cases_data),
        "rulings": sum(len(each.rulings) for each in cases_data),
    }
    has_stacks = any(unit.stack for each in cases_data for unit in each.record.evidence)
    warning = "Of each full series, only the key images are imported. Readers cannot open the stacks."
    listed = ", ".join(count_of(count, name[:-1]) for name, count in counts.items())
    summary = (
        f"Imported release {version}: {listed}." if is_new else f"The project has release {version} already."
    )
    return {"version": version, **counts, "warnings": [warning] * has_stacks, "summary": summary}
