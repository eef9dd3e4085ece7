"""Dividing a board's trajectories by something about their cases."""

import calendar
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from adjudication.releases.case_scores import CaseScores
from adjudication.releases.leaderboard.board import Board
from adjudication.releases.scores import RunInfo

CUTOFF = "cutoff"
FACETS = {
    "difficulty": "Difficulty",
    "rarity": "Rarity",
    "section": "Section",
    "tag": "Tag",
    "supported": "Supported by the evidence",
    CUTOFF: "Training cut-off",
}
UNSTATED = "not stated"
_BEFORE, _AFTER = "published before", "published after"
_ORDER = (
    *("normal", "hard", "extreme_hard", "common", "rare", "extreme_rare"),
    *("specifically", "as_differential", "no", _BEFORE, _AFTER),
)


@dataclass(frozen=True)
class Slicer:
    facet: str
    # By the model's name.
    cutoffs: Mapping[str, date]

    def values_of(self, case: CaseScores, run: RunInfo) -> tuple[str, ...]:
        if self.facet == CUTOFF:
            return (side_of_cutoff(case.published, self.cutoffs.get(run.settings.model)),)
        return case.facets[self.facet] or (UNSTATED,)

    def values_in(self, board: Board) -> list[str]:
        found = {
            value
            for case in board.cases
            for run in board.runs
            if run.number in case.by_run
            for value in self.values_of(case, run)
        }
        ranked = [value for value in _ORDER if value in found]
        return ranked + sorted(
            found.difference(ranked), key=lambda value: (value == UNSTATED, value.casefold())
        )

    def slice(self, board: Board, value: str) -> Board:
        return board.where(lambda case, run: value in self.values_of(case, run))


def side_of_cutoff(published: str, cutoff: date | None) -> str:
    """A year or a month that spans the cut-off is on neither side."""
    found = re.fullmatch(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2})(?:[T ].*)?)?)?", published.strip())
    if not found or cutoff is None:
        return UNSTATED
    year, month, day = (int(part) if part else None for part in found.groups())
    try:
        first = date(year or 0, 1 if month is None else month, 1 if day is None else day)
    except ValueError:
        return UNSTATED
    last = date(first.year, month or 12, day or calendar.monthrange(first.year, month or 12)[1])
    return _BEFORE if last <= cutoff else _AFTER if first > cutoff else UNSTATED
