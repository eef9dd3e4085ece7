"""What logs of OpenAI chat messages share, with tools or without: their runs, failures and messages."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from adjudication.trajectories.formats import model_named_by
from cases.formats.detection import JsonFile
from cases.formats.fields import Fields, as_text, id_in, is_absent
from scoring.text import normalise

# What stands in a text for a picture that was written into it.
_PICTURE = "[picture]"
_DATA_URL = re.compile(r"data:image/[\w.+-]{1,30};base64,(?>(?:[A-Za-z0-9+/=]++|\\/)*)")
_ROLES = {"human": "user", "ai": "assistant", "function": "tool", "developer": "system"}
FAILED = ("skipped", "error", "failed", "failure", "timeout")
_MODEL_FIELDS = ("model", "model_name")
LogRows = list[tuple[str, Fields]]


def rows_by_run(
    file: JsonFile, entries: Sequence[tuple[str, Any]], id_fields: Sequence[str]
) -> dict[tuple[str, str], LogRows]:
    """Each row after its case's id, by the run's name and its model."""
    models = {id_in(entry, _MODEL_FIELDS) for _, entry in entries} - {""}
    stated = id_in(file.whole, _MODEL_FIELDS) if isinstance(file.whole, dict) else ""
    # A row that failed often does not name its model.
    usual = models.pop() if len(models) == 1 else stated or model_named_by(file.name)
    runs: dict[tuple[str, str], LogRows] = defaultdict(list)
    for place, entry in entries:
        row = Fields(entry, place)
        if not (case_id := id_in(entry, id_fields)):
            raise row.error("case_id", f"give the conversation an id, under one of: {', '.join(id_fields)}.")
        model, trial = id_in(entry, _MODEL_FIELDS) or usual, id_in(entry, ["trial"]) or "0"
        runs[model if trial == "0" else f"{model} / trial {trial}", model].append((case_id, row))
    return runs


def failure_in(row: Fields) -> str:
    status, error = normalise(as_text(row.peek("status"))), row.peek("error")
    has_error = bool(error) and not is_absent(error)
    if status in FAILED or has_error:
        cause = as_text(error if has_error else row.peek("reason"))
        return ": ".join(filter(None, (status if status in FAILED else "", cause)))
    has_work = row.peek("messages") or row.peek("traj") or row.peek("model_answer") is not None
    return "" if has_work else "The log has no conversation and no answer."


@dataclass(frozen=True)
class ChatMessage:
    role: str
    text: str
    # Paths, web addresses and data URLs.
    pictures: list[str]
    # Whatever else it has, such as its calls.
    fields: Fields


def take_messages(row: Fields) -> list[ChatMessage]:
    return [_message(entry) for entry in row.children("messages") or row.children("traj")]


def _message(entry: Fields) -> ChatMessage:
    stated = entry.text("role").lower()
    role = _ROLES.get(stated, stated)
    if role not in ("system", "user", "assistant", "tool"):
        raise entry.error("role", f"“{stated[:40]}” is not one of: system, user, assistant, tool.")
    content = entry.take("content")
    is_parts = isinstance(content, list) and all(map(_is_part, content))
    texts, pictures = [], []
    for part in content if is_parts else [content]:
        if is_parts and (address := _address(part)):
            pictures.append(address)
        else:
            text = as_text(part.get("text", part) if is_parts else part)
            pictures += [address.replace("\\", "") for address in _DATA_URL.findall(text)]
            texts.append(without_pictures(text))
    return ChatMessage(role, "\n".join(filter(None, texts)).strip(), pictures, entry)


def _is_part(part: object) -> bool:
    """A tool's result may be any other list."""
    kind = part.get("type") if isinstance(part, dict) else None
    return kind in ("text", "input_text", "output_text", "refusal", "image", "image_url", "input_image")


def _address(part: dict[str, Any]) -> str:
    for name in ("image_url", "image", "url", "path"):
        value = part.get(name)
        address = value.get("url") if isinstance(value, dict) else value
        if isinstance(address, str) and not is_absent(address):
            return address.strip()
    return ""


def without_pictures(value: Any) -> Any:
    """A picture inside a text has not been cleaned of its metadata, so it is not stored there."""
    if isinstance(value, dict):
        return {name: without_pictures(member) for name, member in value.items()}
    if isinstance(value, list):
        return [without_pictures(member) for member in value]
    return _DATA_URL.sub(_PICTURE, value) if isinstance(value, str) else value
