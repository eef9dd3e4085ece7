"""A model's conversation about one case. Each reply is stored as it arrives, and never bought twice."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from adjudication.episodes import engine
from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.messages import ChatPicture, Completion, Message
from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.player import (
    Ask,
    CaseFailedError,
    MessagePart,
    ParsedReply,
    Prompts,
    Script,
    ScriptMessage,
    ScriptReply,
)
from adjudication.episodes.replies import UnreadableReplyError, reply_in, without_thinking
from adjudication.episodes.rules import Observation, Position
from adjudication.episodes.withheld import redactor_of
from adjudication.trajectories.records import PASSIVE_SETTINGS
from cases.removed_images import shown_as
from cases.text_search.withholding import why_held_back
from projects.models import Project
from projects.purged_text import purged_texts
from projects.storage import open_blob
from scoring.text_tables import under_heading

ASKS_PER_TURN = 3

# Enough of an unusable reply to show the model what it did.
_LONGEST_ECHO = 2000

# From an image's number in the episode to the picture.
_Images = Callable[[int], ChatPicture]


class NoUsableReplyError(CaseFailedError):
    """The model's own failure, which counts as wrong."""


def play_episode(episode: Episode, client: ChatClient, recorded: Mapping[str, Any]) -> None:
    position, prompts = episode.position, _EpisodePrompts(recorded)
    while not position.is_over:
        call, seen = _usable_call(episode, position, client, prompts), position.observation(position.turn)
        details = _details_of(call, _closing_prompt(seen), redactor_of(episode)(prompts.text_of(seen)))
        position = engine.step(episode, position.turn, reply_in(call.text), details)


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


@dataclass(frozen=True)
class _Asking:
    # Gets the reply that is to be corrected, if there is one.
    conversation: Callable[[ModelCall | None], list[Message]]
    # Raises UnreadableReplyError.
    read: Callable[[str], object]
    schema: dict[str, Any] | None
    schema_name: str
    # Whether it adds to the conversation of the turn before.
    goes_on: bool


def _last_call(episode: Episode, turn: int, client: ChatClient, question: _Asking) -> ModelCall:
    """The usable reply, or the last of too many unusable ones. An endpoint's fault uses up no try."""

    def store(completion: Completion, problem: str, *, is_written_off: bool = True) -> ModelCall:
        return episode.calls.create(
            turn=turn,
            text=completion.text,
            problem=problem,
            response_format=completion.format,
            request_fields=completion.request_fields,
            changed_pictures=completion.changed_pictures,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
            is_written_off=is_written_off,
        )

    standing = episode.calls.filter(is_written_off=False)
    calls, redact = list(standing.filter(turn=turn)), redactor_of(episode)
    while not calls or (calls[-1].problem and len(calls) < ASKS_PER_TURN):
        # A correction adds two messages to its turn's first request, as a turn does to that of the last.
        shorter = calls[0] if calls else standing.filter(turn=turn - 1).first() if question.goes_on else None
        completion = client.complete(
            [_redacted(each, redact) for each in question.conversation(calls[-1] if calls else None)],
            question.schema,
            question.schema_name,
            tokens_before=shorter.input_tokens if shorter else None,
            wasted=store,
        )
        # It is judged as it will be stored and played.
        completion = replace(completion, text=purged_texts(episode.play.run.project).cleaned(completion.text))
        calls.append(store(completion, _problem_with(completion, question.read), is_written_off=False))
    return calls[-1]


def _redacted(message: Message, redact: Callable[[str], str]) -> Message:
    if message["role"] != "user":
        return message
    if isinstance(content := message["content"], str):
        return {**message, "content": redact(content)}
    parts = [each | {"text": redact(each["text"])} if isinstance(each, dict) else each for each in content]
    return {**message, "content": parts}


def _check_usable(call: ModelCall) -> None:
    if call.problem:
        raise NoUsableReplyError(f"Turn {call.turn} had {ASKS_PER_TURN} unusable replies. {call.problem}")


def _details_of(call: ModelCall, prompt_kind: str, prompt_text: str) -> dict[str, Any]:
    """Under the names that an imported trajectory has, where it has one."""
    return {
        "prompt_kind": prompt_kind,
        "prompt_text": prompt_text,
        "raw_model_text": call.text,
        "response_format": call.response_format,
        "request_fields": call.request_fields,
        "changed_pictures": call.changed_pictures,
        "usage": {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens},
    }


def stored_image(project: Project, sha256: str) -> ChatPicture:
    """Every picture that a model gets comes from here."""
    sha256 = shown_as(project, sha256) or ""
    if reason := why_held_back(project, [sha256]) if sha256 else "One of its images has been purged.":
        raise CaseFailedError(reason)
    try:
        with open_blob(sha256) as file:
            return ChatPicture(project.images.get(sha256=sha256).media_type, file.read())
    except FileNotFoundError:
        raise CaseFailedError(
            "One of its images is missing from the server. Import the case again."
        ) from None


def _problem_with(completion: Completion, read: Callable[[str], object]) -> str:
    if completion.refusal:
        return f"It was a refusal: “{completion.refusal}”"
    try:
        read(completion.text)
    except UnreadableReplyError as error:
        return str(error)
    return ""


def _closing_prompt(seen: Observation) -> str:
    """The name of the prompt that closes a turn."""
    if seen.may_request:
        return "request"
    if seen.setting in PASSIVE_SETTINGS:
        return "final" if seen.is_last else "interim"
    return "forced_stop"


@dataclass(frozen=True)
class _EpisodePrompts(Prompts):
    """All that a model learns of a case comes from the engine's observations."""

    def schema(self, seen: Observation) -> dict[str, Any]:
        schema: dict[str, Any] = json.loads(self.recorded["schema"])
        if not seen.may_request:
            schema["properties"]["action"]["enum"] = ["stop"]
        return schema

    def conversation(
        self, seen: Sequence[Observation], said: Sequence[str], images: _Images
    ) -> list[Message]:
        """``said`` has the model's replies to all but the last observation."""
        messages: list[Message] = [{"role": "system", "content": self.recorded["system"]}]
        for observation, reply in zip(seen, [*said, None], strict=True):
            messages.append({"role": "user", "content": self._content(observation, images)})
            if reply is not None:
                messages.append({"role": "assistant", "content": without_thinking(reply)})
        return messages

    def correction(self, reply: str, problem: str) -> list[Message]:
        return _correction(reply, self.say("unusable", problem=problem))

    def text_of(self, seen: Observation) -> str:
        return "\n\n".join(part if isinstance(part, str) else f"[image {part}]" for part in self._parts(seen))

    def _content(self, seen: Observation, images: _Images) -> str | list[object]:
        if not any(granted.images for granted in seen.evidence):
            # A model without vision may take nothing but a string.
            return self.text_of(seen)
        return [
            {"type": "text", "text": part} if isinstance(part, str) else images(part)
            for part in self._parts(seen)
        ]

    def _parts(self, seen: Observation) -> list[str | int]:
        """Texts, and the numbers of images."""
        parts: list[str | int] = []
        if seen.turn == 1:
            parts.append(self.say("history", history=seen.history))
        if seen.turn == 1 and seen.may_request:
            parts.append(self.say("hidden", hidden_units=seen.hidden_units))
            parts += [self.say("priors", priors=_listed(seen.priors))] if seen.priors else []
        if seen.matched is False:
            parts.append(self.say("unmatched"))
        for granted in seen.evidence:
            parts += under_heading(self.say("evidence", description=granted.description), granted.text)
            for number in granted.images:
                # Only a run that points needs to tell its images apart.
                parts += [self.say("image", number=number)] if "image" in self.recorded["turn"] else []
                parts.append(number)
            parts += [self.say("findings", findings=_listed(granted.findings))] if granted.findings else []
        return [
            *parts,
            self.say(_closing_prompt(seen), requests_left=seen.requests_left, budget=seen.budget),
        ]


def _correction(reply: str, complaint: str) -> list[Message]:
    return [
        # Some endpoints refuse an empty message.
        {"role": "assistant", "content": without_thinking(reply)[:_LONGEST_ECHO] or "…"},
        {"role": "user", "content": complaint},
    ]


def _listed(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _usable_call(
    episode: Episode, position: Position, client: ChatClient, prompts: _EpisodePrompts
) -> ModelCall:
    seen = [position.observation(turn) for turn in range(1, position.turn + 1)]
    said = [turn.details["raw_model_text"] for turn in position.turns]

    def image(number: int) -> ChatPicture:
        return stored_image(episode.play.run.project, position.pictures[number - 1])

    def conversation(unusable: ModelCall | None) -> list[Message]:
        messages = prompts.conversation(seen, said, image)
        if unusable:
            messages += prompts.correction(unusable.text, unusable.problem)
        return messages

    question = _Asking(conversation, reply_in, prompts.schema(seen[-1]), "workup_turn", goes_on=True)
    call = _last_call(episode, position.turn, client, question)
    _check_usable(call)
    return call


def _answer(episode: Episode, turn: int, ask: Ask, client: ChatClient, words: Prompts) -> ScriptReply:
    def conversation(unusable: ModelCall | None) -> list[Message]:
        messages: list[Message] = [{"role": "system", "content": words.recorded["system"]}]
        messages += (_message(episode.play.run.project, said) for said in ask.conversation)
        if unusable:
            messages += _correction(unusable.text, words.say("unusable", problem=unusable.problem))
        return messages

    question = _Asking(conversation, ask.read, ask.schema, ask.schema_name, goes_on=len(ask.conversation) > 1)
    call = _last_call(episode, turn, client, question)
    if ask.is_vital:
        _check_usable(call)
    reading = ParsedReply(None) if call.problem else ask.read(call.text)
    details = _details_of(call, ask.name, redactor_of(episode)(_text_of(ask.conversation[-1].parts)))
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
