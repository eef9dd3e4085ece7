"""Reading a release's record a case at a time, in whatever order its lines are."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import groupby
from typing import IO, Any

from adjudication.gold.case_data import AnswerData, CaseData, Decision, Selection, TrajectoryData
from adjudication.gold.protocol import checked_settings
from adjudication.releases.contents.earlier import with_own_failures
from adjudication.releases.contents.manifest import FORMAT_VERSION, REMEDY, lines_in, parsed
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.results.scores import RunInfo
from adjudication.trajectories.records import VerdictRecord, load_trajectory
from cases.benchmark_types import DEFAULT_KIND, benchmark_type
from cases.records import load_case
from scoring.errors import InputError
from scoring.judge_names import AUTOMATIC_JUDGES, NAMED

CASES, TRAJECTORIES, ANSWERS, RULINGS = "cases.jsonl", "trajectories.jsonl", "answers.jsonl", "rulings.jsonl"
_FILES_OF_A_CASE = (CASES, TRAJECTORIES, ANSWERS, RULINGS)
# As Workup begins a line. This spares parsing most of a release twice.
_PLAIN_CASE_ID = re.compile(rb'\{"case_id": "([ !#-\[\]-~]*)"')
_ESCAPED_ASCII = re.compile(rb"\\u00[2-7]")
_QUOTED_JUDGES = {judge: f'"{judge}"'.encode() for judge in AUTOMATIC_JUDGES}
_NAMED_JUDGE = re.compile(rf'"({NAMED})"\s*:'.encode())


class RecordFiles:
    """It notes where each case's lines lie, and keeps none of them. Call ``read`` first."""

    def __init__(self, opened: Callable[[str], IO[bytes]]) -> None:
        self._opened = opened
        # Of the files that have been begun, in that order.
        self.line_counts: dict[str, int] = {}
        # Those that may have a verdict on some trajectory.
        self.judges: set[str] = set()
        # By file and case, the first byte and the end of each stretch of lines.
        self._stretches: dict[str, dict[object, list[tuple[int, int]]]] = {}
        # Where the lines of cases.jsonl begin and end.
        self._case_bounds = [0]

    def read(self, format_version: int = FORMAT_VERSION) -> ReleaseData:
        """All but the cases."""
        protocol_rows, run_rows = list(self._rows("protocol.jsonl")), list(self._rows("runs.jsonl"))
        self._index(TRAJECTORIES, self._case_of_trajectory)
        self._index(ANSWERS, _case_of_answer)
        self._index(RULINGS, _case_of_answer)
        benchmark, canary = None, ""
        for line in self._lines(CASES):
            self._case_bounds.append(self._case_bounds[-1] + len(line))
            with _reading(CASES):
                case = parsed(line)
            benchmark, canary = benchmark or load_case(case["record"]).benchmark, case.get("canary", "")
        benchmark = benchmark or benchmark_type(DEFAULT_KIND)
        protocols = {row["version"]: checked_settings(row["settings"], benchmark) for row in protocol_rows}
        runs = {row["number"]: RunInfo.model_validate(with_own_failures(row, benchmark)) for row in run_rows}
        return ReleaseData([], list(runs.values()), protocols, benchmark, canary, format_version)

    @property
    def places(self) -> range:
        return range(len(self._case_bounds) - 1)

    def cases(self, release_data: ReleaseData) -> Iterator[CaseData]:
        with self._open_files() as files:
            for place in self.places:
                yield self._case(place, release_data, files)

    def case_at(self, place: int, release_data: ReleaseData) -> CaseData:
        """It opens the files anew, so several processes can each read some of the cases."""
        with self._open_files() as files:
            return self._case(place, release_data, files)

    @contextmanager
    def _open_files(self) -> Iterator[dict[str, IO[bytes]]]:
        with ExitStack() as files:
            yield {name: files.enter_context(self._opened(name)) for name in _FILES_OF_A_CASE}

    def _case(self, place: int, release_data: ReleaseData, files: Mapping[str, IO[bytes]]) -> CaseData:
        start, end = self._case_bounds[place : place + 2]
        with _reading(CASES):
            files[CASES].seek(start)
            case = parsed(files[CASES].read(end - start))
        case_id, stored = case["case_id"], {case["revision"]: case["record"], **case["earlier"]}
        records = {int(number): load_case(record) for number, record in stored.items()}
        settings = {run.number: run.settings for run in release_data.runs}
        depths = {run.number: run.plan.depth for run in release_data.runs}
        trajectories = (
            TrajectoryData(
                run=row["run"],
                settings=settings[row["run"]],
                record=load_trajectory(row["record"]),
                revision=row["revision"],
                seen=records[row["revision"]],
                verdicts={
                    judge: VerdictRecord.model_validate(each) for judge, each in row["verdicts"].items()
                },
                selection=Selection.model_validate(row["selection"]) if row.get("selection") else None,
                depth=depths[row["run"]],
            )
            for row in self._rows_of(case_id, TRAJECTORIES, files[TRAJECTORIES])
        )
        return CaseData(
            case_id=case_id,
            revision=case["revision"],
            record=records[case["revision"]],
            protocols=release_data.protocols,
            trajectories=tuple(trajectories),
            answers=tuple(map(AnswerData.checked, self._rows_of(case_id, ANSWERS, files[ANSWERS]))),
            rulings=tuple(map(AnswerData.checked, self._rows_of(case_id, RULINGS, files[RULINGS]))),
            decisions=tuple(map(Decision.model_validate, case["decisions"])),
            impression_grades=case.get("impression_grades", {}),
        )

    def refuse_damage(self) -> None:
        """Names the first file with a line that is not JSON, though no case may have come to that line."""
        for name in list(self.line_counts):
            for _ in self._rows(name):
                pass

    def _lines(self, name: str) -> Iterator[bytes]:
        self.line_counts[name] = 0
        with _reading(name), self._opened(name) as file:
            for line in lines_in(file):
                self.line_counts[name] += 1
                yield line

    def _rows(self, name: str) -> Iterator[Any]:
        with _reading(name):
            yield from map(parsed, self._lines(name))

    def _index(self, name: str, case_of: Callable[[bytes], object]) -> None:
        stretches = self._stretches[name] = defaultdict(list)
        start = 0
        with _reading(name):
            for case_id, lines in groupby(self._lines(name), case_of):
                end = start + sum(map(len, lines))
                stretches[case_id].append((start, end))
                start = end

    def _case_of_trajectory(self, line: bytes) -> object:
        # An escape could spell a judge's name in another way.
        if (plain := _PLAIN_CASE_ID.match(line)) and not _ESCAPED_ASCII.search(line):
            unseen = _QUOTED_JUDGES.keys() - self.judges
            self.judges.update(judge for judge in unseen if _QUOTED_JUDGES[judge] in line)
            self.judges.update(name.decode() for name in _NAMED_JUDGE.findall(line))
            return plain[1].decode()
        row = parsed(line)
        case_id = row["case_id"]
        if isinstance(verdicts := row.get("verdicts"), dict):
            self.judges.update(verdicts)
        return case_id

    def _rows_of(self, case_id: object, name: str, file: IO[bytes]) -> Iterator[Any]:
        with _reading(name):
            for start, end in self._stretches[name].get(case_id, ()):
                file.seek(start)
                for row in map(parsed, file.read(end - start).splitlines()):
                    del row["case_id"]
                    yield row


def _case_of_answer(line: bytes) -> object:
    return plain[1].decode() if (plain := _PLAIN_CASE_ID.match(line)) else parsed(line)["case_id"]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError):
        raise InputError(f"{name} is missing or damaged. {REMEDY}") from None
