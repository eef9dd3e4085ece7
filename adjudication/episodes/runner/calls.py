"""Buying a model's reply for one turn. Each is stored as it arrives, so that it is never bought twice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.pictures import Picture
from adjudication.episodes.chat.replies import Completion, Message
from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.player import CaseFailedError
from adjudication.episodes.replies import UnreadableReplyError
from cases.removed_images import shown_as
from cases.text_search.withholding import why_held_back
from projects.models import Project
from projects.purged_text import purged_texts
from projects.storage import open_blob

ASKS_PER_TURN = 3


class NoUsableReplyError(CaseFailedError):
    """The model's own failure, which counts as wrong."""


@dataclass(frozen=True)
class Question:
    # Gets the reply that is to be corrected, if there is one.
    conversation: Callable[[ModelCall | None], list[Message]]
    # Raises UnreadableReplyError.
    read: Callable[[str], object]
    schema: dict[str, Any] | None
    schema_name: str
    # Whether it adds to the conversation of the turn before.
    goes_on: bool


def last_call(episode: Episode, turn: int, client: ChatClient, question: Question) -> ModelCall:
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
    calls = list(standing.filter(turn=turn))
    while not calls or (calls[-1].problem and len(calls) < ASKS_PER_TURN):
        # A correction adds two messages to its turn's first request, as a turn does to that of the last.
        shorter = calls[0] if calls else standing.filter(turn=turn - 1).first() if question.goes_on else None
        completion = client.complete(
            question.conversation(calls[-1] if calls else None),
            question.schema,
            question.schema_name,
            tokens_before=shorter.input_tokens if shorter else None,
            wasted=store,
        )
        # It is judged as it will be stored and played.
        completion = replace(completion, text=purged_texts(episode.play.run.project).cleaned(completion.text))
        calls.append(store(completion, _problem_with(completion, question.read), is_written_off=False))
    return calls[-1]


def check_usable(call: ModelCall) -> None:
    if call.problem:
        raise NoUsableReplyError(f"Turn {call.turn} had {ASKS_PER_TURN} unusable replies. {call.problem}")


def details_of(call: ModelCall, prompt_kind: str, prompt_text: str) -> dict[str, Any]:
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


def stored_image(project: Project, sha256: str) -> Picture:
    """Every picture that a model gets comes from here."""
    sha256 = shown_as(project, sha256) or ""
    if reason := why_held_back(project, [sha256]) if sha256 else "One of its images has been purged.":
        raise CaseFailedError(reason)
    try:
        with open_blob(sha256) as file:
            return Picture(project.images.get(sha256=sha256).media_type, file.read())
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
