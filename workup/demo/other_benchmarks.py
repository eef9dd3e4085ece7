"""The files of the demo's three small projects: staged questions, explained differentials and tool use."""

import csv
import json
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adjudication.benchmarks.explained.records import ExplainedCase
from adjudication.benchmarks.multiple_choice.records import QuestionCase
from cases.benchmark_types import benchmark_type
from cases.records import load_case
from scoring.highlights import anchor
from workup.demo.files import LICENCE, SOURCE
from workup.demo.simulated_reads import ADJUDICATOR, FIRST, SECOND, Row

OTHER_BENCHMARKS: tuple[str, ...] = ("staged", "explained", "tools")
_COMMON = {"source": SOURCE, "licence": LICENCE, "tags": ["synthetic"]}


@dataclass(frozen=True)
class Script:
    kind: str
    data: dict[str, Any]

    @classmethod
    def of(cls, kind: str) -> "Script":
        path = Path(__file__).parent / "data" / "benchmarks" / f"{kind}.toml"
        return cls(kind, tomllib.loads(path.read_text(encoding="utf-8")))

    def case(self, key: str) -> Any:
        """A record of the script's kind."""
        fields = self.data["cases"][key]
        for finding in (each for entry in fields.get("explanations", ()) for each in entry["findings"]):
            finding["start"] = anchor(finding.get("text", ""), fields["history"])
        return load_case({"kind": self.kind, **_COMMON, **fields})

    def write_cases(self, folder: Path) -> Path:
        """``folder`` holds the pictures of the workups' demo."""
        write = benchmark_type(self.kind).case_format.entry_of
        entries = (write(key, self.case(key), lambda picture: picture.name) for key in self.data["cases"])
        return _write_lines(folder / f"{self.kind}.jsonl", entries)

    def write_runs(self, folder: Path) -> dict[str, Path]:
        write = _RUN_WRITERS[self.kind]
        return {model: write(self, model, folder / f"{self.kind}-{model}") for model in self.data["runs"]}

    def reads(self) -> Iterator[Row]:
        for key, kind, subject, first, second, *ruling in self.data["reads"]:
            yield key, FIRST, kind, subject, first, "", ""
            yield key, SECOND, kind, subject, second, "", ""
            if ruling:
                yield key, ADJUDICATOR, kind, subject, ruling[0], "yes", ruling[1]


def _write_lines(path: Path, entries: Iterable[object]) -> Path:
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries), encoding="utf-8")
    return path


def _results_file(script: Script, model: str, path: Path) -> Path:
    def replies(letters: str) -> Iterator[dict[str, object]]:
        for index, letter in enumerate(letters):
            yield {"mcq_index": index, "extracted_answer": letter, "model_response": f"\\boxed{{{letter}}}"}

    cases = [
        {"case_id": key, "mcqs": list(replies(each))} for key, each in script.data["runs"][model].items()
    ]
    return _write_lines(path.with_suffix(".json"), [{"meta": {"model": model}, "cases": cases}])


def _predictions_sheet(script: Script, model: str, path: Path) -> Path:
    rows = [("patient_info", "gnd_disease", "pred_disease", "pred_rationale")]
    for key, claims in script.data["runs"][model].items():
        case = script.case(key)
        assert isinstance(case, ExplainedCase)
        rows.append((case.history, repr(list(case.by_diagnosis)), repr(list(claims)), repr(claims)))
    with path.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path.with_suffix(".csv")


def _tool_log(script: Script, model: str, path: Path) -> Path:
    def messages(key: str, calls: list[list[str]], answer: str) -> Iterator[dict[str, object]]:
        case = script.case(key)
        assert isinstance(case, QuestionCase)
        yield {"role": "user", "content": case.stages[0].question}
        for number, (tool, figure, result) in enumerate(calls):
            function = {"name": tool, "arguments": json.dumps({"image": figure})}
            yield {
                "role": "assistant",
                "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}],
            }
            yield {"role": "tool", "tool_call_id": f"c{number}", "content": result}
        yield {"role": "assistant", "content": answer}

    played = script.data["runs"][model].items()
    entries = (
        {"case_id": key, "model": model, "messages": list(messages(key, **each))} for key, each in played
    )
    return _write_lines(path.with_suffix(".jsonl"), entries)


_RUN_WRITERS: dict[str, Callable[[Script, str, Path], Path]] = {
    "staged": _results_file,
    "explained": _predictions_sheet,
    "tools": _tool_log,
}
