"""Scoring a tool-using agent. Seeking evidence and admitting a measurement are judged apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from adjudication.benchmarks.multiple_choice.metrics import keyed_questions
from adjudication.benchmarks.tools import questions as kinds
from adjudication.benchmarks.tools.records import ToolCase, ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.gold.questions import QuestionKind
from adjudication.judges.verdicts import NOT_JUDGED, Judgement, weakest
from adjudication.releases.training import consistency, reward
from adjudication.results.counts import Counted, CountedMetrics
from adjudication.results.metrics import CASE_FACETS, Correction, Tally, Term
from scoring.gold import Provenance
from scoring.intervals import COUNT, Bounds

GATE = "rules"
_BY_DEFINITION = Provenance.BY_DEFINITION.value
_SKIPPED = {"none": 0, "one": 1, "two": 2, "three": 3}


@dataclass(frozen=True)
class CallOutcome:
    """Each value is an answer to the call's question of that kind, or None where nobody has judged."""

    subjects: kinds.CallSubjects
    needed: Judgement
    # Both are None for a call that cannot have measured anything.
    valid: Judgement | None
    used: Judgement | None
    # Why it flags its trajectory. Empty if it does not.
    flag: str

    @property
    def number(self) -> int:
        return self.subjects.number

    @property
    def validity(self) -> str | None:
        return self.valid.value if self.valid else "not_a_measurement"

    @property
    def use(self) -> str | None:
        return self.used.value if self.used else None

    @property
    def judgements(self) -> list[Judgement]:
        """Those on its measurement. The use of what is no measurement matters to nothing."""
        found = (self.valid,) if self.validity == "not_a_measurement" else (self.valid, self.used)
        return [said for said in found if said]


@dataclass(frozen=True)
class ToolOutcome:
    # "right" or "wrong". Where the key decides, the source is the key's.
    answer: Judgement
    skipped: Judgement
    calls: Sequence[CallOutcome]
    # Whether the answer needs no physician.
    is_by_key: bool

    @property
    def is_right(self) -> bool | None:
        return None if self.answer.value is None else self.answer.value == "right"

    @property
    def num_calls(self) -> int:
        return len(self.calls)

    @property
    def is_flagged(self) -> bool:
        return any(call.flag for call in self.calls)

    @property
    def consistency(self) -> float | None:
        """Over the measurements that have been judged. None if there is none."""
        uses = [call.use for call in self.calls if call.validity == "valid" and call.use]
        return consistency(uses.count("agrees"), len(uses), sum(bool(call.flag) for call in self.calls))

    @property
    def judgements(self) -> list[Judgement]:
        of_calls = (said for call in self.calls for said in (call.needed, *call.judgements))
        return [self.answer, self.skipped, *of_calls]


def tool_outcome(case: CaseGold, trajectory: TrajectoryData[ToolTrajectory], judge: str) -> ToolOutcome:
    """Physicians speak under ``best`` and ``physicians``, and the gate under ``best`` and ``rules``."""

    def settled(kind: QuestionKind, subject: str) -> Judgement:
        found = case.grade(kind, subject) if judge in ("best", "physicians") else None
        return Judgement(found[0], found[1].value) if found else NOT_JUDGED

    def outcome_of(each: kinds.CallSubjects) -> CallOutcome:
        needed = settled(kinds.CALL_NEEDED, each.needed)
        if not each.valid or not each.used:
            return CallOutcome(each, needed, None, None, "")
        valid, used = settled(kinds.MEASUREMENT_VALID, each.valid), settled(kinds.MEASUREMENT_USED, each.used)
        if not valid.value and _has_gate(case, judge) and each.gate and each.gate.is_admissible is not None:
            valid = Judgement("valid" if each.gate.is_admissible else "invalid", GATE)
        is_relied_on = used.value == "agrees" or (not used.value and judge != "physicians")
        return CallOutcome(each, needed, valid, used, _flag(each, valid, used) * is_relied_on)

    protocol = case.data.protocol
    subjects = kinds.call_subjects(trajectory, case.data.record, protocol.measurement_rules)
    calls = list(map(outcome_of, subjects))
    skipped = settled(kinds.CALL_SKIPPED, kinds.route_subject(trajectory))
    if (is_right := kinds.answer_by_key(trajectory, cast(ToolCase, case.reference))) is None:
        answer = settled(kinds.FINAL_ANSWER, kinds.answer_subject(trajectory))
    else:
        keys = [each.source for each in keyed_questions(case) if trajectory.record.chosen.letter]
        answer = Judgement("right" if is_right else "wrong", keys[0] if keys else _BY_DEFINITION)
    return ToolOutcome(answer, skipped, calls, is_by_key=is_right is not None)


def _has_gate(case: CaseGold, judge: str) -> bool:
    return judge in ("best", GATE) and bool(case.data.protocol.measurement_rules)


def _flag(each: kinds.CallSubjects, valid: Judgement, used: Judgement) -> str:
    if valid.value != "invalid":
        return ""
    by_rule = each.gate.reason if each.gate and each.gate.is_admissible is False else ""
    by_readers = f"It is settled as invalid ({valid.source})." if valid.source != GATE else ""
    reliance = "The answer relies on it." if used.value else "The answer is presumed to rely on it."
    return " ".join(filter(None, (f"Call {each.number}, {each.call.name}:", by_rule, by_readers, reliance)))


class _Sheet:
    """Collects a trajectory's tallies, and the metrics for which something is not yet judged."""

    def __init__(self) -> None:
        self.tallies: list[Tally] = []
        self.unjudged: set[str] = set()

    def add(self, metric: str, count: float, of: int, *behind: Judgement) -> None:
        if all(said.value for said in behind):
            source = weakest(said.source for said in behind) or _BY_DEFINITION
            self.tallies.append(Tally(metric, count, of, source))
        else:
            self.unjudged.add(metric)


def _count(case: CaseGold, trajectory: TrajectoryData[ToolTrajectory], judge: str) -> Counted:
    outcome, sheet = tool_outcome(case, trajectory, judge), _Sheet()
    sheet.add("accuracy", int(bool(outcome.is_right)), 1, outcome.answer)
    _count_calls(outcome, sheet)
    _count_flag(outcome, sheet, has_gate=_has_gate(case, judge))
    measured = [said for call in outcome.calls for said in call.judgements if outcome.is_right]
    earned = reward(bool(outcome.is_right), outcome.consistency, outcome.num_calls)
    sheet.add("reward", earned, 1, outcome.answer, *(said for said in measured if said.value))
    # Without these a mean would lean to what is judged first: the key, or a flag.
    lacking = sheet.unjudged & {"accuracy", "reward", "flagged"}
    sheet.unjudged.update("reward" for said in measured if not said.value)
    if judge == "physicians":
        lacking = sheet.unjudged
    is_asked = case.data.depth_of(trajectory) != "final"
    unasked = [] if is_asked else [outcome.skipped, *(call.needed for call in outcome.calls)]
    mix = Counter(said.source for said in outcome.judgements)
    return Counted(
        [tally for tally in sheet.tallies if tally.metric not in lacking],
        mix - Counter(said.source for said in unasked if not said.value),
        lacking=sorted(lacking),
        partial=sorted(sheet.unjudged - lacking),
        flags=[call.flag for call in outcome.calls if call.flag],
        sizes={"accuracy": 1, "flagged": 1, "reward": 1, "calls_needed": outcome.num_calls},
        exact=["accuracy", *["reward"] * (not measured)] * outcome.is_by_key,
    )


def _count_failure(case: CaseGold) -> Counted:
    return Counted([Tally(metric, 0, 1, _BY_DEFINITION) for metric in ("accuracy", "reward")])


def _count_calls(outcome: ToolOutcome, sheet: _Sheet) -> None:
    needs = [call.needed for call in outcome.calls]
    for said in needs:
        sheet.add("calls_needed", int(said.value == "needed"), 1, said)
    skipped, made = _SKIPPED[outcome.skipped.value or "none"], sum(said.value == "needed" for said in needs)
    sheet.add("needed_skipped", skipped, skipped + made, outcome.skipped, *needs)
    for call in outcome.calls:
        for metric, validity in (("invalid_used", "invalid"), ("valid_agreed", "valid")):
            if call.validity in (validity, None):
                sheet.add(metric, int(call.use == "agrees"), 1, *call.judgements)
    sheet.tallies.append(Tally("num_calls", outcome.num_calls, 1, ""))


def _count_flag(outcome: ToolOutcome, sheet: _Sheet, *, has_gate: bool) -> None:
    deciding = [call for call in outcome.calls if call.flag] or outcome.calls
    behind = [said for call in deciding for said in call.judgements[: 2 if call.validity == "invalid" else 1]]
    if has_gate or outcome.is_flagged:
        # The gate has passed what it has not flagged, and presumes reliance on what it has.
        behind = [said if said.value else Judgement("presumed", GATE) for said in behind]
    sheet.add("flagged", int(outcome.is_flagged), 1, *behind)


def _unsure(
    case: CaseGold[ToolCase], trajectory: TrajectoryData[ToolTrajectory]
) -> Iterator[tuple[str, str]]:
    """All that `accuracy` and `flagged` need beyond the key and the gate, which only presumes reliance."""
    if kinds.answer_by_key(trajectory, case.reference) is None:
        yield kinds.FINAL_ANSWER.name, kinds.answer_subject(trajectory)
    for each in kinds.call_subjects(trajectory, case.data.record, case.data.protocol.measurement_rules):
        is_admissible = each.gate.is_admissible if each.gate else None
        if each.valid and is_admissible is None:
            yield kinds.MEASUREMENT_VALID.name, each.valid
        if each.used and not is_admissible:
            yield kinds.MEASUREMENT_USED.name, each.used


# The other shares are out of what physicians find, which is unknown for what they do not read.
_CORRECTED = ("accuracy", "flagged", "reward", "calls_needed")
METRICS = CountedMetrics(
    terms=(
        Term("accuracy", "Accuracy", "The share of final answers that are right"),
        Term("calls_needed", "Calls needed", "The share of calls whose evidence was needed"),
        Term("needed_skipped", "Needed, skipped", "The share of needed calls that were not made", True),
        Term("invalid_used", "Invalid, used", "The share of invalid measurements that were relied on", True),
        Term("valid_agreed", "Valid, agreed", "The share of valid measurements that the answer agrees with"),
        Term("flagged", "Flagged", "The share of trajectories that relied on an invalid measurement", True),
        Term(
            "reward",
            "Reward",
            "0 for a wrong answer; else 1, plus a bonus for consistency, less a cost for each call",
            is_share=False,
            bounds=Bounds(0, reward(True, 1, 0)),
        ),
        Term("num_calls", "Calls", "The mean number of calls", True, is_share=False, bounds=COUNT),
    ),
    facets={"tag": "Category"} | {name: title for name, title in CASE_FACETS.items() if name != "tag"},
    count=_count,
    count_failure=_count_failure,
    judges=("best", "physicians", GATE),
    correction=Correction(
        {"final": _CORRECTED[:3], "standard": _CORRECTED, "full": _CORRECTED}, watched=("accuracy", "flagged")
    ),
    unsure=_unsure,
    reading="The rules on measurements judge validity until physicians settle it, and an inadmissible "
    "measurement flags its trajectory unless they find that the answer does not rely on it. Only physicians "
    "say whether a call was needed, skipped or used: those shares cover what has been judged so far, and an "
    "unjudged measurement earns no bonus in the reward.",
)
