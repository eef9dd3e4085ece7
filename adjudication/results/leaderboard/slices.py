"""Dividing a board's trajectories by something about their cases, or about each of their questions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from adjudication.results.case_scores import CaseScores
from adjudication.results.leaderboard.board import Board
from adjudication.results.metrics import CUTOFF, UNSTATED, Tally
from adjudication.results.scores import RunInfo, summarise_run
from scoring.dates import days_of
from scoring.stage_groups import stage_groups

_BEFORE, _AFTER = "published before", "published after"
_ORDER = (
    *("normal", "hard", "extreme_hard", "common", "rare", "extreme_rare"),
    *("yes", "specifically", "as_differential", "no", _BEFORE, _AFTER),
)


@dataclass(frozen=True)
class Slicer:
    facet: str
    # By the model's name.
    cutoffs: Mapping[str, date]

    def values_of(self, case: CaseScores, run: RunInfo) -> tuple[str, ...]:
        if self.facet == CUTOFF:
            return (side_of_cutoff(case.published, self.cutoffs.get(run.settings.model)),)
        if self.facet in run.scheme.question_facets:
            tallies = score.tallies if (score := run.score_in(case) or case.if_failed) else ()
            return tuple(value for tally in tallies for value in self._of_question(tally))
        return case.facets[self.facet] or (UNSTATED,)

    def _of_question(self, tally: Tally) -> tuple[str, ...]:
        return (tally.facets[self.facet] or (UNSTATED,)) if tally.facets else ()

    def cases_in(self, board: Board) -> dict[str, list[CaseScores]]:
        """By each value that some run has a score under, in the order in which values are shown."""
        every, scored = defaultdict(list), set[str]()
        for case in board.cases:
            values = [(run, self.values_of(case, run)) for run in board.runs]
            scored.update(value for run, own in values if run.score_in(case) for value in own)
            # With those that no run has played, which count against each run's coverage.
            for value in {value for _, own in values for value in own}:
                every[value].append(case)
        found = {value: every[value] for value in scored}
        order = stage_groups() if self.facet == "stage_group" else _ORDER
        ranked = [value for value in order if value in found]
        return {value: found[value] for value in ranked + sorted(found.keys() - ranked, key=self._place)}

    def _place(self, value: str) -> tuple[object, ...]:
        # So that Q10 comes after Q9.
        return value == UNSTATED, len(value) * (self.facet == "position"), value.casefold(), value

    def slice(self, board: Board, value: str) -> Board:
        kept = board.where(lambda case, run: value in self.values_of(case, run))
        if self.facet in board.scheme.question_facets:
            return kept.with_tallies(lambda tally: value in self._of_question(tally))
        return kept

    def slices(self, board: Board, most: int | None = None) -> tuple[dict[str, Board], int]:
        """And how many were left out."""
        cases = self.cases_in(board)
        if not board.scheme.count:
            # A workup's sample is cut down from all of its run's cases.
            shown = {value: self.slice(board, value) for value in list(cases)[:most]}
        else:
            largest = set(sorted(cases, key=lambda value: -len(cases[value]))[:most])
            shown = {v: self.slice(replace(board, cases=cases[v]), v) for v in cases if v in largest}
        return shown, len(cases) - len(shown)


def side_of_cutoff(published: str, cutoff: date | None) -> str:
    """A year or a month that spans the cut-off is on neither side."""
    if not (days := days_of(published)) or cutoff is None:
        return UNSTATED
    return _BEFORE if days[1] <= cutoff else _AFTER if days[0] > cutoff else UNSTATED


def scores_document(board: Board, cutoffs: Mapping[str, date]) -> dict[str, Any]:
    """The board's document. Where metrics are counts, each run also has its slices."""
    document, scheme = board.document(), board.scheme
    for facet in scheme.facets if scheme.count else ():
        found = Slicer(facet, cutoffs).slices(board)[0]
        for run in document["runs"]:
            figures = dict(_figures(found, run["number"], scheme.metrics_by(facet)))
            run.setdefault("slices", {})[facet] = {} if figures.keys() == {UNSTATED} else figures
    return document


def _figures(boards: Mapping[str, Board], number: int, metrics: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for value, board in boards.items():
        if (run := board.run(number)) and board.scores(number):
            yield value, summarise_run(run, board.cases, board.judge, metrics)["metrics"]
