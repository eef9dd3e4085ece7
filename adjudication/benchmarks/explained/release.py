"""The release of explained differentials."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from adjudication.benchmarks.explained import questions as kinds
from adjudication.benchmarks.explained.formats.open_xddx import WORKBOOK, write_workbook
from adjudication.benchmarks.explained.metrics import unjudged_of
from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.benchmarks.former_fields import FORMER_FIELDS
from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import CaseGold, derive
from adjudication.releases.contents import public_fields
from adjudication.releases.contents.public_fields import each_with, listed
from adjudication.releases.contents.schemas import Definition
from adjudication.releases.contents.spec import EarlierFormat, Prose, PublicFields, ReleaseSpec
from adjudication.releases.contents.tables import EVIDENCE, Column, Row, Table, cases_table
from adjudication.releases.contents.withholding import WITHHELD
from scoring.digests import digest
from scoring.text import normalise


def _case(case: ExplainedCase) -> Row:
    diagnoses = [each.diagnosis for each in case.by_diagnosis.values()]
    return {"note": case.history, "specialty": case.specialty, "diagnoses": diagnoses}


def _findings(case: CaseGold) -> Iterator[Row]:
    reference = cast(ExplainedCase, case.reference)
    for name, explanation in reference.by_diagnosis.items():
        for finding in explanation.findings:
            yield {
                "diagnosis": explanation.diagnosis,
                "finding": reference.wording(finding),
                "start": finding.start,
                "evidence": reference.keys.get(finding.evidence),
                "provenance": case.reference_sources[kinds.SUPPORT.name, name],
            }


def _unjudged(case: CaseGold) -> Iterator[Row]:
    for trajectory in case.data.trajectories:
        for diagnosis, finding in unjudged_of(case, trajectory, "best"):
            yield {"run_number": trajectory.run, "diagnosis": diagnosis, "finding": finding}


def _counts(case: CaseGold) -> dict[str, int]:
    gold, proposed = (cast(ExplainedCase, each).by_diagnosis for each in (case.reference, case.data.record))
    changed = sum(gold[name].findings != each.findings for name, each in proposed.items())
    return case.reference.own_counts() | {"support_corrected": changed}


def _reworded(record: ExplainedTrajectory, prose: Prose) -> ExplainedTrajectory:
    rounds = (
        each.model_copy(update={"notes": tuple(filter(None, map(prose, each.notes)))})
        for each in record.rounds
    )
    return record.model_copy(update={"rounds": tuple(rounds)})


def _unquoted(stored: CaseData, withheld: CaseData) -> CaseData:
    """Highlights are the note's own words, so one that is out of force may hold what has been redacted."""
    if withheld.revision == 1:
        return withheld
    gold = derive(withheld)
    in_force = {label.key for label in gold.labels.values()}
    texts = (withheld.record.history, *withheld.record.own_texts(), *gold.reference.own_texts())
    present = "\0".join(map(normalise, (*texts, *gold.reference.keys.values(), *kinds.UNMATCHED_FINDINGS)))

    def is_gone(text: str) -> bool:
        return text != WITHHELD and normalise(text) not in present

    def changes_to(entry: AnswerData) -> dict[str, Any]:
        if entry.kind == kinds.SUPPORT.name and entry.value:
            stand_in = {"text": WITHHELD, "start": None}
            return {"value": [stand_in if is_gone(each.get("text", "")) else each for each in entry.value]}
        if entry.kind == kinds.FINDING_MATCH.name and entry.value and is_gone(entry.value):
            return {"value": WITHHELD}
        if entry.kind == kinds.FINDING_MISSING.name and any(map(is_gone, entry.subject.split(" | ")[:-1])):
            return {"subject": digest(entry.subject)}
        return {}

    def unquoted(entries: tuple[AnswerData, ...]) -> list[AnswerData]:
        return [each if each.question in in_force else each._replace(**changes_to(each)) for each in entries]

    answers, rulings = unquoted(withheld.answers), unquoted(withheld.rulings)
    pairs = zip((*answers, *rulings), (*withheld.answers, *withheld.rulings), strict=True)
    altered = {new.question for new, old in pairs if new.value != old.value}

    def set_aside(entry: AnswerData) -> AnswerData:
        """In a project that imports the release, the old note may come back. A stand-in must not be gold."""
        is_altered = entry.question in altered
        return entry._replace(basis=digest(WITHHELD, entry.basis)) if is_altered else entry

    return replace(withheld, answers=tuple(map(set_aside, answers)), rulings=tuple(map(set_aside, rulings)))


_FINDINGS = (
    Column("diagnosis", "A diagnosis of the reference."),
    Column("finding", "Words that support it, or the key of evidence that does."),
    Column("start", "Where the note has those words, in code points from 0. Null if it does not.", "number"),
    Column("evidence", "The unit's key, for a finding that is evidence."),
    Column("provenance", "Where this diagnosis's findings come from."),
)
_UNJUDGED = (
    Column("run_number", "The run's number in runs.jsonl.", "number"),
    Column("diagnosis", "A diagnosis that the model gave."),
    Column("finding", "A finding for it that nobody has judged. Null if the diagnosis itself is unjudged."),
)
_PUBLIC = PublicFields(
    case=public_fields.CASE
    | listed(
        " ".join(("specialty", *FORMER_FIELDS)),
        explanations=each_with(listed("diagnosis", findings=each_with(listed("text start evidence")))),
    ),
    trajectory=public_fields.TRAJECTORY
    | {"rounds": each_with(listed("title", claims=each_with(listed("diagnosis findings"))))},
)
_DEFINITIONS = {
    "cases.record": Definition(
        "ExplainedCase",
        "``history`` is the note, and ``section`` the specialty. There is no single final diagnosis.",
    ),
    "cases.record.explanations": Definition("Explanation"),
    "cases.record.explanations.findings": Definition(
        "Finding", "Words, with where the note has them if it does, or else a unit of evidence."
    ),
    "trajectories.record": Definition("ExplainedTrajectory"),
    "trajectories.record.rounds": Definition("Round"),
    "trajectories.record.rounds.claims": Definition("Claim"),
}
RELEASE = ReleaseSpec(
    public=_PUBLIC,
    definitions=_DEFINITIONS,
    earlier_format=EarlierFormat(version=2, sheet_setting="explained"),
    workbook=(WORKBOOK, write_workbook),
    tables={
        "cases": cases_table(
            Column("note", "What a model is given."),
            Column("diagnoses", "The reference differential.", "texts"),
            Column("specialty", "The specialty."),
            values=_case,
        ),
        "findings": Table(_FINDINGS, _findings),
        "unjudged": Table(_UNJUDGED, _unjudged),
        "evidence": EVIDENCE,
    },
    earlier_fields=lambda seen, current: {},
    hub_tasks=("text-generation",),
    counts=_counts,
    reworded=_reworded,
    unquoted=_unquoted,
)
