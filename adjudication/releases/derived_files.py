"""The files of a release that follow from its record, and that a verifier can make again."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from adjudication.releases.contents.flat_tables import flat_tables
from adjudication.releases.contents.summary import summary
from adjudication.releases.record_files import Ledger
from adjudication.releases.scores import score_runs
from adjudication.review.derivation.labels import CaseGold
from adjudication.review.derivation.reports import agreement_by_kind, label_rows
from adjudication.review.derivation.standing import Status, standing
from cases.formats.ddx_trace_export import case_folder, image_path, write_case
from cases.records import StackRef


def derived_documents(ledger: Ledger, cases: Sequence[CaseGold]) -> dict[str, Any]:
    automatic = sorted(
        {judge for case in cases for attempt in case.dossier.attempts for judge in attempt.verdicts}
    )
    labels = label_rows(cases)
    scores = {judge: score_runs(cases, ledger.runs, judge) for judge in ("best", "physicians", *automatic)}
    return {
        "cases.json": [write_case(case.dossier.case_id, case.reference) | ledger.marked for case in cases],
        "labels.jsonl": labels,
        "references.jsonl": [_reference_row(case) for case in cases],
        "agreement.json": {"questions": agreement_by_kind(cases)},
        "scores.json": scores,
        "summary.json": summary(cases),
        **flat_tables(cases, labels, scores["best"], ledger.canary),
    }


def image_files(cases: Sequence[CaseGold]) -> dict[str, str]:
    return {
        image_path(case.dossier.case_id, picture): picture.sha256
        for case in cases
        for picture in case.reference.all_pictures()
        if picture.sha256
    }


def series_folders(cases: Sequence[CaseGold]) -> dict[str, StackRef]:
    """Where each confirmed stack lies, in a release that has DICOM."""
    return {
        f"dicom/{case_folder(case.dossier.case_id)}/{unit.id}": unit.shown_stack
        for case in cases
        for unit in case.reference.evidence
        if unit.shown_stack
    }


def derived_facts(ledger: Ledger, cases: Sequence[CaseGold]) -> dict[str, Any]:
    """What the manifest says of the release's contents."""
    # A relaxation is declared if it was in force for any answer or ruling, or for the release itself.
    used = {entry.protocol for each in ledger.dossiers for entry in (*each.answers, *each.rulings)}
    used.add(max(ledger.protocols))
    sources = Counter(source for case in cases for source in case.reference_sources.values())
    return {
        "public": bool(ledger.canary),
        "cases": len(cases),
        "runs": [run.name for run in ledger.runs],
        "reference_provenance": dict(sorted(sources.items())),
        "relaxations": sorted({note for version in used for note in ledger.protocols[version].relaxations()}),
        "unsettled_cases": [
            case.dossier.case_id for case in cases if standing(case).status != Status.SETTLED
        ],
    }


def _reference_row(case: CaseGold) -> dict[str, Any]:
    """Where each value in ``cases.json`` comes from, including those that nobody was asked about."""
    keys = case.reference.keys
    sources = [
        {"question": kind, "subject": keys.get(subject), "provenance": source}
        for (kind, subject), source in case.reference_sources.items()
    ]
    return {"case_id": case.dossier.case_id, "sources": sources}
