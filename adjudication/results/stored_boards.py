"""Rows that rest on a whole board: the figures that are worked out from it, and a release's scores."""

from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from adjudication.results.leaderboard import Board
from adjudication.results.score_json import CasesInJson, case_to_json
from adjudication.results.scores import RunInfo
from cases.benchmark_types import BenchmarkType
from cases.caching import project_result
from projects.audit import purge_count
from projects.models import Project
from scoring.digests import digest
from scoring.protocol import RevealRule

_Head = tuple[list[RunInfo], frozenset[int], RevealRule]


class BoardRows:
    """Make it in the board's ``snapshot``. ``version`` is JSON that changes whenever the board could."""

    def __init__(self, project: Project, name: str, version: object) -> None:
        self._project, self._name, self._version = project, name, digest(version)
        self._purges = purge_count(project)

    def board(self, benchmark: BenchmarkType, judge: str, score: Callable[[], Board]) -> Board:
        """For one whose cases do not change one by one. Its row has a line for the runs, and one a case."""

        def lines() -> str:
            board = score()
            head = _adapter(_Head).dump_json((list(board.runs), board.later, board.reveal)).decode()
            return "\n".join([head, *map(case_to_json, board.cases)])

        head, *cases = self._row("cases", lines).split("\n")
        runs, later, rule = _adapter(_Head).validate_json(head)
        return Board(benchmark, judge, runs, CasesInJson(cases, benchmark.metrics), later, rule).kept_by(
            self.figures
        )

    def figures(self, board: Board, derive: Callable[..., Any], given: tuple[object, ...]) -> Any:
        adapter = _adapter(get_type_hints(derive)["return"])
        part = f"{derive.__name__}{given!r}"
        return adapter.validate_json(
            self._row(part, lambda: adapter.dump_json(derive(board, *given)).decode())
        )

    def _row(self, part: str, compute: Callable[[], str]) -> str:
        name = digest(self._name, part)
        return project_result(self._project, name, self._version, compute, purges=self._purges)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
