"""The files of a release that hold the record: all that gold and scores are derived from."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from adjudication.gold.case_data import AnswerData, CaseData, Decision, Selection, TrajectoryData
from adjudication.gold.protocol import checked_settings
from adjudication.releases.contents.earlier import with_own_failures
from adjudication.releases.contents.manifest import FORMAT_VERSION
from adjudication.results.scores import RunInfo
from adjudication.trajectories.records import VerdictRecord, load_trajectory
from cases.benchmark_types import DEFAULT_KIND, BenchmarkType, benchmark_type
from cases.records import load_case
from scoring.protocol import ProtocolSettings


@dataclass(frozen=True)
class ReleaseData:
    """While a release is frozen it has no cases, which come one at a time."""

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


def case_lines(case_data: CaseData, release_data: ReleaseData) -> dict[str, list[Any]]:
    return {
        "cases.jsonl": [_case_row(case_data) | release_data.marked],
        "trajectories.jsonl": [
            _trajectory_row(case_data, trajectory) for trajectory in case_data.trajectories
        ],
        "answers.jsonl": [_answer_row(case_data, entry) for entry in case_data.answers],
        "rulings.jsonl": [_answer_row(case_data, entry) for entry in case_data.rulings],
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


def read_release_data(
    rows_of: Callable[[str], list[Any]], format_version: int = FORMAT_VERSION
) -> ReleaseData:
    protocol_rows, run_rows = rows_of("protocol.jsonl"), rows_of("runs.jsonl")
    trajectories, answers, rulings = (
        _by_case(rows_of(f"{name}.jsonl")) for name in ("trajectories", "answers", "rulings")
    )
    cases = rows_of("cases.jsonl")
    benchmark = load_case(cases[0]["record"]).benchmark if cases else benchmark_type(DEFAULT_KIND)
    protocols = {row["version"]: checked_settings(row["settings"], benchmark) for row in protocol_rows}
    runs = {row["number"]: RunInfo.model_validate(with_own_failures(row, benchmark)) for row in run_rows}
    cases_data, canary = [], ""
    for case in cases:
        case_id, canary = case["case_id"], case.get("canary", "")
        stored = {case["revision"]: case["record"], **case["earlier"]}
        records = {int(number): load_case(record) for number, record in stored.items()}
        played = (
            TrajectoryData(
                run=row["run"],
                settings=runs[row["run"]].settings,
                record=load_trajectory(row["record"]),
                revision=row["revision"],
                seen=records[row["revision"]],
                verdicts={
                    judge: VerdictRecord.model_validate(each) for judge, each in row["verdicts"].items()
                },
                selection=Selection.model_validate(row["selection"]) if row.get("selection") else None,
            )
            for row in trajectories[case_id]
        )
        cases_data.append(
            CaseData(
                case_id=case_id,
                revision=case["revision"],
                record=records[case["revision"]],
                protocols=protocols,
                trajectories=tuple(played),
                answers=tuple(map(AnswerData.checked, answers[case_id])),
                rulings=tuple(map(AnswerData.checked, rulings[case_id])),
                decisions=tuple(map(Decision.model_validate, case["decisions"])),
            )
        )
    return ReleaseData(cases_data, list(runs.values()), protocols, benchmark, canary, format_version)


def _by_case(rows: list[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.pop("case_id")].append(row)
    return grouped
