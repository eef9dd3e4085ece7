"""What every kind's prompt for the language-model judge shares, and how the reply is read."""

import json
from collections.abc import Sequence
from typing import Any

from adjudication.episodes.replies import UnreadableReplyError, object_in
from adjudication.judges.verdicts import JudgedAnswer
from adjudication.trajectories.records import Remark
from scoring.text import UNSTORABLE

LONGEST_REASON = 500


class UnreadableGradesError(Exception):
    """Its message completes "The reply ...", and quotes nothing, since it may reach a blind reader."""


def as_messages(instructions: str, document: object) -> list[dict[str, str]]:
    # So that no answer can spell one of a chat template's special tokens.
    data = json.dumps(document, ensure_ascii=False, indent=1).replace("<", "\\u003c")
    return [{"role": "system", "content": instructions}, {"role": "user", "content": data}]


def object_of(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def given_for(text: str, answers: Sequence[JudgedAnswer]) -> list[tuple[JudgedAnswer, object]]:
    """All or nothing: a model that has lost one answer may have muddled the rest."""
    keys = keys_of(answers)
    try:
        document, _ = object_in(text, keys[0], _once_each)
    except UnreadableReplyError:
        if not any(bracket in text for bracket in "{["):
            raise UnreadableGradesError("is not JSON") from None
        document = {}
    if {key for key in document if key.startswith("answer_")} != set(keys):
        raise UnreadableGradesError("does not have one grade for each answer")
    return [(answer, document[key]) for key, answer in zip(keys, answers, strict=True)]


def keys_of(answers: Sequence[JudgedAnswer]) -> list[str]:
    return [f"answer_{number}" for number in range(1, len(answers) + 1)]


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise UnreadableGradesError("grades an answer twice")
    return found


def remark_on(answer: JudgedAnswer, score: int, sure: bool, reason: str) -> Remark:
    reason = " ".join(UNSTORABLE.sub("", reason).split())[:LONGEST_REASON]
    return Remark(kind=answer.kind.name, subject=answer.subject, score=score, sure=sure, reason=reason)
