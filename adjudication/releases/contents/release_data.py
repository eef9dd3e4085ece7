"""The files of a release that hold the record: all that gold and scores are derived from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from adjudication.gold.case_data import AnswerData, CaseData, TrajectoryData
from adjudication.releases.contents.manifest import FORMAT_VERSION
from adjudication.results.scores import RunInfo
from cases.benchmark_types import BenchmarkType
from scoring.protocol import ProtocolSettings, RevealRule


@dataclass(frozen=True)
class ReleaseData:
    """While a release is frozen, verified or imported it has no cases, which come one at a time."""

    cases: list[CaseData]
    runs: list[RunInfo]
    protocols: dict[int, ProtocolSettings]
    benchmark: BenchmarkType
    # In a public release, it goes with every case.
    canary: str = ""
    format_version: int = FORMAT_VERSION

    @property
    def is_earlier(self) -> bool:
        """Whether its files were derived as in ``earlier``."""
        return self.format_version < 3

    @property
    def reveal(self) -> RevealRule:
        return self.protocols[max(self.protocols)].reveal

    @property
    def marked(self) -> dict[str, str]:
        return {"canary": self.canary} if self.canary else {}


def shared_lines(release_data: ReleaseData) -> dict[str, list[Any]]:
    """The part of the record that belongs to no one case, by path."""
    return {
        "protocol.jsonl": [
            {"version": version, "settings": settings.model_dump(mode="json")}
            for version, settings in release_data.protocols.items()
        ],
        "runs.jsonl": [run.model_dump(mode="json") for run in release_data.runs],
    }


def case_lines(case_data: CaseData, release_data: ReleaseData) -> dict[str, Iterable[Any]]:
    """Each row is made only when it is taken, so that few are alive at once."""
    return {
        "cases.jsonl": [_case_row(case_data) | release_data.marked],
        "trajectories.jsonl": (
            _trajectory_row(case_data, trajectory) for trajectory in case_data.trajectories
        ),
        "answers.jsonl": (_answer_row(case_data, entry) for entry in case_data.answers),
        "rulings.jsonl": (_answer_row(case_data, entry) for entry in case_data.rulings),
    }


def _case_row(case_data: CaseData) -> dict[str, Any]:
    seen = {
        trajectory.revision: trajectory.seen
        for trajectory in case_data.trajectories
        if trajectory.revision != case_data.revision
    }
    return {
        "case_id": case_data.case_id,
        "revision": case_data.revision,
        "record": case_data.record.model_dump(mode="json"),
        "earlier": {str(number): record.model_dump(mode="json") for number, record in seen.items()},
        "decisions": [decision.model_dump(mode="json") for decision in case_data.decisions],
        **({"impression_grades": case_data.impression_grades} if case_data.impression_grades else {}),
    }


def _trajectory_row(case_data: CaseData, trajectory: TrajectoryData) -> dict[str, Any]:
    return {
        "case_id": case_data.case_id,
        "run": trajectory.run,
        "revision": trajectory.revision,
        "record": trajectory.record.model_dump(mode="json"),
        "verdicts": {
            judge: verdict.model_dump(mode="json") for judge, verdict in trajectory.verdicts.items()
        },
        "selection": trajectory.selection.model_dump(mode="json") if trajectory.selection else None,
    }


def _answer_row(case_data: CaseData, entry: AnswerData) -> dict[str, Any]:
    return {"case_id": case_data.case_id, **entry.document()}
