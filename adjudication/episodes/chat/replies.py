"""Reading a chat completion, and telling a whole reply from one that the endpoint has spoilt."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from adjudication.episodes.chat import faults
from adjudication.episodes.chat.faults import Fault
from adjudication.episodes.replies import without_thinking

Message = Mapping[str, Any]
Format = Literal["json_schema", "json_object", "text"]

# By `finish_reason`, for which each server has words of its own.
_ENDINGS = {
    "length|max.*token|limit|context": faults.CUT_OFF,
    "filter|safety|recitation|block|prohibited|guardrail|sensitive": faults.FILTERED,
    "abort|error|cancel|time.?out|insufficient|interrupt|incomplete|malformed": faults.ABORTED,
}


@dataclass(frozen=True)
class Completion:
    text: str
    # None if the endpoint does not count them.
    input_tokens: int | None
    output_tokens: int | None
    # Why the model declined. Empty if it did not.
    refusal: str = ""
    format: Format = "text"
    # The options as they were sent, and what was done to each picture that had to change.
    request_fields: Mapping[str, Any] = field(default_factory=dict)
    changed_pictures: Sequence[str] = ()


def read_completion(document: Mapping[str, Any]) -> tuple[Completion | None, Fault | None]:
    """With a fault, the completion tells what was paid for, and is no answer. None if it is no completion."""
    match document:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            finish = str(choice.get("finish_reason") or "").casefold()
        case _:
            return None, None
    usage = document["usage"] if isinstance(document.get("usage"), dict) else {}
    text = _text_of(message.get("content"), "text")
    refusal = _text_of(message.get("refusal"), "refusal")
    if isinstance(message.get("content"), list):
        refusal = refusal or _text_of(message["content"], "refusal")
    if finish == "refusal":
        refusal = refusal or text or "No reason was given."
    fault = next((fault for words, fault in _ENDINGS.items() if re.search(words, finish)), None)
    if choice.get("error"):
        fault = faults.ABORTED
    if not (fault or refusal.strip() or without_thinking(text)):
        fault = faults.EMPTY
    counts = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    return Completion(text, *counts, refusal.strip()), fault


def _text_of(content: object, kind: str) -> str:
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict))
        # A part of another type, such as a thought, may have a text too.
        return "".join(
            _text_of(part.get(kind), kind) for part in parts if str(part.get("type", kind)).endswith(kind)
        )
    return storable_reply(content) if isinstance(content, str) else ""


def storable_reply(text: str) -> str:
    """Databases refuse NUL and half a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _count(tokens: object) -> int | None:
    return tokens if type(tokens) is int and 0 <= tokens < 2**31 else None
