"""A run as it was read from a file, before anything is stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from adjudication.trajectories.records import RunSettings, VerdictRecord
from scoring.errors import InputError
from scoring.wording import count_of, some_of


@dataclass(frozen=True)
class ReadTrajectory:
    # The record of its kind.
    record: Any
    verdicts: dict[str, VerdictRecord]
    extra: dict[str, Any]


@dataclass
class RunFile:
    settings: RunSettings
    trajectories: dict[str, ReadTrajectory] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    # The failures that count as wrong. The others are missing.
    own_failures: set[str] = field(default_factory=set)
    extra: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def texts(self) -> Iterator[str]:
        return (read.record.model_dump_json() for read in self.trajectories.values())

    def warn_of_failures(self, name: str) -> None:
        if missing := [key for key in self.failures if key not in self.own_failures]:
            failed = count_of(len(missing), "case")
            self.warnings.append(
                f"{name}: {failed} failed, and will be counted as missing: {some_of(missing)}."
            )

    def warn_of_unknown(self, name: str, unknown: Sequence[str], what: str = "case") -> None:
        """A file that has nothing else is refused."""
        problem = f"{name} has {count_of(len(unknown), what)} unknown to the project: {some_of(unknown)}."
        if not (self.trajectories or self.failures):
            raise InputError(f"{problem} Import the case file that the run was made with first.")
        if unknown:
            self.warnings.append(f"{problem} {'They were' if unknown[1:] else 'It was'} left out.")


@dataclass(frozen=True)
class FoundRun:
    """Its name decides which revisions it is read against, so it is read in a second step."""

    default_name: str
    # The file, for messages.
    label: str
    # Takes the project's case records by id.
    read: Callable[[Mapping[str, Any]], RunFile]
