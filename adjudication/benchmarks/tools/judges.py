"""The gate is this kind's one automatic judge. Its verdicts come with each call, and are not stored."""

from collections.abc import Iterator

from adjudication.benchmarks.tools.metrics import GATE
from adjudication.benchmarks.tools.questions import MEASUREMENT_VALID, call_subjects
from adjudication.benchmarks.tools.records import ToolCase, ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.spec import Audit, AuditedQuestion, AutomaticAnswer, Judges


def _audited(
    case: CaseGold[ToolCase], trajectory: TrajectoryData[ToolTrajectory], judge: str
) -> Iterator[AutomaticAnswer]:
    if judge != GATE:
        return
    for each in call_subjects(trajectory, case.data.record, case.data.protocol.measurement_rules):
        if not each.valid:
            continue
        text = f"{each.call.name}: {each.call.result}"
        if each.gate and each.gate.is_admissible is not None:
            validity = "valid" if each.gate.is_admissible else "invalid"
            yield AutomaticAnswer(MEASUREMENT_VALID, each.valid, text, validity, reason=each.gate.reason)
        else:
            yield AutomaticAnswer(MEASUREMENT_VALID, each.valid, text, None, is_final=False)


JUDGES = Judges(
    audit=Audit(
        questions=[
            AuditedQuestion(
                MEASUREMENT_VALID,
                {"valid": "Valid", "invalid": "Invalid", "not_a_measurement": "No measurement"},
                credited=("valid",),
            )
        ],
        answers=_audited,
        reading="Of the measurements that the gate decided, the share that it admitted less the share that "
        "is settled as valid: the mean over cases, with 95% intervals. Above 0, the gate is too lenient. "
        "It decides only where a rule on measurements applies, and the image is described well enough.",
    ),
)
