"""What curators state about the face in a head volume, which a public release with DICOM needs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from adjudication.releases.models import FaceStatement
from adjudication.releases.placements import LONGEST_REASON, releasable_cases
from adjudication.review.blinding.visibility import references_shown
from adjudication.review.eligibility import avoids_references
from cases.evidence import Evidence
from cases.imaging.head_volumes import kept_tags, may_show_a_face
from cases.models import Case, Stack
from cases.stacks import frame_header
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import require_seen, version_of
from scoring.errors import InputError
from scoring.wording import count_of, some_of

Says = FaceStatement.Says


@dataclass(frozen=True)
class HeadVolume:
    case_pk: int
    case_id: str
    unit: Evidence
    stack: str
    # The latest, even if that is a withdrawal.
    record: FaceStatement | None

    @property
    def statement(self) -> str | None:
        return self.record.says if self.record and self.record.says != Says.WITHDRAWN else None


def head_volumes(project: Project, keys: Collection[str] | None = None) -> list[HeadVolume]:
    """Of the cases that releases export, or of those of them that have these ids."""
    # A project that came from a release names stacks that it does not have.
    if not (stored := set(project.stacks.values_list("sha256", flat=True))):
        return []
    cases = releasable_cases(project).filter(is_held_out=False).select_related("current")
    latest = _latest_statements(project)
    return [
        HeadVolume(case.pk, case.key, unit, stack, latest.get(stack))
        for case in cases.iterator(200)
        if keys is None or case.key in keys
        for unit in case.revision.record.evidence
        if unit.stack and (stack := unit.stack.sha256) in stored
        if _may_show_a_face(project.pk, stack, unit.region)
    ]


@lru_cache(maxsize=50_000)
def _may_show_a_face(project_id: int, sha256: str, region: str) -> bool:
    """A stack never changes, and each view of the Releases page asks about them all."""
    stack = Stack.objects.get(project=project_id, sha256=sha256)
    return may_show_a_face(stack.manifest, region, lambda: kept_tags(frame_header(stack, 0)))


def _latest_statements(project: Project) -> dict[str, FaceStatement]:
    """By stack. One holds for the blacked-out copies of its stack too, but not for that stack's original."""
    copies = defaultdict(set)
    for original, replacement in project.blackouts.values_list("original", "replacement"):
        copies[original].add(replacement)
    latest: dict[str, FaceStatement] = {}
    for statement in project.face_statements.select_related("member").order_by("pk"):
        waiting = [statement.stack]
        while waiting:
            if latest.get(stack := waiting.pop()) is not statement:
                latest[stack] = statement
                waiting += copies[stack]
    return latest


def faces_version(volumes: Sequence[HeadVolume]) -> str:
    return version_of([(each.stack, each.record and each.record.pk) for each in volumes])


def faces_report(volumes: Sequence[HeadVolume]) -> dict[str, Any]:
    rows = [
        {
            "case_id": each.case_id,
            "evidence": each.unit.key,
            "stack": each.stack,
            "statement": each.statement,
            "reason": each.record.reason if each.record else "",
        }
        for each in volumes
    ]
    return {"volumes": rows, "lacking": sum(not each.statement for each in volumes)}


def state_faces(
    project: Project,
    statement: str,
    *,
    cases: Collection[str] = (),
    stacks: Collection[str] = (),
    all_lacking: bool = False,
    reason: str = "",
    by: Member | None = None,
    seen: str | None = None,
) -> dict[str, Any]:
    """No case changes, so no answer is reopened."""
    reason = " ".join(reason.replace("\0", "").split())
    if statement not in Says.values:
        raise InputError(f"Choose what to state: {', '.join(Says.values)}.")
    if bool(cases or stacks) == all_lacking:
        raise InputError("Choose either some volumes or cases, or all the volumes that lack a statement.")
    if len(reason) > LONGEST_REASON:
        raise InputError(f"Give the reason in up to {LONGEST_REASON} characters.")
    # Before taking the lock, since it may read a file for each stack.
    volumes = head_volumes(project)
    _refuse_unknown("case", cases, {each.case_id for each in volumes})
    _refuse_unknown("stack", stacks, {each.stack for each in volumes})
    wanted, cases, stacks = None if statement == Says.WITHDRAWN else statement, set(cases), set(stacks)
    with writing(project):
        latest = _latest_statements(project)
        volumes = [replace(each, record=latest.get(each.stack)) for each in volumes]
        changing = [
            each
            for each in volumes
            if each.case_id in cases or each.stack in stacks or (all_lacking and not each.statement)
            if each.statement != wanted
        ]
        hashes = dict.fromkeys(each.stack for each in changing)
        summary = f"Stated “{Says(statement).label}” of {count_of(len(hashes), 'head volume')}"
        if changing:
            stale = "The head volumes or their statements have changed meanwhile. Check them, and try again."
            require_seen(seen, faces_version(volumes), stale)
            if not reason and any(each.statement for each in changing):
                raise InputError("That changes or withdraws an earlier statement. Give a reason.")
            FaceStatement.objects.bulk_create(
                FaceStatement(project=project, stack=each, says=statement, reason=reason, member=by)
                for each in hashes
            )
            keys = list(dict.fromkeys(each.case_id for each in changing))
            audit.record(project, by, "faces.stated", f"{summary}, in case {some_of(keys, 50)}")
    return {"stated": len(hashes), "summary": f"{summary}." if changing else "There was nothing to change."}


def _refuse_unknown(what: str, named: Collection[str], known: set[str]) -> None:
    if unknown := [each for each in named if each not in known]:
        raise InputError(
            f"No head volume that a release would export goes with {what} {some_of(unknown)}. "
            "Look at the list again."
        )


def stated_faces(project: Project, keys: Collection[str], *, public: bool) -> list[dict[str, Any]]:
    """For the manifest of a release with DICOM. Reasons stay here, since they may name people."""
    volumes = [each for each in head_volumes(project, keys) if each.unit.shown_stack]
    if public and (lacking := [each for each in volumes if not each.statement]):
        cases = some_of(list(dict.fromkeys(each.case_id for each in lacking)))
        raise InputError(
            "A public release with DICOM is blocked: a face might be rendered from "
            f"{count_of(len(lacking), 'volume')}, in case {cases}. A curator must state that each "
            "is defaced, does not include the face, or is covered by consent: under Checks, Faces, or with "
            "state_faces. Or leave those cases out, or freeze without DICOM."
        )
    return [{"case_id": each.case_id, "unit": each.unit.id, "statement": each.statement} for each in volumes]


def volumes_shown_to(me: Member, volumes: list[HeadVolume]) -> list[HeadVolume]:
    """Which series a case has is a hint to someone who may yet read it or work it up."""
    if not avoids_references(me):
        return volumes
    shown = references_shown(me, [Case(pk=each.case_pk) for each in volumes])
    return [each for each in volumes if each.case_pk in shown]
