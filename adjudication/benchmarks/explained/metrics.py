"""Scoring an explained differential. Each item of the reference is matched at most once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import cast

from adjudication.benchmarks.explained import questions as kinds
from adjudication.benchmarks.explained.judges import UNJUDGED, Matches, claims_of
from adjudication.benchmarks.explained.records import ExplainedCase, ExplainedTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.verdicts import NOT_JUDGED, UNGRADED, Judgement, weakest
from adjudication.results.counts import Counted, CountedMetrics
from adjudication.results.metrics import CASE_FACETS, Correction, Tally, Term
from adjudication.results.samples import sure_answers
from scoring.gold import Provenance
from scoring.intervals import COUNT
from scoring.text import normalise


@dataclass
class Findings:
    """What a model gave under the diagnoses that it got right."""

    matched: int = 0
    # The reference's findings that physicians found inside another of the model's.
    included: int = 0
    matches: list[Judgement] = field(default_factory=list)
    omissions: list[Judgement] = field(default_factory=list)
    # The reference's wordings that were not given, by their diagnosis.
    missing: dict[str, list[str]] = field(default_factory=dict)
    # How many of those the model's unjudged findings may yet be, under each diagnosis.
    open: Counter[str] = field(default_factory=Counter)


def findings_of(case: CaseGold, trajectory: TrajectoryData[ExplainedTrajectory], judge: str) -> Findings:
    matches, found = Matches(case, trajectory, judge), Findings()
    given = kinds.findings_given(
        trajectory.record, lambda name: matches.said(kinds.DIAGNOSIS_MATCH, name).value
    )
    for diagnosis in matches.reference.by_diagnosis:
        findings = given.get(diagnosis, [])
        said = list(matches.findings(diagnosis, findings))
        found.matches += said
        unused = Counter(each.value for each in said)
        for wording in filter(normalise, matches.reference.wordings(diagnosis)):
            if unused[normalise(wording)]:
                unused[normalise(wording)] -= 1
                found.matched += 1
                continue
            subject = kinds.missing_subject(diagnosis, wording, findings)
            omission = matches.said(kinds.FINDING_MISSING, subject)
            # By the run's depth, so that a reading plan which passes it over does not make it settled.
            is_asked = (
                case.data.depth_of(trajectory) == "full"
                and (kinds.FINDING_MISSING.name, subject) in case.labels
            )
            # Until physicians say otherwise, what matches nothing is missing.
            if omission != NOT_JUDGED or (judge == "physicians" and is_asked):
                found.omissions.append(omission)
            if omission.value == "given":
                found.included += 1
            else:
                found.missing.setdefault(diagnosis, []).append(wording)
        found.open[diagnosis] = min(said.count(UNJUDGED), len(found.missing.get(diagnosis, ())))
    return found


def unjudged_of(
    case: CaseGold, trajectory: TrajectoryData[ExplainedTrajectory], judge: str
) -> Iterator[tuple[str, str | None]]:
    """Each diagnosis that the rules do not understand, and each such finding after its diagnosis."""
    matches = Matches(case, trajectory, judge)
    for claim in claims_of(trajectory):
        if (said := matches.diagnosis(claim)) == UNJUDGED:
            yield claim.diagnosis, None
        elif said.value in matches.reference.by_diagnosis:
            marks = zip(claim.findings, matches.findings(said.value or "", list(claim.findings)), strict=True)
            yield from ((claim.diagnosis, finding) for finding, mark in marks if mark == UNJUDGED)


def _count(case: CaseGold, trajectory: TrajectoryData[ExplainedTrajectory], judge: str) -> Counted:
    matches, claims = Matches(case, trajectory, judge), claims_of(trajectory)
    diagnoses, findings = list(map(matches.diagnosis, claims)), findings_of(case, trajectory, judge)
    listed = Counter(normalise(each.diagnosis) for each in matches.reference.explanations)
    named = (listed & Counter(said.value or "" for said in diagnoses)).total()
    given = sum(bool(normalise(finding)) for claim in claims for finding in claim.findings)
    found, missing = findings.matched + findings.included, sum(map(len, findings.missing.values()))
    marks, of_findings = Counter(said.value for said in findings.matches), [*diagnoses, *findings.matches]
    # The reference's findings are labels too.
    support = [Judgement("support", source) for source in case.reference_sources.values()]
    of_omissions = [*of_findings, *findings.omissions, *support]
    # An unjudged diagnosis may be one that is still unnamed, and then its findings count too.
    doubted = [claim for claim, said in zip(claims, diagnoses, strict=True) if said == UNJUDGED]
    may_name = min(len(doubted), listed.total() - named)
    may_mark = marks[None] + sum(bool(normalise(each)) for claim in doubted for each in claim.findings)
    may_find = min(findings.open.total() + may_mark - marks[None], missing)
    counts = {
        "diagnostic_accuracy": (named, may_name, listed.total(), diagnoses),
        "diagnostic_precision": (named, may_name, len(claims), diagnoses),
        "interpretation_accuracy": (found, may_find, found + missing, of_omissions),
        "interpretation_precision": (findings.matched, may_find, given, [*of_findings, *support]),
        "missing_findings": (missing - may_find, may_find, 1, of_omissions),
        "wrong_findings": (marks["wrong"], may_mark, 1, of_findings),
        "irrelevant_findings": (marks["irrelevant"], may_mark, 1, of_findings),
    }
    lacking = [name for name, (*_, behind) in counts.items() if NOT_JUDGED in behind]
    tallies = [
        Tally(name, count, of, _source(behind), unjudged=more)
        for name, (count, more, of, behind) in counts.items()
        if name not in lacking
    ]
    judged = [*of_findings, *findings.omissions]
    mix = Counter(UNGRADED if said == UNJUDGED else said.source for said in judged)
    sources = {judge, *(said.source for said in judged)}
    return Counted(
        tallies,
        mix,
        partial=[tally.metric for tally in tallies if tally.unjudged],
        lacking=lacking,
        versions={name: trajectory.verdicts[name].version for name in matches.consulted if name in sources},
        sizes={name: of for name, (_, _, of, _) in counts.items()},
    )


def _count_failure(case: CaseGold) -> Counted:
    """It names nothing, so it has no precision, and no findings that could be wrong."""
    reference = cast(ExplainedCase, case.reference)
    findings = sum(
        bool(normalise(text)) for each in reference.by_diagnosis for text in reference.wordings(each)
    )
    source = _source(Judgement("support", source) for source in case.reference_sources.values())
    tallies = [
        Tally("diagnostic_accuracy", 0, len(reference.explanations), _source(())),
        Tally("interpretation_accuracy", 0, findings, source),
        Tally("missing_findings", findings, 1, source),
    ]
    return Counted(tallies if reference.explanations else [])


def _source(behind: Iterable[Judgement]) -> str:
    return weakest(said.source for said in behind) or Provenance.BY_DEFINITION.value


def _per_case(name: str, title: str, meaning: str) -> Term:
    return Term(name, title, f"{meaning}, per case", lower_is_better=True, is_share=False, bounds=COUNT)


def _unsure(case: CaseGold, trajectory: TrajectoryData[ExplainedTrajectory]) -> Iterator[tuple[str, str]]:
    """A finding is asked about only once its diagnosis is matched, so an unsure one brings that along."""
    matches, sure = Matches(case, trajectory, "best"), sure_answers(case, trajectory)

    def is_open(kind: QuestionKind, subject: str) -> bool:
        return (kind.name, subject) not in sure and kind.by_definition(case.reference, subject) is None

    for claim in claims_of(trajectory):
        name, diagnosis = normalise(claim.diagnosis), matches.diagnosis(claim).value or ""
        is_asked = diagnosis in matches.reference.by_diagnosis and case.data.depth_of(trajectory) != "final"
        subjects = (kinds.finding_subject(diagnosis, each) for each in filter(normalise, claim.findings))
        findings = [each for each in subjects if is_asked and is_open(kinds.FINDING_MATCH, each)]
        yield from ((kinds.FINDING_MATCH.name, each) for each in findings)
        if findings or is_open(kinds.DIAGNOSIS_MATCH, name):
            yield kinds.DIAGNOSIS_MATCH.name, name


# The counts per case have no upper bound, so no interval from a sample could be relied on.
_CORRECTED = (
    "diagnostic_accuracy",
    "diagnostic_precision",
    "interpretation_accuracy",
    "interpretation_precision",
)
METRICS = CountedMetrics(
    terms=(
        Term("diagnostic_accuracy", "Diagnostic accuracy", "The share of the reference's diagnoses named"),
        Term("diagnostic_precision", "Diagnostic precision", "The share of named diagnoses that match one"),
        Term(
            "interpretation_accuracy",
            "Interpretation accuracy",
            "The share of the reference's findings given under the right diagnosis",
        ),
        Term(
            "interpretation_precision",
            "Interpretation precision",
            "The share of all findings given that match one under the right diagnosis",
        ),
        _per_case("missing_findings", "Missing", "The reference's findings not given under their diagnosis"),
        _per_case("wrong_findings", "Wrong", "Findings under a right diagnosis that the case does not show"),
        _per_case("irrelevant_findings", "Irrelevant", "True findings that do not support a right diagnosis"),
    ),
    facets=CASE_FACETS | {"section": "Specialty"},
    count=_count,
    count_failure=_count_failure,
    judges=("best", "physicians", "rules", "llm"),
    has_ranges=True,
    correction=Correction(
        {"final": _CORRECTED[:2], "standard": _CORRECTED, "full": _CORRECTED}, watched=_CORRECTED[:1]
    ),
    unsure=_unsure,
    page_reading="Each diagnosis or finding of the reference can be matched once, and a finding counts only "
    "under the right diagnosis. The rule judge compares words, so it leaves a possible paraphrase unjudged. "
    "A figure counts only what was judged, and “up to” shows it if the unjudged answers counted too. Settled "
    "grades and language models give a figure once they cover every trajectory.",
    reading="Each item of the reference is matched at most once, and findings count only under the right "
    "diagnosis. The rules compare words, and leave unjudged what may be a paraphrase. A figure then counts "
    "only what was judged, and “up to” is what it would be if the unjudged counted too. Settled "
    "matches and the language model give a figure only when no trajectory lacks one.",
)
