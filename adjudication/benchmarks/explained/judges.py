"""The automatic judges of explained differentials: diagnoses first, and then the findings under them."""

from collections.abc import Iterable, Mapping
from typing import cast

from adjudication.benchmarks.explained import questions as kinds
from adjudication.benchmarks.explained.matches import NO_CHOICE, choice_in, choices_of, claims_of
from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.gold.case_data import QuestionKey, TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.answers import Answer
from adjudication.trajectories.records import Remark, VerdictRecord
from scoring.judging import explanations, reference
from scoring.text import normalise

Explained = TrajectoryData[ExplainedTrajectory]
# Diagnoses are matched by the workups' rule judge, so either version can move a match.
RULES_VERSION = f"{reference.VERSION}.{explanations.VERSION}"


def diagnoses_to_match(trajectory: Explained, case: CaseGold) -> list[Answer]:
    kind = kinds.DIAGNOSIS_MATCH
    return _open(
        case, (Answer(kind, normalise(each.diagnosis), (each.diagnosis,)) for each in claims_of(trajectory))
    )


def findings_to_match(trajectory: Explained, case: CaseGold, remarks: Iterable[Remark]) -> list[Answer]:
    """Under each diagnosis that physicians or these remarks match, since a score may draw on any of them."""
    kind, listed = kinds.DIAGNOSIS_MATCH, cast(ExplainedCase, case.reference).by_diagnosis
    matched = [
        (each.subject, choice_in(each, kind, case.reference)) for each in remarks if each.kind == kind.name
    ]
    answers = []
    for claim in claims_of(trajectory):
        subject = normalise(claim.diagnosis)
        found = {choice for name, choice in matched if name == subject}
        found |= {settled[0]} if (settled := case.grade(kind, subject)) else set()
        answers += [
            Answer(kinds.FINDING_MATCH, kinds.finding_subject(diagnosis, finding), (diagnosis, finding))
            for diagnosis in sorted(listed.keys() & found)
            for finding in filter(normalise, claim.findings)
        ]
    return _open(case, answers)


def _open(case: CaseGold, answers: Iterable[Answer]) -> list[Answer]:
    distinct = {answer.subject: answer for answer in answers}.values()
    return [
        each._replace(choices=tuple(choices_of(each.kind, case.reference, each.subject)))
        for each in distinct
        if each.kind.by_definition(case.reference, each.subject) is None
    ]


def answers_for_llm(
    trajectory: Explained, case: CaseGold, said: Mapping[QuestionKey, Remark]
) -> list[Answer]:
    """It grows as the model matches diagnoses."""
    diagnoses = diagnoses_to_match(trajectory, case)
    remarks = [said[key] for answer in diagnoses if (key := answer.key_in(case)) in said]
    return diagnoses + findings_to_match(trajectory, case, remarks)


def case_text(case: ExplainedCase) -> str:
    """All that a finding could rest on."""
    of_units = (
        text for unit in case.evidence for text in (unit.key, unit.text, unit.caption, *unit.findings)
    )
    return "\n".join(filter(None, (case.history, *of_units)))


def rule_verdict(trajectory: Explained, case: CaseGold) -> VerdictRecord:
    """The attempt has the language model's verdict already, if it is to have one."""
    gold = cast(ExplainedCase, case.reference)
    names, note = [each.diagnosis for each in gold.by_diagnosis.values()], case_text(gold)

    def remark(answer: Answer, match: explanations.Match) -> Remark:
        choice = kinds.NO_MATCH if match.choice is None else normalise(match.choice)
        place = answer.choices.index(choice) if match.is_judged else NO_CHOICE
        return Remark(
            kind=answer.kind.name, subject=answer.subject, score=place, sure=match.sure, reason=match.reason
        )

    remarks = [
        remark(answer, explanations.match_diagnosis(answer.parts[0], names))
        for answer in diagnoses_to_match(trajectory, case)
    ]
    others = [each for verdict in trajectory.verdicts.values() for each in verdict.remarks]
    for answer in findings_to_match(trajectory, case, [*remarks, *others]):
        listed = [each for each in answer.choices if each not in kinds.UNMATCHED_FINDINGS]
        remarks.append(remark(answer, explanations.match_finding(answer.parts[1], listed, note)))
    return VerdictRecord(version=RULES_VERSION, remarks=tuple(remarks))
