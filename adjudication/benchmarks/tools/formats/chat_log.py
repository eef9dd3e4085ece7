"""The rows of an agent's log, and the OpenAI chat messages in them."""

import json
import re
from dataclasses import dataclass
from typing import Any

from cases.formats.fields import Fields, is_absent

# What stands in a text for a picture that was written into it.
PICTURE = "[picture]"
_DATA_URL = re.compile(r"data:image/[\w.+-]{1,30};base64,(?>(?:[A-Za-z0-9+/=]++|\\/)*)")
_ROLES = {"human": "user", "ai": "assistant", "function": "tool", "developer": "system"}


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


def as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without_pictures(value: Any) -> Any:
    """A picture inside a text has not been cleaned of its metadata, so it is not stored there."""
    if isinstance(value, dict):
        return {name: without_pictures(member) for name, member in value.items()}
    if isinstance(value, list):
        return [without_pictures(member) for member in value]
    return _DATA_URL.sub(PICTURE, value) if isinstance(value, str) else value


def question_in(row: Fields) -> dict[str, Any]:
    """What a row says of its question, as a line of a question file. It has nothing of the model's."""
    given = row.peek("input")
    given = given if isinstance(given, dict) else {"question": given}
    nested = given.get("question_data")
    stated = (nested if isinstance(nested, dict) else {}) | given | row.rest()
    asked = next((message for message in take_messages(row) if message.role == "user"), None)
    images = stated.get("images") or stated.get("image_paths") or stated.get("image_urls")
    return {
        "question": stated.get("question") or (asked and asked.text),
        "images": images or (asked and asked.pictures),
        # A log's "answer" may as well be the model's.
        "answer": stated.get("correct_answer"),
    } | {name: stated.get(name) for name in ("options", "explanation", "categories")}
