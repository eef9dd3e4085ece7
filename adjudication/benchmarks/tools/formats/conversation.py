"""One conversation of a log: its calls paired with their results, its pictures, and the answer."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from adjudication.benchmarks.multiple_choice.records import Chosen
from adjudication.benchmarks.tools.formats.chat_log import (
    ChatMessage,
    as_text,
    take_messages,
    without_pictures,
)
from adjudication.benchmarks.tools.records import Message, ToolCall, ToolCase, ToolTrajectory
from adjudication.benchmarks.workup.formats.ddx_trace_evidence import PictureSource
from adjudication.trajectories.formats.run_file import ReadTrajectory
from cases.formats.fields import Fields
from cases.identifiers.file_names import neutral_name, quotable
from cases.records import Evidence
from scoring.errors import InputError
from scoring.letters import stated_letter, with_options
from scoring.text import normalise
from scoring.wording import count_of

_WORD = re.compile(r"[\w./\\:+@~-]+")
_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif")


def read_conversation(
    row: Fields, case: ToolCase, pictures: PictureSource, warnings: list[str]
) -> ReadTrajectory:
    talk, stage = _Talk(case, pictures, warnings), case.stages[0]
    for number, message in enumerate(take_messages(row), 1):
        talk.add(message, number)
    if talk.waiting:
        warnings.append(f"{row.place}: the log has no result for {count_of(len(talk.waiting), 'call')}.")
    messages = talk.messages()

    # Words that come with a call announce it, and are no answer.
    said = [each.text for each in messages if each.role == "assistant" and each.text and not each.calls]
    answer = without_pictures(as_text(row.take("model_answer"))).strip() or (said[-1] if said else "")
    if not messages:
        messages.append(Message(role="user", text=with_options(stage.question, stage.options)))
    if answer and not said:
        messages.append(Message(role="assistant", text=answer))
    letter = stated_letter(answer, stage.options)
    chosen = Chosen(letter=letter, option=stage.options.get(letter, ""))
    record = ToolTrajectory(messages=messages, answer=answer, chosen=chosen)
    return ReadTrajectory(record, {}, without_pictures(row.rest() | talk.extra))


@dataclass
class _Talk:
    case: ToolCase
    pictures: PictureSource
    warnings: list[str]
    extra: dict[str, Any] = field(default_factory=dict)
    # The numbers of the calls that have no result yet, earliest first.
    waiting: list[int] = field(default_factory=list)
    _calls: list[ToolCall] = field(default_factory=list)
    _said: list[tuple[Message, range]] = field(default_factory=list)

    def messages(self) -> list[Message]:
        return [
            message.model_copy(update={"calls": tuple(self._calls[number] for number in numbers)})
            for message, numbers in self._said
        ]

    def add(self, message: ChatMessage, number: int) -> None:
        if message.role == "system":
            self.extra.setdefault("system", []).append(message.text)
        elif message.role == "tool":
            self._add_result(message)
        else:
            calls = self._calls_in(message.fields)
            numbers = range(len(self._calls), len(self._calls) + len(calls))
            self._calls += calls
            self.waiting += numbers
            shown = self._stored(message.pictures, message.fields.place)
            self._said.append((Message(role=message.role, text=message.text, pictures=shown), numbers))
        if rest := {name: value for name, value in message.fields.rest().items() if value}:
            self.extra.setdefault("message_fields", {})[str(number)] = rest

    def _calls_in(self, message: Fields) -> list[ToolCall]:
        entries = message.children("tool_calls")
        if message.peek("function_call"):
            entries.append(message.detached("function_call"))
        calls = []
        for entry in entries:
            function = entry.child("function") if entry.peek("function") else entry
            if not (name := function.text("name")):
                raise function.error("name", "the call names no tool. Add its name, or remove the call.")
            arguments = without_pictures(as_text(function.take("arguments") or function.take("args")))
            named = [unit.id for unit in self.case.evidence if _names(arguments, unit)]
            calls.append(ToolCall(id=entry.text("id"), name=name, arguments=arguments, evidence=named))
        return calls

    def _add_result(self, message: ChatMessage) -> None:
        """Ids can repeat, so it answers the earliest call with its id that has no result yet."""
        call_id, name = message.fields.text("tool_call_id"), message.fields.text("name")
        same = [number for number in self.waiting if self._calls[number].id == call_id]
        if not same:
            # Either side may lack ids.
            loose = (number for number in self.waiting if not (call_id and self._calls[number].id))
            same = [number for number in loose if name in ("", self._calls[number].name)]
        if not same:
            self.warnings.append(f"{message.fields.place}: this result answers no call, and is not shown.")
            self.extra.setdefault("orphan_results", []).append(
                {"tool_call_id": call_id, "content": message.text}
            )
            return
        number = next((number for number in same if self._calls[number].name == name), same[0])
        self.waiting.remove(number)
        call, place = self._calls[number], message.fields.place
        # A result often repeats the path of the picture that it was given.
        paths = [path for path in _paths_in(message.text) if path not in _paths_in(call.arguments)]
        shown = self._stored(message.pictures + paths, place)
        self._calls[number] = call.model_copy(update={"result": message.text, "pictures": shown})

    def _stored(self, addresses: list[str], place: str) -> tuple[str, ...]:
        """A log is worth reading without a picture, so one that is missing or damaged only warns."""
        hashes, missing = [], []
        for address in dict.fromkeys(addresses):
            try:
                picture = self.pictures(address, place)
            except InputError as error:
                self.warnings.append(f"{error} It was left out.")
                continue
            names = (picture.name, neutral_name(picture.name))
            own = (each.sha256 for each in self.case.all_pictures() if each.name in names)
            if sha256 := picture.sha256 or next(own, ""):
                hashes.append(sha256)
            else:
                missing.append(quotable(picture.name))
        if missing:
            self.warnings.append(
                f"{place}: not found: {', '.join(missing)}. Web addresses are never fetched."
            )
        return tuple(dict.fromkeys(hashes))


def _paths_in(text: str) -> list[str]:
    words = (re.sub(r"\\+/?", "/", word).rstrip("./:") for word in _WORD.findall(text))
    return [word for word in words if word.lower().endswith(_PICTURE_ENDINGS)]


def _names(arguments: str, unit: Evidence) -> bool:
    """By its key, or by a picture's file name. "Figure 1" is neither "Figure 12" nor "Figure 1a"."""
    files = [picture.name for picture in unit.pictures]
    files.append(PurePosixPath(str(unit.extra.get("url", "")).partition("?")[0]).name)
    # A picture that was converted has gained an ending.
    files += [name.removesuffix(".png") for name in files if name[:-4].lower().endswith(_PICTURE_ENDINGS)]
    key = r"[\s._-]*".join(map(re.escape, normalise(unit.key).split()))
    forms = [re.sub("^figure", "fig(?:ure)?", key), *(re.escape(normalise(name)) for name in files if name)]
    renamed = (neutral_name(PurePosixPath(path).name) for path in _paths_in(arguments))
    said = normalise(" ".join([arguments, *renamed]))
    return re.search(rf"(?<![\w-])(?:{'|'.join(forms)})(?![\w-])", said) is not None
