"""Buying a model's reply for one turn. Each is stored as it arrives, so that it is never bought twice."""

from collections.abc import Callable
from typing import Any

from adjudication.episodes import engine
from adjudication.episodes.chat.client import Completion
from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.repairing import UnreadableReplyError
from adjudication.episodes.scripts.script import CaseFailedError
from projects.blobs import open_blob
from projects.models import Project
from projects.transactions import writing

ASKS_PER_TURN = 3


def last_call(
    episode: Episode,
    turn: int,
    ask: Callable[[ModelCall | None], Completion],
    read: Callable[[str], object],
) -> ModelCall:
    """The usable reply, or the last of too many unusable ones. ``ask`` gets the one to be corrected."""
    calls = list(episode.calls.filter(turn=turn, is_written_off=False))
    while not calls or (calls[-1].problem and len(calls) < ASKS_PER_TURN):
        completion = ask(calls[-1] if calls else None)
        call = episode.calls.create(
            turn=turn,
            text=completion.text,
            problem=_problem_with(completion, read),
            response_format=completion.format,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        calls.append(call)
    return calls[-1]


def check_usable(call: ModelCall) -> None:
    if call.problem:
        raise CaseFailedError(f"Turn {call.turn} had {ASKS_PER_TURN} unusable replies. {call.problem}")


def details_of(call: ModelCall, prompt_kind: str, prompt_text: str) -> dict[str, Any]:
    """Under the names of DDx-TRACE's files, where those have one."""
    return {
        "prompt_kind": prompt_kind,
        "prompt_text": prompt_text,
        "raw_model_text": call.text,
        "response_format": call.response_format,
        "usage": {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens},
    }


def fail_episode(episode: Episode, error: str) -> None:
    with writing(episode.play.run.project):
        # A finished turn stands even without a usable reply, since the later ones followed from it.
        episode.calls.filter(turn__gt=len(episode.turns)).exclude(problem="").update(is_written_off=True)
        engine.fail(episode, error)


def stored_image(project: Project, sha256: str) -> tuple[str, bytes]:
    """Its media type and bytes."""
    try:
        with open_blob(sha256) as file:
            return project.images.get(sha256=sha256).media_type, file.read()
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
        return "The reply was cut off at the limit on output tokens." if completion.cut_short else str(error)
    return ""
