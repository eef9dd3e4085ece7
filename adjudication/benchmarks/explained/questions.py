"""The questions that physicians are asked about explained differentials."""

from collections.abc import Callable, Iterator, Mapping

from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory, Finding
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.questions import USABLE, Facts, QuestionKind, Subject
from cases.records import BaseCase
from scoring.digests import digest
from scoring.highlights import Highlights, anchored
from scoring.text import join_parts, normalise, normalise_parts
from scoring.values import Choice, OneOffered, Value

NO_MATCH = "no_match"
_NO_MATCH = {NO_MATCH: "None of these"}
# What a finding is if it is none of the reference's.
UNMATCHED_FINDINGS = {
    "unlisted": "None, but it is true and supports the diagnosis",
    "irrelevant": "Irrelevant: true, but no support for this diagnosis",
    "wrong": "Wrong: the case does not show this",
}


def finding_subject(diagnosis: str, finding: str) -> str:
    """``diagnosis`` is the reference's, so that runs which word it differently share the question."""
    return normalise_parts(join_parts(diagnosis, finding))


def missing_subject(diagnosis: str, wording: str, given: list[str]) -> str:
    return f"{finding_subject(diagnosis, wording)} | {digest(sorted(set(map(normalise, given))))[:8]}"


def findings_given(record: ExplainedTrajectory, match: Callable[[str], Value | None]) -> dict[str, list[str]]:
    """The model's findings, by the reference diagnosis that ``match`` finds for the one that they explain."""
    given: dict[str, list[str]] = {}
    for claim in record.claims:
        if (diagnosis := match(normalise(claim.diagnosis))) and diagnosis != NO_MATCH:
            given.setdefault(diagnosis, []).extend(filter(normalise, claim.findings))
    return given


def _diagnosis_in(case: ExplainedCase, subject: str) -> str | None:
    leading = (each for each in case.by_diagnosis if subject.startswith(f"{normalise_parts(each)} | "))
    return max(leading, key=len, default=None)


def _proposed_support(case: ExplainedCase, subject: str) -> Value | None:
    explanation = case.by_diagnosis.get(subject)
    if not explanation or not explanation.findings:
        return None
    return Highlights().in_order(finding.highlight for finding in explanation.findings)


def _with_support(case: ExplainedCase, subject: str, value: Value) -> BaseCase:
    if value == _proposed_support(case, subject):
        return case
    return case.with_findings(subject, tuple(Finding.model_validate(item) for item in value))


def _reference_diagnoses(case: ExplainedCase, subject: str) -> Mapping[str, str]:
    return {name: each.diagnosis for name, each in sorted(case.by_diagnosis.items())} | _NO_MATCH


def _reference_findings(case: ExplainedCase, subject: str) -> Mapping[str, str]:
    diagnosis = _diagnosis_in(case, subject)
    wordings = sorted(case.wordings(diagnosis), key=normalise) if diagnosis else []
    return {normalise(wording): wording for wording in wordings} | UNMATCHED_FINDINGS


def _same_diagnosis(case: ExplainedCase, subject: str) -> str | None:
    return subject if subject in case.by_diagnosis else None if subject else NO_MATCH


def _same_finding(case: ExplainedCase, subject: str) -> str | None:
    diagnosis = _diagnosis_in(case, subject)
    wordings = case.wordings(diagnosis) if diagnosis else []
    return next((normalise(w) for w in wordings if finding_subject(diagnosis or "", w) == subject), None)


def _all_findings(facts: Facts[ExplainedCase]) -> object:
    case = facts.reference
    listed = {name: sorted(map(normalise, case.wordings(name))) for name in case.by_diagnosis}
    return [facts.presentation, listed]


def _each_reference_diagnosis(facts: Facts[ExplainedCase]) -> list[Subject]:
    return [Subject(name, name, each.diagnosis) for name, each in facts.proposal.by_diagnosis.items()]


def _claimed_diagnoses(facts: Facts[ExplainedCase]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        for claim in trajectory.record.claims:
            name = normalise(claim.diagnosis)
            yield Subject(name, name, claim.diagnosis, "final", trajectory, len(trajectory.record.rounds))


def _settled(facts: Facts[ExplainedCase], kind: QuestionKind, subject: str) -> Value | None:
    return kind.by_definition(facts.reference, subject) or facts.settled.get((kind.name, subject))


def _under_matched(
    facts: Facts[ExplainedCase],
) -> Iterator[tuple[TrajectoryData[ExplainedTrajectory], str, list[str]]]:
    """Findings count only under the right diagnosis, so nobody is asked about the others."""
    for trajectory in facts.data.trajectories:
        given = findings_given(trajectory.record, lambda name: _settled(facts, DIAGNOSIS_MATCH, name))
        yield from ((trajectory, *each) for each in given.items() if each[0] in facts.reference.by_diagnosis)


def _claimed_findings(facts: Facts[ExplainedCase]) -> Iterator[Subject]:
    for trajectory, diagnosis, findings in _under_matched(facts):
        context = f"For {facts.reference.by_diagnosis[diagnosis].diagnosis}"
        for finding in findings:
            name = finding_subject(diagnosis, finding)
            yield Subject(
                name, name, finding, "standard", trajectory, len(trajectory.record.rounds), context=context
            )


def _unmatched_findings(facts: Facts[ExplainedCase]) -> Iterator[Subject]:
    for trajectory, diagnosis, findings in _under_matched(facts):
        matches = [_settled(facts, FINDING_MATCH, finding_subject(diagnosis, each)) for each in findings]
        context = f"For {facts.reference.by_diagnosis[diagnosis].diagnosis}, it gave: {'; '.join(findings)}"
        for wording in facts.reference.wordings(diagnosis) if findings and all(matches) else ():
            if normalise(wording) not in matches:
                name = missing_subject(diagnosis, wording, findings)
                yield Subject(
                    name, name, wording, "full", trajectory, len(trajectory.record.rounds), context=context
                )


SUPPORT = QuestionKind(
    name="support",
    phase="case",
    title="Support",
    long_title="Supporting findings",
    prompt="What supports this diagnosis?",
    value_type=Highlights(),
    widget="highlights",
    rests_on=lambda facts: [facts.presentation, digest(facts.proposal.history)],
    subjects=_each_reference_diagnosis,
    proposals=_proposed_support,
    fit=lambda case, value: Highlights().in_order(anchored(item, case.history) for item in value),
    apply=_with_support,
    enters_scores=True,
    graded_against=True,
    confirmed_or_corrected=True,
)

DIAGNOSIS_MATCH = QuestionKind(
    name="diagnosis_match",
    phase="trajectory",
    title="Diagnosis",
    long_title="Diagnosis match",
    prompt="Which diagnosis of the reference is this?",
    value_type=OneOffered(_NO_MATCH),
    widget="choice",
    rests_on=lambda facts: sorted(facts.reference.by_diagnosis),
    subjects=_claimed_diagnoses,
    free_subject=normalise,
    choices=_reference_diagnoses,
    by_definition=_same_diagnosis,
    option_keys={NO_MATCH: "0"},
    enters_scores=True,
)

FINDING_MATCH = QuestionKind(
    name="finding_match",
    phase="trajectory",
    title="Finding",
    long_title="Finding match",
    prompt="Which finding of the reference is this?",
    value_type=OneOffered(UNMATCHED_FINDINGS),
    widget="choice",
    rests_on=_all_findings,
    subjects=_claimed_findings,
    free_subject=normalise_parts,
    choices=_reference_findings,
    by_definition=_same_finding,
    option_keys={"unlisted": "o", "irrelevant": "z", "wrong": "0"},
    enters_scores=True,
    quotes_highlight=True,
)

FINDING_MISSING = QuestionKind(
    name="finding_missing",
    phase="trajectory",
    title="Missing",
    long_title="Missing finding",
    prompt="Is this finding of the reference missing?",
    value_type=Choice({"missing": "Missing", "given": "Given, as part of another finding"}),
    widget="choice",
    # The subject has the finding, and a digest of what the model gave.
    rests_on=lambda facts: None,
    subjects=_unmatched_findings,
    enters_scores=True,
)

QUESTIONS = (USABLE, SUPPORT, DIAGNOSIS_MATCH, FINDING_MATCH, FINDING_MISSING)
