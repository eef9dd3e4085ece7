"""What a kind needs for an export for training."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import presentation_digest
from adjudication.gold.standing import Grading, Status, standing
from adjudication.judges.grades import weakest
from scoring.gold import Provenance, State
from scoring.protocol import DEPTHS

# A trajectory is counted under the first that applies.
REASONS = {
    "case_unusable": "its case was sent back, or cannot be answered from its evidence",
    "case_unsettled": "its case is not settled",
    "case_changed": "its case has changed since it was played",
    "wrong_answer": "its answer is wrong",
    "no_requests": "its setting allows no requests",
    "unsettled": "its questions are not all settled",
    "unread": "no reader was asked about it",
    "invalid_measurement": "it relies on an invalid measurement",
    "contradicted_measurement": "it contradicts a valid measurement",
    "skipped_call": "it skipped a needed call",
    "incomplete_log": "its log lacks a call's result",
    "unsupported_guess": "it did not see all the essential evidence",
    "unsound_reading": "it misread an image",
    "premature_stop": "it stopped too early",
    "mismatched_request": "a request revealed the wrong evidence",
}
_USABILITY = ("usable", "answerable", "supported")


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
    # The keys of REASONS that its kind finds, from settled labels alone.
    faults: Collection[str]


def labels_on(case: CaseGold, trajectory: TrajectoryData[Any]) -> list[Label]:
    return [
        label
        for label in case.labels.values()
        if any(place.trajectory and place.trajectory.run == trajectory.run for place in label.subjects)
    ]


def reason_to_leave_out(
    case: CaseGold, trajectory: TrajectoryData[Any], faults: Collection[str]
) -> str | None:
    stands, seen, now = standing(case), trajectory.seen, case.data.record
    labels = labels_on(case, trajectory)
    holds = {
        "case_unusable": stands.status == Status.SENT_BACK
        or any(label.gold.value == "no" for label in _usability(case)),
        "case_unsettled": stands.status != Status.SETTLED or stands.grading != Grading.OPEN,
        # Readers passed the case as it is now, and a curator may have taken a leak or an identifier out.
        "case_changed": (presentation_digest(seen), seen.posed()) != (presentation_digest(now), now.posed()),
        "unsettled": any(_is_awaited(case, trajectory, label) for label in labels),
        "unread": not any(label.gold.state.settled for label in labels),
    }
    return next((reason for reason in REASONS if holds.get(reason) or reason in faults), None)


def provenance_of(case: CaseGold, trajectory: TrajectoryData[Any]) -> dict[str, Any]:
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
    of_case |= {str(label.gold.provenance) for label in _usability(case) if label.gold.provenance}
    source = weakest([*of_case, *(str(label.gold.provenance) for label in settled)])
    return {
        "provenance": source,
        "physician_adjudicated": source == Provenance.PHYSICIANS,
        "case_provenance": weakest(of_case),
        "labels": own,
    }


def _usability(case: CaseGold) -> list[Label]:
    return [label for label in case.labels.values() if label.kind.name in _USABILITY]


def _is_awaited(case: CaseGold, trajectory: TrajectoryData[Any], label: Label) -> bool:
    """By the protocol's depth, and not by what is asked: a reading plan may pass this trajectory over."""
    due = DEPTHS[: DEPTHS.index(case.data.protocol.depth) + 1]
    is_due = any(
        each.trajectory and each.trajectory.run == trajectory.run and each.depth in due
        for each in label.subjects
    )
    return label.gold.state == State.DISPUTED or (is_due and not label.gold.state.settled)


class Call(NamedTuple):
    name: str
    arguments: str
    result: str
    # The hashes of the pictures that came back.
    pictures: Sequence[str]


@dataclass
class Chat:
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
