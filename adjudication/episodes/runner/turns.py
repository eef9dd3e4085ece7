"""A model works one case up. Each reply is stored as it arrives, and played from there."""

from collections.abc import Mapping
from typing import Any

from adjudication.episodes import engine
from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.pictures import Picture
from adjudication.episodes.chat.replies import Message
from adjudication.episodes.models import Episode, ModelCall
from adjudication.episodes.replies import reply_in
from adjudication.episodes.rules import Position
from adjudication.episodes.runner.calls import Question, check_usable, details_of, last_call, stored_image
from adjudication.episodes.runner.prompting import _closing_prompt, _EpisodePrompts


def play_episode(episode: Episode, client: ChatClient, recorded: Mapping[str, Any]) -> None:
    position, prompts = episode.position, _EpisodePrompts(recorded)
    while not position.is_over:
        call, seen = _usable_call(episode, position, client, prompts), position.observation(position.turn)
        details = details_of(call, _closing_prompt(seen), prompts.text_of(seen))
        position = engine.step(episode, position.turn, reply_in(call.text), details)


def _usable_call(
    episode: Episode, position: Position, client: ChatClient, prompts: _EpisodePrompts
) -> ModelCall:
    seen = [position.observation(turn) for turn in range(1, position.turn + 1)]
    said = [turn.details["raw_model_text"] for turn in position.turns]

    def image(number: int) -> Picture:
        return stored_image(episode.play.run.project, position.pictures[number - 1])

    def conversation(unusable: ModelCall | None) -> list[Message]:
        messages = prompts.conversation(seen, said, image)
        if unusable:
            messages += prompts.correction(unusable.text, unusable.problem)
        return messages

    question = Question(conversation, reply_in, prompts.schema(seen[-1]), "workup_turn", goes_on=True)
    call = last_call(episode, position.turn, client, question)
    check_usable(call)
    return call
