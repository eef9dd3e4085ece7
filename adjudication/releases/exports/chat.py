"""Messages in OpenAI's chat format, with images by their paths in the export."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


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
