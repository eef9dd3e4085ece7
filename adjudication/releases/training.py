"""What a kind needs for an export for training: chat messages, soundness and the reward. No Django."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, NamedTuple

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import presentation_digest
from adjudication.gold.standing import Grading, Status, standing
from adjudication.judges.verdicts import weakest
from scoring.errors import InputError
from scoring.gold import Provenance, State
from scoring.protocol import up_to

_OF_THE_CASE_AND_ANSWER = {
    "case_unusable": "its case was sent back, or cannot be answered from its evidence",
    "case_unsettled": "its case is not settled",
    "case_changed": "its case has changed since it was played",
    "wrong_answer": "its answer is wrong",
}
_OF_ITS_READING = {"unsettled": "its questions are not all settled", "unread": "no reader was asked about it"}

FLOOR = 0.05


@dataclass(frozen=True)
class Weights:
    consistency: float = 0.5
    calls: float = 0.1

    def __post_init__(self) -> None:
        if not all(isfinite(weight) and 0 <= weight <= 100 for weight in (self.consistency, self.calls)):
            raise InputError("A weight of the reward is a number from 0 to 100.")


def consistency(agreed: int, valid: int, invalid_used: int) -> float | None:
    """The valid measurements that the answer agrees with, over all that are valid or were relied on."""
    return agreed / (valid + invalid_used) if valid + invalid_used else None


def reward(is_right: bool, consistency: float | None, calls: int, weights: Weights | None = None) -> float:
    """A wrong answer earns nothing, and a right one always something. No consistency earns no bonus."""
    if not is_right:
        return 0.0
    weights = weights or Weights()
    return max(FLOOR, 1 + weights.consistency * (consistency or 0) - weights.calls * calls)


@dataclass(frozen=True)
class RewardParts:
    """What the reward is made of. A value that is unknown or undefined is None, and so is its source."""

    is_right: bool | None
    right_source: str | None
    consistency: float | None
    consistency_source: str | None
    calls: int


@dataclass(frozen=True)
class Appraisal:
    parts: RewardParts
    # The reasons to leave it out that its kind finds, from settled labels alone.
    faults: Collection[str]


class Call(NamedTuple):
    name: str
    arguments: str
    result: str
    # The hashes of the pictures that came back.
    pictures: Sequence[str]


@dataclass
class Chat:
    """Messages in OpenAI's chat format, with images by their paths in the export."""

    # From a picture's hash to its path.
    path_of: Callable[[str], str]
    messages: list[dict[str, Any]] = field(default_factory=list)
    _calls: int = 0

    def system(self, text: str) -> None:
        self.messages.append({"role": "system", "content": text})

    def user(self, text: str, pictures: Iterable[str] = ()) -> None:
        images = [{"type": "image_url", "image_url": {"url": self.path_of(each)}} for each in pictures]
        words = [{"type": "text", "text": text}] if text else []
        self.messages.append({"role": "user", "content": [*words, *images] if images else text})

    def assistant(self, text: str, calls: Sequence[Call] = ()) -> None:
        if not calls:
            self.messages.append({"role": "assistant", "content": text})
            return
        # Numbered afresh, since a log's own ids may be missing or repeated.
        by_id = {f"call_{number}": call for number, call in enumerate(calls, self._calls + 1)}
        self._calls += len(calls)
        made = [
            {"id": id_, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for id_, call in by_id.items()
        ]
        self.messages.append({"role": "assistant", "content": text or None, "tool_calls": made})
        self.messages += (
            {"role": "tool", "tool_call_id": id_, "content": c.result} for id_, c in by_id.items()
        )
        # The format allows images in a user's message alone.
        for id_, call in by_id.items():
            if call.pictures:
                self.user(f"Images from {id_}:", call.pictures)


@dataclass(frozen=True, kw_only=True)
class TrainingExport:
    # Of a case and a judge, by the run's number.
    appraise: Callable[[CaseGold[Any], str], dict[int, Appraisal]]
    # Fills the chat from a trajectory and its `extra`, and returns the row's further fields.
    write: Callable[[TrajectoryData[Any, Any], dict[str, Any], Chat], dict[str, Any]]
    # The kind's own reasons to leave a trajectory out, in words: those that no reading could change,
    exclusions: Mapping[str, str] = field(default_factory=dict)
    # and those that count once it has been read.
    faults: Mapping[str, str] = field(default_factory=dict)
    # The questions to which "no" makes a case unfit.
    usability: Sequence[str] = ("usable",)

    @property
    def reasons(self) -> dict[str, str]:
        """A trajectory is counted under the first that applies."""
        return {**_OF_THE_CASE_AND_ANSWER, **self.exclusions, **_OF_ITS_READING, **self.faults}


def labels_on(case: CaseGold, trajectory: TrajectoryData[Any]) -> list[Label]:
    return [
        label
        for label in case.labels.values()
        if any(place.trajectory and place.trajectory.run == trajectory.run for place in label.subjects)
    ]


def reason_to_leave_out(
    export: TrainingExport, case: CaseGold, trajectory: TrajectoryData[Any], faults: Collection[str]
) -> str | None:
    stands, seen, now = standing(case), trajectory.seen, case.data.record
    # Workup cannot tell from an answer to one of the lead's own whether a trajectory is sound.
    labels = [label for label in labels_on(case, trajectory) if not label.kind.own]
    holds = {
        "case_unusable": stands.status == Status.SENT_BACK
        or any(label.gold.value == "no" for label in _usability(export, case)),
        "case_unsettled": stands.status != Status.SETTLED or stands.grading != Grading.OPEN,
        # Readers passed the case as it is now, and a curator may have taken a leak or an identifier out.
        "case_changed": (presentation_digest(seen), seen.posed()) != (presentation_digest(now), now.posed()),
        "unsettled": any(_is_awaited(case, trajectory, label) for label in labels),
        "unread": not any(label.gold.state.settled for label in labels),
    }
    return next((reason for reason in export.reasons if holds.get(reason) or reason in faults), None)


def provenance_of(export: TrainingExport, case: CaseGold, trajectory: TrajectoryData[Any]) -> dict[str, Any]:
    """Of a sound trajectory: its own labels, and those of its case that it was judged by."""
    settled = [label for label in labels_on(case, trajectory) if label.gold.provenance]
    own = [
        {
            "question": label.kind.name,
            "step": next(
                each.turn
                for each in label.subjects
                if each.trajectory and each.trajectory.run == trajectory.run
            ),
            "subject": label.subject.text or None,
            "value": case.reference.keys.get(str(label.gold.value), label.gold.value),
            "provenance": str(label.gold.provenance),
        }
        for label in settled
    ]
    of_case = {*case.reference_sources.values()}
    of_case |= {str(label.gold.provenance) for label in _usability(export, case) if label.gold.provenance}
    source = weakest([*of_case, *(str(label.gold.provenance) for label in settled)])
    return {
        "provenance": source,
        "physician_adjudicated": source == Provenance.PHYSICIANS,
        "case_provenance": weakest(of_case),
        "labels": own,
    }


def _usability(export: TrainingExport, case: CaseGold) -> list[Label]:
    return [label for label in case.labels.values() if label.kind.name in export.usability]


def _is_awaited(case: CaseGold, trajectory: TrajectoryData[Any], label: Label) -> bool:
    """By the run's depth, and not by what is asked: a reading plan may pass this trajectory over."""
    due = up_to(case.data.depth_of(trajectory))
    is_due = any(
        each.trajectory and each.trajectory.run == trajectory.run and each.depth in due
        for each in label.subjects
    )
    return label.gold.state == State.DISPUTED or (is_due and not label.gold.state.settled)
