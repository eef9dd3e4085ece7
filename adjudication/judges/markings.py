"""How one trajectory of the other benchmarks was marked, as its page shows it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from adjudication.benchmarks.explained import questions
from adjudication.benchmarks.explained.matches import NO_CHOICE, UNJUDGED, Matches, choice_in, claims_of
from adjudication.benchmarks.explained.metrics import findings_of
from adjudication.benchmarks.multiple_choice.questions import ANSWER_KEY
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from adjudication.benchmarks.staged.metrics import keyed_questions, letters_chosen
from adjudication.benchmarks.tools import questions as tool_kinds
from adjudication.benchmarks.tools.metrics import GATE, tool_outcome
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.grades import Said
from adjudication.results.glossary import JUDGE_TITLES
from scoring.benchmarks import Benchmark
from scoring.reward import reward
from scoring.text import normalise
from scoring.wording import figure


class Line(NamedTuple):
    words: str
    source: str = ""
    reason: str = ""
    # The question's row on the case's page.
    anchor: str = ""
    is_unsure: bool = False


@dataclass(frozen=True)
class Marking:
    title: str
    text: str
    lines: Sequence[Line]
    # Whether it belongs to the one before.
    is_part: bool = False


def _line(
    case: CaseGold, kind: QuestionKind, subject: str, words: str, source: str, reason: str = ""
) -> Line:
    label = case.labels.get((kind.name, subject))
    is_listed = label and label.is_current and source != GATE
    return Line(words, source.replace("_", " "), reason, label.anchor if label and is_listed else "")


def _staged(case: CaseGold, trajectory: TrajectoryData[Any]) -> Iterator[Marking]:
    letters, keyed = letters_chosen(case, trajectory), {each.stage.id: each for each in keyed_questions(case)}
    for name, stage in cast(QuestionCase, case.reference).numbered.items():
        letter, question = letters.get(stage.id), keyed.get(stage.id)
        if letter is None or not question:
            yield Marking(name, "Left out", [Line("It was added later." if question else "It has no key.")])
        else:
            words = f"{f'It chose {letter}' if letter else 'No answer'}. The key is {stage.key}"
            line = _line(case, ANSWER_KEY, question.subject, words, question.source)
            yield Marking(name, "Right" if letter == stage.key else "Wrong", [line])


def _matches(case: CaseGold, trajectory: TrajectoryData[Any], kind: QuestionKind, subject: str) -> list[Line]:
    """What is settled, and then what each automatic judge says."""
    labels: Mapping[str, str] = kind.choices(case.reference, subject) if kind.choices else {}
    lines = []
    if settled := case.grade(kind, subject):
        lines.append(_line(case, kind, subject, _as_match(settled[0], labels), settled[1].value))
    for judge, verdict in trajectory.verdicts.items():
        for remark in verdict.remarks:
            is_about = (remark.kind, remark.subject) == (kind.name, subject)
            if is_about and (choice := choice_in(remark, kind, case.reference)):
                words, source = _as_match(choice, labels), JUDGE_TITLES[judge].lower()
                lines.append(Line(words, source, remark.reason, is_unsure=not remark.sure))
            elif is_about and remark.score == NO_CHOICE:
                lines.append(Line("Unjudged", JUDGE_TITLES[judge].lower(), remark.reason))
    return lines or [Line("Not judged")]


def _as_match(choice: str, labels: Mapping[str, str]) -> str:
    if choice == questions.NO_MATCH or choice in questions.UNMATCHED_FINDINGS:
        return choice.replace("_", " ").capitalize()
    return f"Matches “{labels.get(choice, choice)}”"


def _explained(case: CaseGold, trajectory: TrajectoryData[Any]) -> Iterator[Marking]:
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
        yield Marking(title, best.reference.by_diagnosis[diagnosis].diagnosis, [Line("; ".join(wordings))])


def _tools(case: CaseGold, trajectory: TrajectoryData[Any]) -> Iterator[Marking]:
    outcome = tool_outcome(case, trajectory, "best")

    def line(kind: QuestionKind, subject: str | None, said: Said, reason: str = "") -> Line:
        answer = kind.value_type.describe(said.value, {}) if said.value else "not judged"
        words = f"{kind.title}: {answer.lower()}"
        return _line(case, kind, subject or "", words, said.source if said.value else "", reason)

    lines = [
        line(tool_kinds.FINAL_ANSWER, tool_kinds.answer_subject(trajectory), outcome.answer),
        line(tool_kinds.CALL_SKIPPED, tool_kinds.route_subject(trajectory), outcome.skipped),
    ]
    if outcome.is_right is not None:
        earned = reward(outcome.is_right, outcome.consistency, outcome.num_calls)
        lines.append(Line(f"Reward {figure(earned)}", reason=f"Consistency {figure(outcome.consistency)}."))
    yield Marking("Trajectory", "Flagged" if outcome.is_flagged else "Not flagged", lines)
    for call in outcome.calls:
        each = call.subjects
        lines = [line(tool_kinds.CALL_NEEDED, each.needed, call.needed)]
        if call.valid and call.used:
            lines.append(
                line(
                    tool_kinds.MEASUREMENT_VALID,
                    each.valid,
                    call.valid,
                    each.gate.reason if each.gate else "",
                )
            )
            presumed = "Presumed to be relied on." if call.flag and not call.use else ""
            lines.append(line(tool_kinds.MEASUREMENT_USED, each.used, call.used, presumed))
        yield Marking(f"Call {call.number}{', flagged' * bool(call.flag)}", each.call.name, lines)


MARKINGS: dict[Benchmark, Callable[[CaseGold, TrajectoryData[Any]], Iterator[Marking]]] = {
    "staged": _staged,
    "explained": _explained,
    "tools": _tools,
}
