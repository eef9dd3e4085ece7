"""Importing a release into a project that has no cases. It is all or nothing."""

import hashlib
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, cast

from django.conf import settings
from django.db import DataError, IntegrityError, transaction
from django.utils import timezone

from adjudication.episodes.models import ReleasedCase
from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold
from adjudication.gold.own_kinds import kinds_in
from adjudication.releases.contents.earlier import with_confirmations
from adjudication.releases.contents.gathering import Gathered
from adjudication.releases.contents.manifest import MANIFEST, SUMS, document_in, is_own_words
from adjudication.releases.contents.record_files import ANSWERS, CASES, RULINGS, TRAJECTORIES
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.contents.scratch import ScratchFiles
from adjudication.releases.freezing import check_version
from adjudication.releases.models import Release, Statement
from adjudication.releases.quoted_synonyms import restore_synonyms, synonyms_in
from adjudication.releases.signals import deletions_due, purged_text_stored
from adjudication.releases.stated_judges import JudgeRestorer, has_stored_grades
from adjudication.releases.statements import CREDITS, StatementForm
from adjudication.releases.verification import Verified, release_in, sha256_of_file, verified
from adjudication.review.blinding.visibility import record_curators_answers, record_handling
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
from adjudication.review.refresh_plan import new_question
from adjudication.review.refreshing import refresh_ahead, refresh_stale
from adjudication.trajectories.models import Run, Trajectory, Verdict
from cases.formats.pictures import read_picture, stored_type
from cases.models import Case, CaseImport, Revision
from cases.pictures import claim_pictures, store_if_lost
from cases.removed_images import RemovedImages
from cases.revisions import (
    discard_staged,
    mark_changed,
    published_cases,
    published_revisions,
    settle_benchmark,
)
from cases.terms.quotes import Swap
from cases.uploads import unpacked
from projects import audit
from projects.bulk_rows import insert_copies
from projects.cores import disconnect_to_fork
from projects.identifier_pattern import Identifier
from projects.membership import add_member, check_slug, create_project
from projects.models import Member, Project, Role
from projects.progress import Progress, counted, silent, to_the_end
from projects.protocols import set_protocol
from projects.purged_text import PurgedTexts, as_it_comes, purged_texts
from projects.storage import store_blob_from
from projects.transactions import writing
from scoring.digests import digest
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.plans import Plan
from scoring.wording import count_of

_KEYS = ("question", "supersedes")
# All of an answer but what tells its copies apart.
_SAID = attrgetter(*set(AnswerData._fields) - {"id", "kind", "subject", "basis", "supersedes", "at"})
_WITHOUT_TERMS = (
    "Its rule judge used synonyms. Those that its grades quote are restored. The release does not hold the "
    "whole lists, so load them under Terminologies before you compare a new run with its runs."
)


@dataclass
class _Notes(Gathered):
    """What is kept of the cases from verification. Their lines are read again, a case at a time."""

    readers: set[str] = field(default_factory=set)
    everyone: set[str] = field(default_factory=set)
    stacks: set[str] = field(default_factory=set)
    # By the case's id.
    bases: dict[str, dict[str, str]] = field(default_factory=dict)
    gold: dict[str, dict[str, object]] = field(default_factory=dict)

    @classmethod
    def of(cls, case: CaseGold) -> Self:
        each = case.data
        has_llm = any(has_stored_grades(name) for one in each.trajectories for name in one.verdicts)
        return cls(
            {entry.person for entry in each.answers if entry.purpose != "pre_ruling"},
            {entry.person for entry in (*each.answers, *each.rulings)},
            {unit.stack.sha256 for unit in each.record.evidence if unit.stack},
            {each.case_id: case.bases} if has_llm else {},
            {each.case_id: ReleasedCase.gold_of(case.reference, case.data.record)},
        )


def import_release(
    slug: str, path: Path, *, by: Member | None = None, progress: Progress = silent
) -> dict[str, Any]:
    check_slug(slug)
    with unpacked(path) as source:
        folder = release_in(source)
        progress("Verifying", 0, 1)
        found = verified(folder, settings.WORKUP_SCRATCH, _Notes.of, may_fork=disconnect_to_fork())
        notes = _Notes()
        for of_case in found.notes:
            notes.update(of_case)
        progress("Verifying", 1, 1)
        project = Project.objects.filter(slug=slug).first()
        if project and _has_it(project, (folder / SUMS).read_bytes()):
            return _report(found, notes, is_new=False)
        _check_empty(project)
        media_types = {
            sha256: _media_type(folder, name)
            for name, sha256 in counted(list(found.images.items()), "Checking images", progress)
        }
        if project:
            _refuse_removed_images(project, folder, found, notes)
        files = {
            name: _stored(folder / name)
            for name in counted([*found.manifest["files"], MANIFEST, SUMS], "Storing files", progress)
        }
        _check_unchanged(path, found, {name: files[name] for name in found.manifest["files"]})
        try:
            with transaction.atomic():
                project = project or create_project(
                    slug=slug, name=str(found.manifest["title"])[:150], lead=None
                )
                with writing(project):
                    purged = purged_texts(project)
                    # Answers rest on hashes of the text, which only a purge of the stored rows carries along.
                    with as_it_comes(project):
                        _store(project, found, notes, files, media_types, by)
                    read_again = (CASES, TRAJECTORIES, ANSWERS, RULINGS)
                    _check_unchanged(
                        path, found, {name: sha256_of_file(folder / name) for name in read_again}
                    )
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
    refresh_ahead(project, (), to_the_end(progress))
    refresh_stale(project, progress)
    report = _report(found, notes, is_new=True)
    report["warnings"] += [*purged.warnings, *outcomes]
    return report


def _stored(path: Path) -> str:
    """By way of a copy, so that the bytes that are stored are those that were hashed."""
    with path.open("rb") as file, ScratchFiles(settings.WORKUP_SCRATCH) as scratch:
        shutil.copyfileobj(file, copy := scratch.unlisted())
        return store_blob_from(copy)


def _check_unchanged(path: Path, found: Verified, sums: Mapping[str, str]) -> None:
    if any(found.manifest["files"][name] != sha256 for name, sha256 in sums.items()):
        raise InputError(f"{path.name} changed during the import. Import again.")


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


def _refuse_removed_images(project: Project, folder: Path, found: Verified, notes: _Notes) -> None:
    """A release is kept as it came, so a clean copy cannot be put in it."""
    if not (removed := RemovedImages(project)):
        return
    pictures = (read_picture(folder / name, name) for name in found.images)
    if any(removed.successor_of_pixels(each.pixels, each.earlier_pixels) for each in pictures) or any(
        each in removed for each in notes.stacks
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
    notes: _Notes,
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
        ReleasedCase.objects.bulk_create(
            ReleasedCase(version=version, case_id=pk, revision_id=revision, gold=notes.gold[key])
            for key, (pk, revision) in _restore(project, found, notes, by).items()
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
            case_count=len(notes.gold),
            files=files,
            created_by=by,
        )
        audit.record(project, by, "release.imported", f"Imported release {version}")


def _restore(
    project: Project, found: Verified, notes: _Notes, by: Member | None
) -> dict[str, tuple[int, int]]:
    """Turns the record back into rows. Returns each case's primary key and its revision's, by its id."""
    release_data, origin = found.release_data, f"release {found.manifest['version']}"
    protocols = {
        version: set_protocol(project, each, by=by, reason=f"Version {version} in {origin}.").version
        for version, each in sorted(release_data.protocols.items())
    }
    batch = CaseImport.objects.create(project=project, published_at=timezone.now())
    if notes.gold:
        settle_benchmark(project, release_data.benchmark.name)
    runs = _runs(project, release_data, by)

    @cache
    def team() -> Member:
        """A release does not say who decided or planned."""
        return add_member(project, name=f"The team of {origin}", roles=[])

    people = _people(project, notes, found.manifest["qualifications"], origin)
    sheet = ReadsImport.objects.create(project=project, rows_digest=digest(origin), imported_by=by)
    judges = JudgeRestorer(project, found.manifest.get("judges", []))
    rows: dict[str, tuple[int, int]] = {}
    quoted: set[tuple[bool, Swap]] = set()
    for case_data in found.record.cases(release_data):
        if "terms" in found.manifest:
            quoted |= synonyms_in(case_data)
        case, revisions = _case(project, case_data, batch)
        rows[case_data.case_id] = case.pk, case.revision.pk
        _trajectories(case_data, case, runs, revisions)
        judges.restore(case_data, notes.bases.get(case_data.case_id, {}), case)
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
    restore_synonyms(project, quoted, by)
    for run in (run for run in release_data.runs if run.plan != Plan()):
        plan = run.plan
        if plan.seed is not None:
            Draw.objects.get_or_create(project=project, defaults={"seed": plan.seed})
        # An earlier plan may have reached further than the one in force.
        for opened in dict.fromkeys((plan.reach, plan.opened)):
            chosen = plan.model_dump(include={"kind", "size", "half_width", "depth"})
            row = project.reading_plans.create(run_number=run.number, chosen_by=team(), **chosen)
            row.openings.create(count=opened)

    case_ids = [pk for pk, _ in rows.values()]
    mark_changed(project, case_ids)
    if by:
        record_handling(by, {(pk, phase) for pk in case_ids for phase in Phase})
        record_curators_answers(by, published_revisions(by.project))
    return rows


def _case(project: Project, case_data: CaseData, batch: CaseImport) -> tuple[Case, dict[int, Revision]]:
    [case] = Case.objects.bulk_create([Case(project=project, key=case_data.case_id)])
    records = {each.revision: each.seen for each in case_data.trajectories}
    revisions = {
        number: Revision(
            case=case, number=number, kind=record.kind, data=record.model_dump(mode="json"), imported_in=batch
        )
        for number, record in (records | {case_data.revision: case_data.record}).items()
    }
    Revision.objects.bulk_create(revisions.values())
    case.current = revisions[case_data.revision]
    Case.objects.filter(pk=case.pk).update(current=case.current)
    return case, revisions


def _runs(project: Project, release_data: ReleaseData, by: Member | None) -> dict[int, Run]:
    return {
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


def _trajectories(
    case_data: CaseData, case: Case, runs: Mapping[int, Run], revisions: Mapping[int, Revision]
) -> None:
    trajectories = case_data.trajectories
    rows = Trajectory.objects.bulk_create(
        Trajectory(
            run=runs[each.run],
            case=case,
            revision=revisions[each.revision],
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


def _people(
    project: Project, notes: _Notes, qualifications: Mapping[str, Any], origin: str
) -> dict[str, Member]:
    people = {}
    for person in sorted(notes.everyone, key=lambda person: (len(person), person)):
        role = Role.READER if person in notes.readers else Role.ADJUDICATOR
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
        each.question: new_question(case.pk, each.question, kinds_in(case_data)[each.kind].phase)
        for each in (*case_data.answers, *case_data.rulings)
    }
    Question.objects.bulk_create(questions.values())

    def instance(model: type[Answer] | type[Ruling], entry: AnswerData) -> Answer | Ruling:
        document = entry.document() | {"proposal_hidden": entry.proposal_hidden}
        own = ("purpose", "independent", "confirms", "proposal_hidden") if model is Answer else ()
        return model(
            member=people[entry.person],
            # This server did not see them given, and a release is not signed.
            source=Provenance.SIMULATED if entry.source == Provenance.SIMULATED else Provenance.IMPORTED,
            protocol_version=protocols[entry.protocol],
            imported_in=sheet,
            placement=document.get("placement"),
            **{name: document[name] for name in ("value", "flags", "marks", "reason", *own)},
        )

    def store(model: type[Answer] | type[Ruling], entries: tuple[AnswerData, ...]) -> None:
        """In their order, which decides what is latest. A correction needs the id of what it supersedes."""
        superseded = {entry.supersedes for entry in entries}
        ids: dict[int, int] = {}
        alike: dict[str, Answer | Ruling] = {}
        waiting: list[tuple[Answer | Ruling, tuple[int, int | None]]] = []
        for entry in sorted(entries, key=lambda entry: entry.id):
            keys = questions[entry.question].pk, None if entry.supersedes is None else ids[entry.supersedes]
            if entry.id in superseded:
                insert_copies(model, _KEYS, waiting)
                row: Any = instance(model, entry)
                row.question_id, row.supersedes_id = keys
                model.objects.bulk_create([row])
                ids[entry.id], waiting = row.pk, []
                continue
            # Most say the same as another. By its text, since 1, 1.0 and True are equal.
            if (said := repr(_SAID(entry))) not in alike:
                alike[said] = instance(model, entry)
            waiting.append((alike[said], keys))
        insert_copies(model, _KEYS, waiting)

    store(Answer, case_data.answers)
    store(Ruling, case_data.rulings)


def _report(found: Verified, notes: _Notes, *, is_new: bool) -> dict[str, Any]:
    version = found.manifest["version"]
    counts = {
        name: found.record.line_counts[f"{name}.jsonl"] * is_new
        for name in ("cases", "runs", "answers", "rulings")
    }
    has_stacks = is_new and bool(notes.stacks)
    warning = "Of each full series, only the key images are imported. Readers cannot open the stacks."
    listed = ", ".join(count_of(count, name[:-1]) for name, count in counts.items())
    summary = (
        f"Imported release {version}: {listed}." if is_new else f"The project has release {version} already."
    )
    warnings = [warning] * has_stacks + [_WITHOUT_TERMS] * (is_new and "terms" in found.manifest)
    return {"version": version, **counts, "warnings": warnings, "summary": summary}
