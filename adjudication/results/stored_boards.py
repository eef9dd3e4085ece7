"""Rows that rest on a whole board: the figures that are worked out from it, and a release's scores."""

from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from adjudication.results.leaderboard import Board
from adjudication.results.score_json import CasesInJson, case_to_json
from adjudication.results.scores import RunInfo
from cases.benchmark_types import BenchmarkType
from cases.caching import CaseCache
from cases.revisions import published_cases
from projects.models import Project
from scoring.digests import digest

_Head = tuple[list[RunInfo], frozenset[int]]


class BoardRows:
    """Make it in the board's ``snapshot``. ``version`` is JSON that changes whenever the board could."""

    def __init__(self, project: Project, name: str, version: object) -> None:
        # Every row belongs to a case, so these are filed under the project's first.
        first = published_cases(project).order_by("pk").values_list("pk", flat=True)[:1]
        self._name, self._cache = name, CaseCache(project, name, dict.fromkeys(first, digest(version)))

    def board(self, benchmark: BenchmarkType, judge: str, score: Callable[[], Board]) -> Board:
        """For one whose cases do not change one by one. Its row has a line for the runs, and one a case."""

        def lines() -> str:
            board = score()
            head = _adapter(_Head).dump_json((list(board.runs), board.later)).decode()
            return "\n".join([head, *map(case_to_json, board.cases)])

        head, *cases = self._row("cases", lines).split("\n")
        runs, later = _adapter(_Head).validate_json(head)
        return Board(benchmark, judge, runs, CasesInJson(cases, benchmark.metrics), later).kept_by(
            self.figures
        )

    def figures(self, board: Board, derive: Callable[[Board], Any]) -> Any:
        adapter = _adapter(get_type_hints(derive)["return"])
        return adapter.validate_json(
            self._row(derive.__name__, lambda: adapter.dump_json(derive(board)).decode())
        )

    def _row(self, part: str, compute: Callable[[], str]) -> str:
        found = self._cache.named(f"{self._name}: {part}").get(lambda stale: dict.fromkeys(stale, compute()))
        return next(iter(found.values())) if found else compute()


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
