"""A tool-calling conversation about one question."""

from typing import Literal

from adjudication.benchmarks.staged.records import Chosen
from cases.records import Record


class ToolCall(Record):
    id: str = ""
    name: str
    # As the model wrote them, which is usually JSON.
    arguments: str = ""
    # None if the log has no result for it.
    result: str | None = None
    # The hashes of the pictures that came back.
    pictures: tuple[str, ...] = ()
    # The ids of the case's units that the arguments name.
    evidence: tuple[str, ...] = ()


class Message(Record):
    role: Literal["user", "assistant"]
    text: str = ""
    pictures: tuple[str, ...] = ()
    calls: tuple[ToolCall, ...] = ()


class ToolTrajectory(Record):
    """System prompts name the model too easily, so they are kept in the trajectory's ``extra``."""

    kind: Literal["tools"] = "tools"
    version: Literal[1] = 1
    messages: tuple[Message, ...]
    # The model's last words, and the option that they choose.
    answer: str = ""
    chosen: Chosen = Chosen()

    @property
    def calls(self) -> list[ToolCall]:
        return [call for message in self.messages for call in message.calls]

    @property
    def pictures(self) -> list[str]:
        shown = [sha256 for message in self.messages for sha256 in message.pictures]
        return shown + [sha256 for call in self.calls for sha256 in call.pictures]
