"""Dividing a board's trajectories by something about their cases, or about each of their questions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from adjudication.results.leaderboard import Board, without_cases
from adjudication.results.metrics import CUTOFF, CaseScores, Tally, in_order
from adjudication.results.own_columns import questions_in
from adjudication.results.own_ratings import FACET, Asked, facet_values, start_of_band
from adjudication.results.scores import RunInfo, sampled_runs
from scoring.dates import days_of

_UNSTATED = "not stated"
# On a page. A project may have a tag for every case.
MOST_SLICES = 24
_BEFORE, _AFTER = "published before", "published after"


@dataclass(frozen=True)
class Slicer:
    facet: str
    # By the model's name.
    cutoffs: Mapping[str, date]

    def slice(self, board: Board, value: str) -> Board:
        if self.facet.startswith(FACET):
            # It rests on what was read, so what is left of a sample would not be random.
            board = board.unsampled()
        kept = board.where(lambda case, run: value in self._values_of(case, run))
        if self.facet in board.metric_set.question_facets:
            return kept.with_tallies(lambda tally: value in self._of_question(tally))
        return kept

    def slices(self, board: Board, most: int | None = None) -> tuple[dict[str, Board], int]:
        """The largest, in the order in which values are shown, and how many were left out."""
        cases = self._cases_in(board)
        largest = set(sorted(cases, key=lambda value: -len(cases[value]))[:most])
        # A sample is cut down from all of its run's cases. Without one, the slice's own are quicker.
        is_sampled = bool(sampled_runs(board.runs))
        shown = {
            value: self.slice(board if is_sampled else replace(board, cases=own), value)
            for value, own in cases.items()
            if value in largest
        }
        return shown, len(cases) - len(shown)

    def _values_of(self, case: CaseScores, run: RunInfo) -> tuple[str, ...]:
        if self.facet == CUTOFF:
            return (side_of_cutoff(case.published, self.cutoffs.get(run.settings.model)),)
        if self.facet.startswith(FACET):
            return facet_values(case.own[self.facet.removeprefix(FACET)], run.number) or (_UNSTATED,)
        if self.facet in case.metric_set.question_facets:
            tallies = score.tallies if (score := run.score_in(case) or case.if_failed) else ()
            return tuple(value for tally in tallies for value in self._of_question(tally))
        return case.facets[self.facet] or (_UNSTATED,)

    def _of_question(self, tally: Tally) -> tuple[str, ...]:
        return (tally.facets[self.facet] or (_UNSTATED,)) if tally.facets else ()

    def _cases_in(self, board: Board) -> dict[str, list[CaseScores]]:
        """By each value that some run has a score under, in the order in which values are shown."""
        every, scored = defaultdict(list), set[str]()
        for case in board.cases:
            values = [(run, self._values_of(case, run)) for run in board.runs]
            scored.update(value for run, own in values if run.score_in(case) for value in own)
            # With those that no run has played, which count against each run's coverage.
            for value in {value for _, own in values for value in own}:
                every[value].append(case)
        place = board.metric_set.facet_order.get(self.facet, in_order(_BEFORE, _AFTER))
        if self.facet.startswith(FACET) and (own := own_facets(board).get(self.facet)):
            place = start_of_band if own.type == "number" else in_order(*own.options or ("yes", "no"))
        ordered = sorted(
            scored, key=lambda value: (value == _UNSTATED, place(value), value.casefold(), value)
        )
        return {value: every[value] for value in ordered}


def own_facets(board: Board) -> dict[str, Asked]:
    return {FACET + each.name: each for each in questions_in(board.cases)}


def slice_summaries(
    board: Board, slicer: Slicer, metric: str, most: int | None
) -> tuple[dict[str, dict[int, dict[str, Any]]], int]:
    boards, more = slicer.slices(board, most)
    summaries = {
        value: {run["number"]: without_cases(run) for run in each.ranked([metric])}
        for value, each in boards.items()
    }
    return summaries, more


def side_of_cutoff(published: str, cutoff: date | None) -> str:
    """A year or a month that spans the cut-off is on neither side."""
    if not (days := days_of(published)) or cutoff is None:
        return _UNSTATED
    return _BEFORE if days[1] <= cutoff else _AFTER if days[0] > cutoff else _UNSTATED


def scores_document(board: Board, cutoffs: Mapping[str, date]) -> dict[str, Any]:
    """The board's document, with each run's slices where its kind lists them, and by the lead's questions."""
    document, metric_set = board.document(), board.metric_set
    for facet in (*(metric_set.facets if metric_set.lists_slices else ()), *own_facets(board)):
        found = Slicer(facet, cutoffs).slices(board)[0]
        for run in document["runs"]:
            figures = dict(_figures(found, run["number"], metric_set.metrics_by(facet)))
            run.setdefault("slices", {})[facet] = {} if figures.keys() == {_UNSTATED} else figures
    return document


def _figures(boards: Mapping[str, Board], number: int, metrics: Sequence[str]) -> Iterator[tuple[str, Any]]:
    for value, board in boards.items():
        if (run := board.run(number)) and board.scores(number):
            yield value, board.summary(run, metrics)["metrics"]
