"""Sorting an import's cases into those that open, those that become drafts, and those that came before."""

from collections import Counter
from dataclasses import replace

from cases.arriving import Sources, kept_warnings
from cases.checks.common import own_findings
from cases.corrections import Base, clash_warnings, with_corrections
from cases.evidence_identity import keep_stacks
from cases.formats.drafting import Drafting
from cases.identifiers.unread_fields import Sieve
from cases.import_plans import CaseChange, ImportPlan
from cases.records import BaseCase
from cases.terms.thesaurus import thesaurus_of
from projects.models import Project
from projects.progress import Progress, counted, silent
from projects.protocols import current_protocol
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings


def without_corrected(slug: str, plan: ImportPlan, drafting: Drafting) -> ImportPlan:
    """Merge each case with its curators' work. One that is still a draft, and corrected, is left out."""
    sources = Sources(slug)
    changes, kept, warnings = [], [], []
    for change in plan.changes:
        if not change.content and (drafting != "none" or sources):
            given = plan.as_new(change.key)
            said = {"values": sources.marker.marks_of(given), "scans": [each.mark for each in change.listed]}
            change = replace(change, content=sources.content_of(given), said=said)
        known, lost = sources.of(change.source_identity), list[str]()
        if known and not known.is_untouched and not (change.base and change.base.is_export):
            if known.content == sources.hashed(change.content):
                continue
            if not change.base or known.key != change.key or known.draft:
                kept.append(known.key)
                continue
            change, lost = _as_change_to_draft(change, sources)
        if not (change.base and change.replaces):
            changes.append(change)
            continue
        now = Sieve().arriving(change.replaces.record)
        record, clashes = with_corrections(change.base, change.record, now)
        warnings += clash_warnings(change.key, list(dict.fromkeys(clashes + lost)))
        if record != now or change.scans:
            changes.append(replace(change, record=record, reason=change.base.reason))
    unchanged = plan.unchanged + len(plan.changes) - len(changes) - len(kept)
    warnings = plan.warnings + warnings + kept_warnings(kept)
    return replace(plan, changes=changes, unchanged=unchanged, not_applied=len(kept), warnings=warnings)


def _as_change_to_draft(change: CaseChange, sources: Sources) -> tuple[CaseChange, list[str]]:
    """No revision holds what a draft's source said. Also names the parts that both have changed."""
    before, records = sources.said(change.key), [each.record for each in reversed(change.earlier)]
    said, lost = sources.marker.recalled(set(before.get("values", ())), records, change.record)
    said = keep_stacks(said, records[-1])
    # Scans that came with the draft, and that the case has never had, were removed by a curator.
    listed = [each for each in change.listed if each.mark not in before.get("scans", ())]
    return replace(change.with_listed(listed), base=Base(said, said)), lost


def with_drafts(slug: str, plan: ImportPlan, drafting: Drafting, progress: Progress = silent) -> ImportPlan:
    """For a plan that has been through `without_corrected`."""
    if drafting == "none":
        return plan
    sources, doubts = Sources(slug), _Doubts(slug)
    changes, drafts, unchanged = [], [], plan.unchanged
    reasons: Counter[str] = Counter()
    for change in counted(plan.changes, "Checking which cases can open", progress):
        if change.replaces:
            _require_whole(change, change.replaces.record)
            changes.append(change)
            continue
        found = [] if drafting == "all" else doubts.about(change, drafting)
        known = sources.of(change.source_identity)
        if not found and drafting != "all":
            changes.append(change)
        elif known and known.content == sources.hashed(change.content):
            unchanged += 1
        else:
            drafts.append(change)
            reasons.update(found)
    return replace(
        plan, changes=changes, drafts=drafts, unchanged=unchanged, reasons=dict(reasons.most_common())
    )


def _require_whole(change: CaseChange, before: BaseCase) -> None:
    record = change.record
    for name, what in record.required.items():
        # A case has always been able to open without a history.
        if name != "history" and getattr(before, name) and not getattr(record, name):
            raise InputError(
                f"Case {change.key} is open, and so needs {what}. Add one, or leave the case out."
            )


class _Doubts:
    def __init__(self, slug: str) -> None:
        project = Project.objects.filter(slug=slug).first()
        self._settings = current_protocol(project).settings if project else ProtocolSettings()
        self._synonyms = [thesaurus_of(project).diseases] if project else []

    def about(self, change: CaseChange, drafting: Drafting) -> list[str]:
        """Why it is a draft. The words are Workup's own, so a blind reader may see them."""
        record = change.record
        lacking = [name for name in record.required if not getattr(record, name)]
        findings = own_findings(record, self._settings, *self._synonyms)
        found = [each.title for each in findings if each.blocks]
        if drafting == "incomplete":
            found += record.gaps() + ["Series to check"] * bool(change.scans)
        else:
            lacking = [name for name in lacking if name != "history"]
        return list(dict.fromkeys([*(f"No {name.replace('_', ' ')}" for name in lacking), *found]))
