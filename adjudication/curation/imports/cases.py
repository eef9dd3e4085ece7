"""Importing cases, with what the changes to existing ones cost in answers and runs."""

import json
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adjudication.curation.changes import comparer
from adjudication.curation.impact import Impact, impacts
from adjudication.curation.imports.preview_pictures import small_pictures
from adjudication.review.blinding.visibility import (
    cases_read_blind,
    record_curators_answers,
    references_shown,
)
from cases.diffs import Change
from cases.formats.drafting import Drafting, reading_for
from cases.formats.encodings import decoding
from cases.imaging.sources import Source
from cases.import_plans import CaseChange, ImportPlan
from cases.import_sorting import with_drafts, without_corrected
from cases.import_storing import carry_out
from cases.importing import planned_import
from cases.models import Case
from cases.records import load_case
from cases.revisions import published_revisions
from cases.teaching.planning import planned_teaching, teaching_sources
from cases.teaching.sources import require_drafts
from projects.models import Member, Project
from projects.progress import Progress, in_batches, silent
from projects.versions import version_of
from scoring.errors import InputError
from scoring.wording import count_of, some_of


class UnconfirmedError(Exception):
    """The import would change cases in a way that its uploader has not seen. Nothing was stored."""

    def __init__(self, plan: ImportPlan, drafts: int) -> None:
        super().__init__("The changes need confirming.")
        # Its drafts are not yet set apart, since the preview lets the curator choose them.
        self.plan, self.drafts = plan, drafts


def import_with_impact(
    slug: str,
    path: Path | list[Source],
    *,
    images: Path | None = None,
    evidence: Path | None = None,
    columns: Mapping[str, str] | None = None,
    published: str = "",
    encoding: str = "",
    dry_run: bool = False,
    drafting: Drafting = "none",
    confirmed: str | None = None,
    asks: bool = False,
    by: Member | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """If ``confirmed`` is given, existing cases change only when it is the plan's ``fingerprint``.

    With ``asks``, nothing is stored either if some cases would become drafts. In place of a path, a teaching
    file may be given as it waits in quarantine.
    """
    is_blind = bool(by and by.is_reader)
    source = (teaching_sources(path) or path) if isinstance(path, Path) else path
    if isinstance(source, Path):
        planning = planned_import(
            slug,
            source,
            images=images,
            evidence=evidence,
            columns=columns,
            published=published,
            progress=progress,
        )
    else:
        if evidence:
            raise InputError(
                "An evidence sheet goes with a file of cases, and not with a folder or deck of them."
            )
        require_drafts(drafting)
        planning = planned_teaching(slug, source, published, progress)
    with decoding(encoding) as decodings, reading_for(drafting), planning as read:
        unsorted = without_corrected(slug, read, drafting)
        plan = with_drafts(slug, unsorted, drafting, progress)
        # Nothing has been confirmed yet, so the costs need not be counted.
        costs = {} if confirmed == "" else plan_impacts(slug, plan, by, progress)
        if (asks and plan.drafts) or (plan.updates and confirmed not in (None, fingerprint(plan, costs))):
            notes = decodings.notes(decodings.sample(texts_of(plan), is_blind=is_blind))
            raise UnconfirmedError(
                replace(unsorted, pictures=small_pictures(plan), warnings=[*notes, *plan.warnings]),
                len(plan.drafts or ()),
            )
        if not dry_run:
            plan = carry_out_as(by, slug, plan, progress)

    report, whole = decodings.added_to(plan.report(), texts_of(plan), is_blind=is_blind), total(costs)
    if costs and not whole.withheld:
        report["summary"] += f" {count_of(whole.answers, 'answer')} reopened."
    if whole.runs:
        runs = f"{'Runs' if whole.runs[1:] else 'Run'} {some_of(list(map(str, whole.runs)), 10)}"
        report["summary"] += f" {runs} saw the old history or evidence."
    if dry_run:
        report["summary"] = f"Dry run, so nothing was stored: {report['summary']}"
    changed = [{"case_id": change.key, **_as_json(costs[pk])} for pk, change in plan.updates.items()]
    return report | {"dry_run": dry_run, **_as_json(whole), "changed": changed}


def carry_out_as(by: Member | None, slug: str, plan: ImportPlan, progress: Progress) -> ImportPlan:
    """Whoever uploads a lesion's proposal is taken to have seen it."""
    plan = carry_out(slug, plan, by=by, progress=progress)
    if by:
        keys = [each.key for each in plan.changes if each.record != each.record.without_own_answers()]
        for some in in_batches(keys, 500, "", silent):
            record_curators_answers(by, published_revisions(by.project).filter(case__key__in=some))
    return plan


def texts_of(plan: ImportPlan) -> Iterator[str]:
    return (change.record.model_dump_json() for change in (*plan.changes, *(plan.drafts or ())))


def _as_json(cost: Impact) -> dict[str, Any]:
    return {"answers_reopened": None if cost.withheld else cost.answers, "runs_concerned": list(cost.runs)}


def fingerprint(plan: ImportPlan, costs: Mapping[int, Impact]) -> str:
    """Names the changes to existing cases, the revisions that they replace, and what they reopen."""
    changes = [[each.key, each.number, each.record.model_dump_json()] for each in plan.updates.values()]
    return version_of(changes, [costs[pk].version for pk in sorted(costs)])


def plan_impacts(
    slug: str, plan: ImportPlan, by: Member | None, progress: Progress = silent
) -> dict[int, Impact]:
    found: dict[int, Impact] = {}
    for some in in_batches(list(plan.updates.items()), 200, "Counting what reopens", progress):
        found |= impacts(Project.objects.get(slug=slug), {pk: change.record for pk, change in some})
    blind = cases_read_blind(by) if by and found else set()
    return {pk: cost.for_a_blind_reader() if pk in blind else cost for pk, cost in found.items()}


def total(costs: Mapping[int, Impact]) -> Impact:
    return Impact(
        sum(cost.answers for cost in costs.values()),
        sum(cost.questions for cost in costs.values()),
        tuple(sorted({run for cost in costs.values() for run in cost.runs})),
        any(cost.withheld for cost in costs.values()),
    )


@dataclass(frozen=True)
class ChangedCase:
    case: Case
    impact: Impact
    # None for someone who may still be asked to read the case blind.
    changes: list[Change] | None


def changed_cases(me: Member, updates: Sequence[CaseChange], costs: dict[int, Impact]) -> list[ChangedCase]:
    pairs = [(change.replaces, change.record) for change in updates if change.replaces]
    compare = comparer(me.project)
    shown = references_shown(me, [old.case for old, _ in pairs])
    return [
        ChangedCase(old.case, costs[old.case_id], compare(old.record, new) if old.case_id in shown else None)
        for old, new in pairs
    ]


def plan_as_json(plan: ImportPlan) -> dict[str, Any]:
    """Checking a zip's pictures takes a job, so its preview is drawn from the plan that the job made."""
    changes = [
        [change.key, change.record.model_dump_json(), change.replaces.pk if change.replaces else None]
        for change in plan.changes
    ]
    return {
        "changes": changes,
        "pictures": {
            each: b64encode(data).decode() for each, data in plan.pictures.items() if isinstance(data, bytes)
        },
        "unchanged": plan.unchanged,
        "not_applied": plan.not_applied,
        "warnings": plan.warnings,
        "contents": {change.key: change.content for change in plan.changes},
    }


def plan_from_json(project: Project, stored: dict[str, Any]) -> ImportPlan:
    wanted = [revision for _, _, revision in stored["changes"] if revision]
    revisions = published_revisions(project).select_related("case").in_bulk(wanted)
    contents = stored.get("contents", {})
    changes = [
        CaseChange(key, load_case(json.loads(record)), revisions.get(revision), content=contents.get(key, ""))
        for key, record, revision in stored["changes"]
    ]
    return ImportPlan(
        changes, stored["unchanged"], stored["warnings"], not_applied=stored.get("not_applied", 0)
    )
