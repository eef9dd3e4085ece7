"""A model plays one episode. Each reply is stored as it arrives, and played from there."""

from functools import partial

from adjudication.episodes import engine
from adjudication.episodes.chat.client import ChatClient, Completion
from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.protocol import Position
from adjudication.episodes.repairing import UnreadableReplyError, reply_in
from adjudication.episodes.runner.prompting import Prompts, kind_of
from projects.blobs import open_blob
from projects.models import Project
from projects.transactions import writing
from scoring.errors import InputError

ASKS_PER_TURN = 3


class CaseFailedError(InputError):
    """This case cannot be finished, though others may be."""


def play_episode(episode: Episode, client: ChatClient, prompts: Prompts) -> None:
    position = episode.position
    while not position.is_over:
        call, seen = _usable_call(episode, position, client, prompts), position.observation(position.turn)
        # Under the names of DDx-TRACE's files, where those have one.
        details = {
            "prompt_kind": kind_of(seen),
            "prompt_text": prompts.text_of(seen),
            "raw_model_text": call.text,
            "response_format": call.response_format,
            "usage": {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens},
        }
        position = engine.step(episode, position.turn, reply_in(call.text), details)


def fail_episode(episode: Episode, error: str) -> None:
    with writing(episode.play.run.project):
        episode.calls.exclude(problem="").update(is_written_off=True)
        engine.fail(episode, error)


def _usable_call(episode: Episode, position: Position, client: ChatClient, prompts: Prompts) -> ModelCall:
    calls = list(episode.calls.filter(turn=position.turn, is_written_off=False))
    seen = [position.observation(turn) for turn in range(1, position.turn + 1)]
    said = [turn.details["raw_model_text"] for turn in position.turns]
    images = partial(_image, episode.play.run.project, position)
    while not calls or calls[-1].problem:
        if len(calls) >= ASKS_PER_TURN:
            raise CaseFailedError(
                f"Turn {position.turn} had {len(calls)} unusable replies. {calls[-1].problem}"
            )
        messages = prompts.conversation(seen, said, images)
        if calls:
            messages += prompts.correction(calls[-1].text, calls[-1].problem)
        completion = client.complete(messages, prompts.schema(seen[-1]), "workup_turn")
        call = episode.calls.create(
            turn=position.turn,
            text=completion.text,
            problem=_problem_with(completion),
            response_format=completion.format,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        calls.append(call)
    return calls[-1]


def _problem_with(completion: Completion) -> str:
    if completion.refusal:
        return f"It was a refusal: “{completion.refusal}”"
    try:
        reply_in(completion.text)
    except UnreadableReplyError as error:
        return "The reply was cut off at the limit on output tokens." if completion.cut_short else str(error)
    return ""


def _image(project: Project, position: Position, number: int) -> tuple[str, bytes]:
    sha256 = position.pictures[number - 1]
    try:
        with open_blob(sha256) as file:
            return project.images.get(sha256=sha256).media_type, file.read()
    except FileNotFoundError:
        raise CaseFailedError(
            "One of its images is missing from the server. Import the case again."
        ) from None
