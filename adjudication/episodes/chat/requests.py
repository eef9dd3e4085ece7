"""One request to a model, and the plainer forms of it that an endpoint may insist on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from adjudication.episodes.chat.pictures import LIMITS, Limit, Picture, fitted
from adjudication.episodes.chat.replies import Format, Message

_PLAINER: dict[Format, Format] = {"json_schema": "json_object", "json_object": "text"}
_PADDING = "Read all of the following."


@dataclass(frozen=True)
class Request:
    model: str
    messages: Sequence[Message]
    schema: dict[str, Any] | None
    schema_name: str
    format: Format
    # With `image_detail`, which goes with each picture.
    fields: Mapping[str, Any]
    limit: Limit | None = None

    @property
    def body(self) -> dict[str, Any]:
        fields = dict(self.fields)
        detail, pictures = fields.pop("image_detail", None), (picture for picture, _ in self._pictures)

        def sendable(content: str | Sequence[object]) -> object:
            if isinstance(content, str):
                return content
            return [next(pictures).as_part(detail) if isinstance(p, Picture) else p for p in content]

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
        later = LIMITS[LIMITS.index(self.limit) + 1 :] if self.limit else LIMITS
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
    def _pictures(self) -> list[tuple[Picture, str]]:
        parts = (p for each in self.messages if not isinstance(each["content"], str) for p in each["content"])
        return [fitted(part, self.limit) for part in parts if isinstance(part, Picture)]


def _with_schema_in_words(messages: Sequence[Message], schema: dict[str, Any]) -> list[Message]:
    """JSON mode does not carry the schema, and OpenAI refuses it unless a message mentions JSON."""
    words = f"Reply with one JSON object that fits this JSON Schema, and nothing else: {json.dumps(schema)}"
    match messages:
        case [{"role": "system", "content": str(content)}, *rest]:
            return [{"role": "system", "content": f"{content}\n\n{words}"}, *rest]
    return [{"role": "system", "content": words}, *messages]
