"""One question for an agent that has tools, and its conversation about it."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Annotated, ClassVar, Literal, Self

from adjudication.benchmarks.multiple_choice.records import Chosen, QuestionCase
from adjudication.trajectories.records import BaseTrajectory
from cases.kind_parts import Part
from cases.record_base import Record, stored_as
from cases.records import BaseCase
from scoring.text import normalise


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

    holds_pictures: ClassVar[bool] = True

    kind: Literal["tools"] = "tools"
    messages: tuple[Message, ...]
    # The model's last words, and the option that they choose.
    answer: str = ""
    chosen: Chosen = Chosen()

    @property
    def calls(self) -> list[ToolCall]:
        return [call for message in self.messages for call in message.calls]

    def said_by_turn(self, pixels: Mapping[str, str]) -> Sequence[object]:
        turns: list[object] = []
        said: list[object] = []
        for message in self.messages:
            said.append([message.role, normalise(message.text), len(message.pictures)])
            for call in message.calls:
                words = [normalise(text) for text in (call.name, call.arguments, call.result or "")]
                turns.append([said, words, len(call.pictures)])
                said = []
        return [*turns, [said, normalise(self.answer)]]

    @property
    def pictures(self) -> list[str]:
        return self.pictures_apart_from(frozenset())

    def pictures_apart_from(self, units: Set[str]) -> list[str]:
        """Only a call that names its evidence is known to be made from no other."""
        shown = [sha256 for message in self.messages for sha256 in message.pictures]
        calls = (call for call in self.calls if not (call.evidence and units >= set(call.evidence)))
        return shown + [sha256 for call in calls for sha256 in call.pictures]

    def sifted(self, sift: Callable[[str, str], str]) -> Self:
        """A tool may answer from a hospital's database."""

        def call(each: ToolCall) -> ToolCall:
            said = {"arguments": each.arguments, "result": each.result}
            return each.model_copy(
                update={n: text and sift(text, "tools' calls") for n, text in said.items()}
            )

        def message(each: Message) -> Message:
            calls = tuple(map(call, each.calls))
            return each.model_copy(update={"text": sift(each.text, "messages"), "calls": calls})

        messages = tuple(map(message, self.messages))
        return self.model_copy(update={"messages": messages, "answer": sift(self.answer, "messages")})


class ToolCase(QuestionCase):
    """It has one stage."""

    required: ClassVar[dict[str, str]] = {}
    field_titles: ClassVar[dict[str, str]] = BaseCase.field_titles | {
        "section": "Section",
        "answer": "Open answer",
    }
    shares_material: ClassVar[bool] = True
    may_be_open: ClassVar[bool] = True

    kind: Literal["tools"] = "tools"
    history: str = ""
    section: str = ""
    # To a question without options, where one is known.
    answer: Annotated[str, stored_as("diagnosis")] = ""
    explanation: str = ""

    @property
    def plain_answer(self) -> str:
        return self.answer

    @property
    def filed_under(self) -> str:
        return self.section

    def own_texts(self) -> list[str]:
        return [*super().own_texts(), self.explanation]

    def own_parts(self) -> dict[str, Part]:
        return super().own_parts() | {"explanation": Part("Explanation", self.explanation)}
