"""The changes that an upload would make to existing cases, as its uploader may see them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from adjudication.curation.impact import Impact
from adjudication.review.blinding.visibility import references_shown
from cases.diffs import Change, differences
from cases.importing import CaseChange, ImportPlan
from cases.models import Case
from cases.records import load_case
from cases.revisions import published_revisions
from projects.models import Member, Project


@dataclass(frozen=True)
class ChangedCase:
    case: Case
    impact: Impact
    # None for someone who may still be asked to read the case blind.
    changes: list[Change] | None


def changed_cases(me: Member, updates: Sequence[CaseChange], costs: dict[int, Impact]) -> list[ChangedCase]:
    pairs = [(change.replaces, change.record) for change in updates if change.replaces]
    shown = references_shown(me, [old.case for old, _ in pairs])
    return [
        ChangedCase(
            old.case, costs[old.case_id], differences(old.record, new) if old.case_id in shown else None
        )
        for old, new in pairs
    ]


def plan_as_json(plan: ImportPlan) -> dict[str, Any]:
    """Checking a zip's pictures takes a job, so its preview is drawn from the plan that the job made."""
    changes = [
        [change.key, change.record.model_dump_json(), change.replaces.pk if change.replaces else None]
        for change in plan.changes
    ]
    return {"changes": changes, "unchanged": plan.unchanged, "warnings": plan.warnings}


def plan_from_json(project: Project, stored: dict[str, Any]) -> ImportPlan:
    wanted = [revision for _, _, revision in stored["changes"] if revision]
    revisions = published_revisions(project).select_related("case").in_bulk(wanted)
    changes = [
        CaseChange(key, load_case(json.loads(record)), revisions.get(revision))
        for key, record, revision in stored["changes"]
    ]
    return ImportPlan(changes, stored["unchanged"], stored["warnings"])
