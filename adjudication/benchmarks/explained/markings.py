"""How each diagnosis and finding of a trajectory was matched, as its page shows it."""

from collections.abc import Iterator, Mapping

from adjudication.benchmarks.explained import questions
from adjudication.benchmarks.explained.judges import NO_CHOICE, UNJUDGED, Matches, claims_of
from adjudication.benchmarks.explained.metrics import findings_of
from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.markings import Marking, MarkingLine, settled_line
from adjudication.judges.verdicts import choice_in, judge_words
from scoring.text import normalise


def markings(
    case: CaseGold[ExplainedCase], trajectory: TrajectoryData[ExplainedTrajectory]
) -> Iterator[Marking]:
    best = Matches(case, trajectory, "best")
    for claim in claims_of(trajectory):
        subject, matched = normalise(claim.diagnosis), best.diagnosis(claim).value or ""
        yield Marking(
            "Diagnosis", claim.diagnosis, _matches(case, trajectory, questions.DIAGNOSIS_MATCH, subject)
        )
        for finding in filter(normalise, claim.findings) if matched in best.reference.by_diagnosis else ():
            subject = questions.finding_subject(matched, finding)
            yield Marking(
                "", finding, _matches(case, trajectory, questions.FINDING_MATCH, subject), is_part=True
            )
    findings = findings_of(case, trajectory, "best")
    has_unjudged = UNJUDGED in map(best.diagnosis, claims_of(trajectory))
    for diagnosis, wordings in findings.missing.items():
        title = "Perhaps missing for" if has_unjudged or findings.open[diagnosis] else "Missing for"
        yield Marking(
            title, best.reference.by_diagnosis[diagnosis].diagnosis, [MarkingLine("; ".join(wordings))]
        )


def _matches(
    case: CaseGold[ExplainedCase],
    trajectory: TrajectoryData[ExplainedTrajectory],
    kind: QuestionKind,
    subject: str,
) -> list[MarkingLine]:
    """What is settled, and then what each automatic judge says."""
    labels: Mapping[str, str] = kind.choices(case.reference, subject) if kind.choices else {}
    lines = []
    if settled := case.grade(kind, subject):
        lines.append(settled_line(case, kind, subject, _as_match(settled[0], labels), settled[1].value))
    for judge, verdict in trajectory.verdicts.items():
        for remark in verdict.remarks:
            is_about = (remark.kind, remark.subject) == (kind.name, subject)
            if is_about and (choice := choice_in(remark, kind, case.reference)):
                words, source = _as_match(choice, labels), judge_words(judge)
                lines.append(MarkingLine(words, source, remark.reason, is_unsure=not remark.sure))
            elif is_about and remark.score == NO_CHOICE:
                lines.append(MarkingLine("Unjudged", judge_words(judge), remark.reason))
    return lines or [MarkingLine("Not judged")]


def _as_match(choice: str, labels: Mapping[str, str]) -> str:
    if choice == questions.NO_MATCH or choice in questions.UNMATCHED_FINDINGS:
        return choice.replace("_", " ").capitalize()
    return f"Matches “{labels.get(choice, choice)}”"
