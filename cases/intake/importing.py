"""Importing images into an open case, as a revision, or into a draft."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cases import drafts
from cases.arriving import Arriving, store_drafts
from cases.imaging.slices import Skipped
from cases.imaging.sources import Source, expanded, sources_in
from cases.imaging.visits import Visit
from cases.intake.placing import Placed, imported_series, placed, require_one_patient
from cases.intake.units import Arrival, stored_images
from cases.merging import _last_unit_number
from cases.models import Case, Draft
from cases.records import BaseCase, last_number
from cases.revisions import benchmark_of, published_cases, published_revisions, require_no_purge_since, revise
from cases.source_copies import in_step_with_edits
from cases.text_search.places import images_of
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.transactions import writing
from scoring.errors import InputError
from scoring.wording import count_of

Target = Case | Draft
_REASONS_IN_A_REFUSAL = 5


@dataclass
class NewDraft:
    """It is made with its images, so a failure leaves no empty draft."""

    project: Project
    # As `Arriving.identity`.
    identity: str
    # Known once it is made.
    key: str = ""

    def __str__(self) -> str:
        return self.key

    @property
    def record(self) -> BaseCase:
        return benchmark_of(self.project).case_record.blank()


def find_target(project: Project, key: str) -> Target:
    """The open case with this id, or else the draft of a new one."""
    found = published_cases(project).filter(key=key).first() or project.drafts.filter(key=key).first()
    if found is None:
        raise InputError(
            f"Project {project.slug} has no case “{key}”. Import it, or start it in the editor, first."
        )
    return found


def import_images(
    project: Project, key: str, path: Path, progress: Progress = silent, *, same_patient: bool = False
) -> dict[str, Any]:
    """From the server's own disk. The report names the files, and is not stored."""
    target = find_target(project, key)
    try:
        with expanded(sources_in(path)) as sources:
            return add_images(
                target,
                sources,
                lambda number: sources[number - 1].name,
                None,
                progress,
                same_patient=same_patient,
            )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def add_images(
    target: Target | NewDraft,
    sources: list[Source],
    name_of: Callable[[int], str],
    by: Member | None,
    progress: Progress,
    *,
    same_patient: bool = False,
    current_files: Container[int] = (),
) -> dict[str, Any]:
    """``same_patient`` is the curator's word that the files and the case are of one person.

    In a case that has no study yet, that of ``current_files`` is current, and not the earliest.
    """

    def check(visits: list[tuple[Visit, int]]) -> None:
        record = target.revision.record if isinstance(target, Case) else target.record
        if not same_patient:
            require_one_patient(visits, imported_series(target.project, record).values())

    kept: set[str] = set()
    purges = audit.purge_count(target.project)
    with stored_images(target.project, sources, progress, kept, check) as (stored, skipped):
        if not stored:
            raise _nothing_usable(skipped, name_of)
        stored = [replace(each, is_current=each.files[0] in current_files) for each in stored]
        with writing(target.project):
            require_no_purge_since(purges, target.project)
            if isinstance(target, NewDraft):
                _, arrivals, warnings = _start_draft(target, stored, by, same_patient)
            elif isinstance(target, Draft):
                _, arrivals, warnings = _add_to_draft(target, stored, by, same_patient)
            else:
                _, arrivals, warnings = _revise(target, stored, by, same_patient)
            if added := sum(arrival.is_new for arrival in arrivals):
                summary = f"Added {count_of(added, 'unit')} of images to case {target}"
                summary += ", stating that they are of one patient" * same_patient
                audit.record(target.project, by, "images.imported", summary)
        kept.update(*(images_of(arrival.unit) for arrival in arrivals))

    warnings += [
        f"{unit.key} is hidden until a curator has checked it in the editor, because {unit.unconfirmed}."
        for unit in (arrival.unit for arrival in arrivals)
        if unit.unconfirmed
    ]
    warnings += [
        f"{arrival.unit.key} was blacked out in this project earlier, so it has the clean copy."
        for arrival in arrivals
        if arrival.is_copy
    ]
    if added and isinstance(target, Case):
        warnings.append(f"The evidence of case {target} has changed, so any reads of it are asked again.")
    return {
        "evidence": [_as_json(arrival) for arrival in arrivals],
        "skipped": [
            {"file": name_of(each.file), "number": each.file, "reason": _reason(each, name_of)}
            for each in skipped
        ],
        "warnings": warnings,
        "summary": (
            f"{count_of(added, 'series or picture', 'series or pictures')} added, "
            f"{len(arrivals) - added} already there, "
            f"{count_of(len(skipped), 'file')} skipped."
        ),
    }


def _start_draft(new: NewDraft, arrivals: list[Arrival], by: Member | None, same_patient: bool) -> Placed:
    blank = new.record
    result = placed(new.project, blank, arrivals, last_number([blank]) + 1, same_patient=same_patient)
    case = Arriving(result.record, identity=new.identity, content=new.identity)
    stored = store_drafts(new.project, [case], by=by)
    [new.key] = stored.keys
    if stored.stored:
        return result
    return Placed(result.record, [replace(each, is_new=False) for each in result.arrivals], [])


def _add_to_draft(draft: Draft, arrivals: list[Arrival], by: Member | None, same_patient: bool) -> Placed:
    drafts.refresh(draft)
    result = placed(
        draft.project, draft.record, arrivals, drafts.next_number(draft), same_patient=same_patient
    )
    drafts.save(draft, draft.key, result.record, by=by or draft.updated_by, seen=draft.version)
    return result


def _revise(case: Case, arrivals: list[Arrival], by: Member | None, same_patient: bool) -> Placed:
    case.refresh_from_db()
    earlier = (revision.record for revision in published_revisions(case.project).filter(case=case))
    before = case.revision.record
    result = placed(case.project, before, arrivals, _last_unit_number(earlier) + 1, same_patient=same_patient)
    if result.record != before:
        record = in_step_with_edits(before, result.record)
        revise(case, record, based_on=case.revision.number, by=by, reason="Imported images")
    return result


def _as_json(arrival: Arrival) -> dict[str, object]:
    unit = arrival.unit
    return {
        **unit.model_dump(
            include={"key", "modality", "acquisition", "view", "region", "contrast", "time_past"}
        ),
        "frames": unit.stack.frames if unit.stack else 1,
        "files": list(arrival.files),
        "new": arrival.is_new,
        "must_confirm": bool(unit.unconfirmed),
    }


def _reason(skipped: Skipped, name_of: Callable[[int], str]) -> str:
    return re.sub(r"(?<=duplicate of )file (\d+)", lambda found: name_of(int(found[1])), skipped.reason)


def _nothing_usable(skipped: list[Skipped], name_of: Callable[[int], str]) -> InputError:
    reasons = [
        f"{name_of(each.file)}: {each.reason.rstrip('.')}." for each in skipped[:_REASONS_IN_A_REFUSAL]
    ]
    if more := len(skipped) - len(reasons):
        reasons.append(f"And {more} more.")
    return InputError(" ".join(["No image could be read.", *reasons, "Give DICOM, NIfTI or picture files."]))
