"""Leaving likely identifiers out of a run: its file's own fields, its prompts, and what its tools said."""

from dataclasses import replace
from typing import Any, TypeVar

from adjudication.benchmarks.tools.records import ToolCall, ToolTrajectory
from adjudication.trajectories.formats.run_file import RunFile
from cases.identifiers.unread_fields import Sieve

Played = TypeVar("Played")


def sift_run(file: RunFile, label: str) -> None:
    sieve = Sieve(is_for_runs=True)
    file.extra = sieve.fields(file.extra)
    file.failures = {key: sieve.text(error, "errors") for key, error in file.failures.items()}
    for key, read in file.trajectories.items():
        record = with_sifted_messages(read.record, sieve)
        file.trajectories[key] = replace(read, record=record, extra=sieve.fields(read.extra))
    file.warnings += [f"{label}: {warning}" for warning in sieve.warnings()]


def with_sifted_messages(record: Played, sieve: Sieve) -> Played:
    """A tool may answer from a hospital's database, which the checks of a case never saw."""
    if not isinstance(record, ToolTrajectory):
        return record

    def call(each: ToolCall) -> ToolCall:
        said = {"arguments": each.arguments, "result": each.result}
        return each.model_copy(
            update={n: text and sieve.text(text, "tools' calls") for n, text in said.items()}
        )

    def message(each: Any) -> Any:
        calls = tuple(map(call, each.calls))
        return each.model_copy(update={"text": sieve.text(each.text, "messages"), "calls": calls})

    messages = tuple(map(message, record.messages))
    return record.model_copy(update={"messages": messages, "answer": sieve.text(record.answer, "messages")})
