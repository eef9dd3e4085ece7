"""Importing a release into a project that has no cases. It is all or nothing."""

import hashlib
import re
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from django.db import DataError, IntegrityError, transaction

from adjudication.episodes.models import ReleasedCase
from adjudication.purge.owed import finish_purges
from adjudication.purge.running import UNFINISHED, purge_again
from adjudication.purge.text_files import document_in
from adjudication.releases.contents.record_files import MANIFEST, SUMS, is_own_words
from adjudication.releases.freezing import check_version
from adjudication.releases.models import Statement
from adjudication.releases.publishing.restoring import restore
from adjudication.releases.publishing.statements import CREDITS, StatementForm
from adjudication.releases.publishing.taking import playable
from adjudication.releases.verification import Verified, release_in, verified
from adjudication.review.caches.sync import refresh_stale
from cases.formats.pictures import read_picture, stored_type
from cases.removed_images import RemovedImages
from cases.revisions import discard_staged, published_cases
from cases.shared_pictures import claim_pictures, store_if_lost
from cases.sources import unpacked
from projects import audit
from projects.blobs import store_blob
from projects.identifier import Identifier
from projects.membership import check_slug, create_project
from projects.models import Member, Project
from projects.progress import Progress, counted, silent
from projects.purged_text import PurgedTexts, as_it_comes, purged_texts
from projects.transactions import writing
from scoring.errors import InputError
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
                    outcomes = [purge_again(project, each, by) for each in _purged_in(folder, files, purged)]
        # Verification shows that gold follows from the record, and not that a database can hold it.
        except (IntegrityError, DataError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{path.name} holds a record that Workup did not write. Get a fresh copy."
            ) from error
        names = {sha256: name for name, sha256 in found.images.items()}
        store_if_lost(names, lambda sha256: (folder / names[sha256]).read_bytes())
    unfinished = [UNFINISHED] if outcomes and not finish_purges() else []
    refresh_stale(project, progress)
    report = _report(found, is_new=True)
    report["warnings"] += [*purged.warnings, *outcomes, *unfinished]
    return report


def _purged_in(folder: Path, names: Iterable[str], purged: PurgedTexts) -> list[Identifier]:
    texts = (name for name in names if name.endswith((".json", ".jsonl", ".md")) and not is_own_words(name))
    if not purged:
        return []
    return purged.found_in([document_in((folder / name).read_bytes(), Path(name).suffix) for name in texts])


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
    stacks = (unit.stack for each in found.ledger.cases_data for unit in each.record.evidence if unit.stack)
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
        rows = restore(project, found, by)
        ReleasedCase.objects.bulk_create(
            playable(version, case, *rows[case.data.case_id]) for case in found.cases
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


def _report(found: Verified, *, is_new: bool) -> dict[str, Any]:
    cases_data, version = found.ledger.cases_data if is_new else [], found.manifest["version"]
    counts = {
        "cases": len(cases_data),
        "runs": len(found.ledger.runs) if is_new else 0,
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
