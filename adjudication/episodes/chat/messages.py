"""What goes to an endpoint, in the plainer forms that it may insist on, and how its reply is read."""

import io
import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from PIL import Image

from adjudication.episodes.chat import faults
from adjudication.episodes.chat.faults import Fault
from adjudication.episodes.replies import without_thinking
from cases.formats.pictures import as_shown
from cases.shown_pictures import shrunk

Message = Mapping[str, Any]
Format = Literal["json_schema", "json_object", "text"]

# By `finish_reason`, for which each server has words of its own.
_ENDINGS = {
    "length|max.*token|limit|context": faults.CUT_OFF,
    "filter|safety|recitation|block|prohibited|guardrail|sensitive": faults.FILTERED,
    "abort|error|cancel|time.?out|insufficient|interrupt|incomplete|malformed": faults.ABORTED,
}

_PLAINER: dict[Format, Format] = {"json_schema": "json_object", "json_object": "text"}
_PADDING = "Read all of the following."


class _SizeLimit(NamedTuple):
    side: int
    size: int


# Tried in turn after a refusal. The first is Anthropic's, whose 5 MB are counted in base64.
# A picture that was smaller than the last would be no fair test of the model.
_SIZE_LIMITS = (
    _SizeLimit(2000, 3_700_000),
    _SizeLimit(2000, 1_000_000),
    _SizeLimit(1500, 300_000),
    _SizeLimit(1000, 100_000),
)


@dataclass(frozen=True)
class ChatPicture:
    """A part of a message's content."""

    media_type: str
    data: bytes

    def as_part(self, detail: str | None) -> dict[str, Any]:
        url = f"data:{self.media_type};base64,{b64encode(self.data).decode()}"
        return {"type": "image_url", "image_url": {"url": url, **({"detail": detail} if detail else {})}}


def _fitted(picture: ChatPicture, limit: _SizeLimit | None) -> tuple[ChatPicture, str]:
    """Also says what was changed, if anything was."""
    sent = ChatPicture(picture.media_type, as_shown(picture.data))
    image: Image.Image = Image.open(io.BytesIO(sent.data))
    if limit and not _fits(image, sent, limit):
        image = shrunk(image, limit.side)
        sent = _saved(image, "PNG", compress_level=3)
        for quality in (92, 80):
            if not _fits(image, sent, limit):
                sent = _saved(image, "JPEG", quality=quality)
    return sent, "" if sent == picture else f"{_described(picture)} sent as {_described(sent)}"


def _fits(image: Image.Image, picture: ChatPicture, limit: _SizeLimit) -> bool:
    return max(image.size) <= limit.side and len(picture.data) <= limit.size


def _saved(image: Image.Image, kind: str, **options: int) -> ChatPicture:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return ChatPicture(Image.MIME[kind], buffer.getvalue())


def _described(picture: ChatPicture) -> str:
    image = Image.open(io.BytesIO(picture.data))
    depth = "16-bit " if image.mode.startswith("I") else ""
    return f"{image.width}x{image.height} {depth}{picture.media_type.removeprefix('image/').upper()}"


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


@dataclass(frozen=True)
class ChatRequest:
    model: str
    messages: Sequence[Message]
    schema: dict[str, Any] | None
    schema_name: str
    format: Format
    # With `image_detail`, which goes with each picture.
    fields: Mapping[str, Any]
    limit: _SizeLimit | None = None

    @property
    def body(self) -> dict[str, Any]:
        fields = dict(self.fields)
        detail, pictures = fields.pop("image_detail", None), (picture for picture, _ in self._pictures)

        def sendable(content: str | Sequence[object]) -> object:
            if isinstance(content, str):
                return content
            return [next(pictures).as_part(detail) if isinstance(p, ChatPicture) else p for p in content]

        messages: list[Message] = [{**each, "content": sendable(each["content"])} for each in self.messages]
        if self.schema and self.format == "json_schema":
            described = {"name": self.schema_name, "schema": self.schema, "strict": True}
            fields["response_format"] = {"type": self.format, "json_schema": described}
        elif self.schema:
            messages = _with_schema_in_words(messages, self.schema)
            fields |= {"response_format": {"type": self.format}} if self.format != "text" else {}
        return fields | {"model": self.model, "messages": messages}

    @property
    def changed_pictures(self) -> list[str]:
        return [f"Image {number}: {how}" for number, (_, how) in enumerate(self._pictures, 1) if how]

    def in_plainer_format(self) -> Self | None:
        return replace(self, format=_PLAINER[self.format]) if self.format in _PLAINER else None

    def with_smaller_pictures(self) -> Self | None:
        later = _SIZE_LIMITS[_SIZE_LIMITS.index(self.limit) + 1 :] if self.limit else _SIZE_LIMITS
        tries = (replace(self, limit=limit) for limit in later)
        return next((each for each in tries if each._pictures != self._pictures), None)

    def renamed(self, names: Mapping[str, str | None]) -> Self:
        """A field whose new name is None is left out."""
        fields = {new: value for old, value in self.fields.items() if (new := names.get(old, old))}
        return replace(self, fields=fields)

    def padded(self) -> Self:
        """The same with a few more words at the start of the case."""
        messages = list(self.messages)
        first = next(place for place, message in enumerate(messages) if message["role"] == "user")
        content = messages[first]["content"]
        padded = (
            f"{_PADDING}\n\n{content}"
            if isinstance(content, str)
            else [{"type": "text", "text": _PADDING}, *content]
        )
        messages[first] = {"role": "user", "content": padded}
        return replace(self, messages=messages)

    def with_little_room(self) -> Self:
        limit = "max_completion_tokens" if "max_completion_tokens" in self.fields else "max_tokens"
        return replace(self, fields={**self.fields, limit: 16})

    @cached_property
    def _pictures(self) -> list[tuple[ChatPicture, str]]:
        parts = (p for each in self.messages if not isinstance(each["content"], str) for p in each["content"])
        return [_fitted(part, self.limit) for part in parts if isinstance(part, ChatPicture)]


def _with_schema_in_words(messages: Sequence[Message], schema: dict[str, Any]) -> list[Message]:
    """JSON mode does not carry the schema, and OpenAI refuses it unless a message mentions JSON."""
    words = f"Reply with one JSON object that fits this JSON Schema, and nothing else: {json.dumps(schema)}"
    match messages:
        case [{"role": "system", "content": str(content)}, *rest]:
            return [{"role": "system", "content": f"{content}\n\n{words}"}, *rest]
    return [{"role": "system", "content": words}, *messages]
