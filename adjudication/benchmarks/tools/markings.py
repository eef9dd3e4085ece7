"""How a trajectory's answer and each of its calls were judged, as its page shows it."""

from collections.abc import Iterator

from adjudication.benchmarks.tools import questions
from adjudication.benchmarks.tools.metrics import tool_outcome
from adjudication.benchmarks.tools.records import ToolCase, ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.markings import Marking, MarkingLine, settled_line
from adjudication.judges.verdicts import Judgement
from adjudication.releases.training import reward
from scoring.wording import figure


def markings(case: CaseGold[ToolCase], trajectory: TrajectoryData[ToolTrajectory]) -> Iterator[Marking]:
    outcome = tool_outcome(case, trajectory, "best")

    def line(kind: QuestionKind, subject: str | None, said: Judgement, reason: str = "") -> MarkingLine:
        answer = kind.value_type.describe(said.value, {}) if said.value else "not judged"
        words = f"{kind.title}: {answer.lower()}"
        return settled_line(case, kind, subject or "", words, said.source if said.value else "", reason)

    lines = [
        line(questions.FINAL_ANSWER, questions.answer_subject(trajectory), outcome.answer),
        line(questions.CALL_SKIPPED, questions.route_subject(trajectory), outcome.skipped),
    ]
    if outcome.is_right is not None:
        earned = reward(outcome.is_right, outcome.consistency, outcome.num_calls)
        lines.append(
            MarkingLine(f"Reward {figure(earned)}", reason=f"Consistency {figure(outcome.consistency)}.")
        )
    yield Marking("Trajectory", "Flagged" if outcome.is_flagged else "Not flagged", lines)
    for call in outcome.calls:
        each = call.subjects
        lines = [line(questions.CALL_NEEDED, each.needed, call.needed)]
        if call.valid and call.used:
            lines.append(
                line(
                    questions.MEASUREMENT_VALID,
                    each.valid,
                    call.valid,
                    each.gate.reason if each.gate else "",
                )
            )
            presumed = "Presumed to be relied on." if call.flag and not call.use else ""
            lines.append(line(questions.MEASUREMENT_USED, each.used, call.used, presumed))
        yield Marking(f"Call {call.number}{', flagged' * bool(call.flag)}", each.call.name, lines)
