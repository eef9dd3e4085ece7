"""A tool-calling conversation about one question."""

from typing import ClassVar, Literal

from adjudication.benchmarks.multiple_choice.records import Chosen, QuestionCase
from adjudication.trajectories.records import BaseTrajectory
from cases.records import Part, Record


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


class ToolTrajectory(BaseTrajectory):
    """System prompts name the model too easily, so they are kept in the trajectory's ``extra``."""

    kind: Literal["tools"] = "tools"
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


class ToolCase(QuestionCase):
    """It has one stage. If that has no options, ``diagnosis`` holds the answer, where one is known."""

    required: ClassVar[dict[str, str]] = {}
    shares_material: ClassVar[bool] = True
    may_be_open: ClassVar[bool] = True

    kind: Literal["tools"] = "tools"
    history: str = ""
    explanation: str = ""

    @property
    def headline(self) -> str:
        return self.title or next((stage.question for stage in self.stages), "")

    def own_texts(self) -> list[str]:
        return [*super().own_texts(), self.explanation]

    def own_parts(self) -> dict[str, Part]:
        return super().own_parts() | {"explanation": Part("Explanation", self.explanation)}
