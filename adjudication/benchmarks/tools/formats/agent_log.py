"""A log of tool-calling conversations, as OpenAI chat messages. Each model and trial in it is a run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from adjudication.benchmarks.multiple_choice.letters import stated_letter, with_options
from adjudication.benchmarks.multiple_choice.records import Chosen
from adjudication.benchmarks.tools.records import Message, ToolCall, ToolCase, ToolTrajectory
from adjudication.trajectories.chat_logs import (
    FAILED,
    ChatMessage,
    LogRows,
    failure_in,
    rows_by_run,
    take_messages,
    without_pictures,
)
from adjudication.trajectories.formats import (
    FoundRun,
    ReadTrajectory,
    RunFile,
    RunFormat,
    kept_model,
)
from adjudication.trajectories.records import RunSettings
from cases.evidence import Evidence
from cases.formats.case_ids import CaseIds
from cases.formats.detection import JsonFile, Sign, entry_holds
from cases.formats.fields import Fields, as_text, id_in
from cases.formats.found_pictures import PictureSource
from cases.identifiers.file_names import neutral_name, quotable
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of

ID_FIELDS = ("question_id", "case_id", "task_id", "id")
_SETTING = "tools"

_WORD = re.compile(r"[\w./\\:+@~-]+")
_PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif")


def _sign_in(entry: Mapping[str, Any]) -> Sign:
    if any(name in entry for name in ("messages", "traj", "model_answer")):
        return Sign.LIKELY
    if "question" in entry:
        return Sign.FAINT if has_failed(entry) else Sign.NONE
    # A question that was skipped, or that failed.
    is_about_one = not {"question_id", "task_id"}.isdisjoint(entry)
    return Sign.FAINT if is_about_one and not {"status", "error", "input"}.isdisjoint(entry) else Sign.NONE


def has_failed(entry: Mapping[str, Any]) -> bool:
    return str(entry.get("status")).lower() in FAILED


def is_log_row(entry: object) -> bool:
    holds = entry_holds(entry)
    return holds is not None and holds.format is AGENT_LOG


def _find_runs(file: JsonFile, pictures: PictureSource) -> list[FoundRun]:
    # Other objects, such as a line of settings, are part of the log's chatter.
    entries = [(place, entry) for place, entry in file.entries if _is_row(entry)]
    return [
        FoundRun(name, file.name, partial(_read_run, rows, model, file.name, pictures))
        for (name, model), rows in rows_by_run(file, entries, ID_FIELDS).items()
    ]


def _is_row(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return is_log_row(entry) or bool(id_in(entry, ID_FIELDS) and {"status", "error"} & entry.keys())


def _read_run(
    rows: LogRows,
    model: str,
    name: str,
    pictures: PictureSource,
    cases: Mapping[str, ToolCase],
    earlier: RunSettings | None = None,
) -> RunFile:
    run = RunFile(RunSettings(model=kept_model(model, name, earlier), setting=_SETTING))
    ids = CaseIds(cases)
    rows = [(ids.find_at(row.place, case_id), row) for case_id, row in rows]
    run.warnings += ids.warnings(name)
    for case_id, row in rows:
        if case_id not in cases:
            continue
        if failure := failure_in(row):
            # A retry that failed does not undo an answer.
            if case_id not in run.trajectories:
                run.failures[case_id] = failure
            continue
        read = _read_conversation(row, cases[case_id], pictures, run.warnings)
        if run.trajectories.get(case_id, read).record != read.record:
            run.warnings.append(f"{row.place} answers case {case_id} again. The later answer counts.")
        run.trajectories[case_id] = read
        run.failures.pop(case_id, None)
    run.warn_of_unknown(name, list(dict.fromkeys(case_id for case_id, _ in rows if case_id not in cases)))
    run.warn_of_failures(name)
    return run


def question_in(row: Fields) -> dict[str, Any]:
    """What a row says of its question, as a line of a question file. It has nothing of the model's."""
    given = row.peek("input")
    given = given if isinstance(given, dict) else {"question": given}
    nested = given.get("question_data")
    stated = (nested if isinstance(nested, dict) else {}) | given | row.rest()
    asked = next((message for message in take_messages(row) if message.role == "user"), None)
    images = stated.get("images") or stated.get("image_paths") or stated.get("image_urls")
    return {
        "question": stated.get("question") or (asked and asked.text),
        "images": images or (asked and asked.pictures),
        # A log's "answer" may as well be the model's.
        "answer": stated.get("correct_answer"),
    } | {name: stated.get(name) for name in ("options", "explanation", "categories")}


def _read_conversation(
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


AGENT_LOG = RunFormat(
    title="Agent's log",
    help="a log of tool-calling conversations, or a zip of logs with the pictures that they name",
    wanted="a log with OpenAI chat messages under “messages” or “traj”",
    settings=(_SETTING,),
    is_log=True,
    sign_in=_sign_in,
    runs_in=_find_runs,
)
