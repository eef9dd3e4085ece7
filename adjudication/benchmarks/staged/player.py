"""Staged questions: the scenario, and then each question in turn, in one conversation."""

from collections.abc import Iterable, Mapping
from functools import partial

from adjudication.benchmarks.multiple_choice.letters import (
    boxed_letter,
    letter_of,
    stated_letter,
    with_options,
)
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory, StageReply
from adjudication.episodes.player import (
    Ask,
    CaseFailedError,
    MessagePart,
    ParsedReply,
    Player,
    Prompts,
    Script,
    ScriptMessage,
    read_prompts,
)
from adjudication.episodes.replies import UnreadableReplyError, without_thinking
from cases.evidence import Evidence

PROMPT_VERSION = "1"


def _in_stages(case: StagedCase, words: Prompts) -> Script[StagedTrajectory]:
    if not case.stages or not all(stage.options for stage in case.stages):
        raise CaseFailedError("It has no question, or a question without options. Correct it in the editor.")
    conversation: list[ScriptMessage] = []
    replies = []
    opening = [words.say("scenario", scenario=case.history), *_shown(case.opening_units, words)]
    for number, stage in enumerate(case.stages, 1):
        question = words.say("question", number=number, question=with_options(stage.question, stage.options))
        parts = [question, *_shown(case.units_of(stage), words), words.say("answer")]
        conversation.append(ScriptMessage("user", parts if conversation else opening + parts))
        # The benchmark counts an unreadable answer as wrong. Failing the case would cost the others too.
        answer = yield Ask(
            "stage", tuple(conversation), partial(read_letter, options=stage.options), is_vital=False
        )
        conversation.append(ScriptMessage("assistant", [answer.text]))
        letter = answer.value or ""
        replies.append(
            StageReply(
                stage=stage.id,
                letter=letter,
                option=stage.options.get(letter, ""),
                response=answer.text,
                error=answer.problem,
            )
        )
    return StagedTrajectory(replies=tuple(replies))


def read_letter(reply: str, options: Mapping[str, str]) -> ParsedReply:
    text = without_thinking(reply)
    if boxed := boxed_letter(text):
        if boxed not in options:
            raise UnreadableReplyError(f"{boxed} is not one of the options.")
        return ParsedReply(boxed)
    if letter := _unboxed_letter(text, options):
        return ParsedReply(letter, ["The letter was not in a box."])
    raise UnreadableReplyError("The reply has no letter in a box.")


def _unboxed_letter(text: str, options: Mapping[str, str]) -> str:
    """Only from a closing line, since reasoning also names the options that it rejects."""
    earlier, _, last = text.rpartition("\n")
    if "answer" in last.casefold():
        return stated_letter(last, options)
    return letter_of(last, options) if last and not earlier else ""


def _shown(units: Iterable[Evidence], words: Prompts) -> list[MessagePart]:
    """A picture's caption says what it shows, so only a table comes with its own."""
    placed = (unit for unit in units if not unit.is_unplaced)
    return [part for unit in placed for part in words.unit(unit, "" if unit.pictures else unit.caption)]


PLAYER = Player(
    settings={"staged": "staged"},
    sends="scenarios, questions, figures and tables",
    prompts=lambda setting: read_prompts(__file__, PROMPT_VERSION),
    scripts={"staged": _in_stages},
)
