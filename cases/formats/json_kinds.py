"""Telling what a JSON file holds: the cases or a run, and of which kind of benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cases.formats.detection import JSON_ENDINGS
from cases.formats.json_file import load_documents, log_objects
from scoring.benchmarks import Benchmark
from scoring.errors import InputError

_WRAPPERS = ("cases", "questions", "conversations", "results", "data")


class Holds(NamedTuple):
    benchmark: Benchmark
    is_run: bool


TOOL_LOG = Holds("tools", is_run=True)
# The first whose fields an entry has decides.
_SIGNS: tuple[tuple[Holds, set[str]], ...] = (
    (Holds("workup", is_run=True), {"case_results", "run_config"}),
    (Holds("workup", is_run=False), {"imaging_examinations"}),
    (Holds("staged", is_run=False), {"exam_creation"}),
    (Holds("staged", is_run=True), {"mcqs"}),
    (Holds("explained", is_run=False), {"patient_info"}),
    (Holds("tools", is_run=True), {"messages", "traj", "model_answer"}),
    (Holds("workup", is_run=False), {"clinical_history", "final_diagnosis"}),
)
FAILED = ("skipped", "error", "failed", "failure", "timeout")


@dataclass(frozen=True)
class JsonFile:
    name: str
    # Each after the number of its line.
    documents: list[tuple[int, Any]]

    @property
    def whole(self) -> Any:
        """The one document, or a list of those that follow one another."""
        return self.documents[0][1] if len(self.documents) == 1 else [each for _, each in self.documents]

    @cached_property
    def entries(self) -> list[tuple[str, Any]]:
        """The lines, or the members of its one list, each after the place that names it."""
        listed = self.whole if len(self.documents) == 1 else None
        if isinstance(listed, dict) and not _entry_holds(listed):
            listed = next((listed[name] for name in _WRAPPERS if isinstance(listed.get(name), list)), None)
        if isinstance(listed, list):
            return [(f"{self.name}, entry {number}", entry) for number, entry in enumerate(listed, 1)]
        return [(f"{self.name}, line {line}", document) for line, document in self.documents]

    @cached_property
    def holds(self) -> Holds | None:
        found = [holds for _, entry in self.entries if (holds := _entry_holds(entry))]
        # A log's row may hold nothing but its question.
        is_log = TOOL_LOG in found and found[0].benchmark == "tools"
        return TOOL_LOG if is_log else next(iter(found), None)


def is_log_row(entry: object) -> bool:
    return _entry_holds(entry) == TOOL_LOG


def _entry_holds(entry: object) -> Holds | None:
    if not isinstance(entry, dict):
        return None
    if found := next((holds for holds, names in _SIGNS if not names.isdisjoint(entry)), None):
        return found
    if "question" in entry:
        return Holds("tools", is_run=str(entry.get("status")).lower() in FAILED)
    # A question that was skipped, or that failed.
    is_about_one = not {"question_id", "task_id"}.isdisjoint(entry)
    return TOOL_LOG if is_about_one and not {"status", "error", "input"}.isdisjoint(entry) else None


def open_json(path: Path, name: str = "") -> JsonFile:
    """Only an agent's log may have lines of plain text between its objects."""
    name = name or path.name
    try:
        return JsonFile(name, load_documents(path, name))
    except InputError:
        found: list[tuple[int, Any]] = []
        try:
            for each in log_objects(path, name):
                found.append(each)
        except InputError:
            # What came before the fault tells which of the two messages is right.
            if JsonFile(name, found).holds == TOOL_LOG:
                raise
        if (log := JsonFile(name, found)).holds == TOOL_LOG:
            return log
        raise


def json_files_in(folder: Path) -> Iterator[tuple[Path, JsonFile]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in JSON_ENDINGS and path.is_file() and not path.name.startswith("."):
            yield path, open_json(path, str(path.relative_to(folder)))
