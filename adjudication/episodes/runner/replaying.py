"""A model plays one case by script. The script always starts afresh, and gets the stored replies first."""

from collections.abc import Callable, Sequence
from typing import Any

from adjudication.episodes import engine
from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.replies import Message
from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.player import (
    Ask,
    MessagePart,
    ParsedReply,
    Prompts,
    Script,
    ScriptMessage,
    ScriptReply,
)
from adjudication.episodes.replies import without_thinking
from adjudication.episodes.runner.calls import Question, check_usable, details_of, last_call, stored_image
from adjudication.episodes.runner.prompting import correction
from projects.models import Project


def play_script(
    episode: Episode, client: ChatClient, start: Callable[[Any, Prompts], Script[Any]], words: Prompts
) -> None:
    """The script always starts afresh, and gets the stored replies first."""
    script = start(episode.pinned, words)
    ask, turn = next(script), 1
    while True:
        answer = _answer(episode, turn, ask, client, words)
        try:
            ask, turn = script.send(answer), turn + 1
        except StopIteration as end:
            engine.end_script(episode, end.value)
            return


def _answer(episode: Episode, turn: int, ask: Ask, client: ChatClient, words: Prompts) -> ScriptReply:
    def conversation(unusable: ModelCall | None) -> list[Message]:
        messages: list[Message] = [{"role": "system", "content": words.recorded["system"]}]
        messages += (_message(episode.play.run.project, said) for said in ask.conversation)
        if unusable:
            messages += correction(unusable.text, words.say("unusable", problem=unusable.problem))
        return messages

    question = Question(
        conversation, ask.read, ask.schema, ask.schema_name, goes_on=len(ask.conversation) > 1
    )
    call = last_call(episode, turn, client, question)
    if ask.is_vital:
        check_usable(call)
    reading = ParsedReply(None) if call.problem else ask.read(call.text)
    details = details_of(call, ask.name, _text_of(ask.conversation[-1].parts))
    engine.note_turn(
        episode, turn, details | {"parse_warning": call.problem or " ".join(reading.repairs) or None}
    )
    return ScriptReply(call.text, reading.value, call.problem)


def _message(project: Project, said: ScriptMessage) -> Message:
    if said.role == "assistant":
        # Some endpoints refuse an empty message.
        return {"role": said.role, "content": without_thinking(_text_of(said.parts)) or "…"}
    if all(isinstance(part, str) for part in said.parts):
        # A model without vision may take nothing but a string.
        return {"role": said.role, "content": _text_of(said.parts)}
    content = [
        {"type": "text", "text": part} if isinstance(part, str) else stored_image(project, *part)
        for part in said.parts
    ]
    return {"role": said.role, "content": content}


def _text_of(parts: Sequence[MessagePart]) -> str:
    return "\n\n".join(part if isinstance(part, str) else "[image]" for part in parts)
