"""A tool-using agent's trajectory, for training."""

from collections.abc import Mapping
from typing import Any

from adjudication.benchmarks.multiple_choice.letters import with_options
from adjudication.benchmarks.tools.metrics import ToolOutcome, tool_outcome
from adjudication.benchmarks.tools.records import ToolCase, ToolTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import weakest
from adjudication.releases.training import Appraisal, Call, Chat, RewardParts, TrainingExport


def _appraise(case: CaseGold, judge: str) -> dict[int, Appraisal]:
    return {
        trajectory.run: Appraisal(_parts(tool_outcome(case, trajectory, judge)), _faults(case, trajectory))
        for trajectory in case.data.trajectories
    }


def _write(
    trajectory: TrajectoryData[ToolTrajectory], extra: Mapping[str, Any], chat: Chat
) -> dict[str, Any]:
    case, messages = trajectory.seen, trajectory.record.messages
    pictures = [picture.sha256 for unit in case.evidence for picture in unit.images]
    prompts = extra.get("system")
    for prompt in prompts if isinstance(prompts, list) else [prompts]:
        if prompt and isinstance(prompt, str):
            chat.system(prompt)
    if isinstance(case, ToolCase) and not (messages and messages[0].role == "user"):
        # Some logs begin with the agent's first words.
        questions = (with_options(stage.question, stage.options) for stage in case.stages)
        chat.user("\n\n".join(filter(None, (case.history, *questions))), pictures)
    for message in messages:
        if message.role == "user":
            chat.user(message.text, message.pictures)
        else:
            calls = [Call(c.name, c.arguments or "{}", c.result or "", c.pictures) for c in message.calls]
            chat.assistant(message.text, calls)
    if trajectory.record.answer and (chat.messages[-1]["role"] != "assistant"):
        chat.assistant(trajectory.record.answer)
    # A log often only names the case's images, by paths on another machine.
    return {"case_images": list(map(chat.path_of, pictures))}


def _parts(outcome: ToolOutcome) -> RewardParts:
    judged = [said.source for call in outcome.calls for said in call.judgements if said.value]
    return RewardParts(
        is_right=outcome.is_right,
        right_source=None if outcome.is_right is None else outcome.answer.source,
        consistency=outcome.consistency,
        consistency_source=None if outcome.consistency is None else weakest(judged),
        calls=outcome.num_calls,
    )


def _faults(case: CaseGold, trajectory: TrajectoryData[ToolTrajectory]) -> list[str]:
    outcome = tool_outcome(case, trajectory, "physicians")
    uses = {(call.validity, call.use) for call in outcome.calls}
    found = {
        "wrong_answer": outcome.is_right is False,
        "unsettled": outcome.is_right is None,
        "invalid_measurement": outcome.is_flagged,
        "contradicted_measurement": ("valid", "contradicts") in uses,
        "skipped_call": outcome.skipped.value not in (None, "none"),
        "incomplete_log": any(call.result is None for call in trajectory.record.calls),
    }
    return [reason for reason, holds in found.items() if holds]


TRAINING = TrainingExport(
    appraise=_appraise,
    write=_write,
    faults={
        "invalid_measurement": "it relies on an invalid measurement",
        "contradicted_measurement": "it contradicts a valid measurement",
        "skipped_call": "it skipped a needed call",
        "incomplete_log": "its log lacks a call's result",
    },
    usability=("usable", "answerable"),
)
