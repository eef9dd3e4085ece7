"""The scores of some runs on some cases, under one judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from adjudication.benchmarks.workup.metrics.trajectory import OUTCOMES
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.case_scores import CaseScores, TrajectoryScore
from adjudication.results.metrics import MetricSet, Tally
from adjudication.results.ranks import Summary, in_rank_order, ranked_summaries
from adjudication.results.scores import RunInfo, is_withheld
from scoring.intervals import SHARE, Estimate, bounded_mean
from scoring.sampling import Plan


@dataclass(frozen=True)
class Board:
    judge: str
    runs: Sequence[RunInfo]
    cases: Sequence[CaseScores]
    # In a release's board, the runs that have been played against it since it was frozen.
    later: frozenset[int] = field(default_factory=frozenset)

    @property
    def scheme(self) -> MetricSet:
        """Without a run there is nothing to score, and any will do."""
        return self.runs[0].scheme if self.runs else SCHEMES["workup"]

    @cached_property
    def summaries(self) -> list[Summary]:
        """The leaderboard: the ranked runs in order, and then the others."""
        scheme = self.scheme
        shown = [name for name in scheme.metrics if name in scheme.headline or name in OUTCOMES]
        return in_rank_order(ranked_summaries(self.runs, self.cases, self.judge, shown))

    @cached_property
    def by_turn(self) -> dict[int, list[Estimate]]:
        """For each run whose leading diagnoses are all graded, their mean score in each turn."""
        turns = {
            run.number: list(zip(*(score.by_turn for score in self.scores(run.number).values()), strict=True))
            for run in self.runs
            if not run.settings.is_final_answer
        }
        return {
            number: [bounded_mean(turn, SHARE) for turn in columns]
            for number, columns in turns.items()
            if columns and not any(None in turn for turn in columns)
        }

    def document(self) -> dict[str, Any]:
        """Every metric of every run, and of each of its trajectories."""
        return {"judge": self.judge, "runs": ranked_summaries(self.runs, self.cases, self.judge)}

    def run(self, number: int) -> RunInfo | None:
        return next((run for run in self.runs if run.number == number), None)

    def scores(self, number: int) -> dict[str, TrajectoryScore]:
        run = self.run(number)
        return run.scores_in(self.cases) if run else {}

    def values(self, number: int, metric: str) -> Mapping[str, float]:
        """By case, where it is defined. Empty while the run's mean is withheld for want of grades."""
        scores, run = self.scores(number), self.run(number)
        if not run or is_withheld(run, scores, self.judge, metric):
            return {}
        return {key: value for key, each in scores.items() if (value := each.metrics[metric]) is not None}

    def where(self, keeps: Callable[[CaseScores, RunInfo], bool]) -> "Board":
        """``keeps`` must not depend on grades, or what is left of a sample is not random."""
        kept = {run.number: {case.case_id for case in self.cases if keeps(case, run)} for run in self.runs}
        cases = [case.without({n for n in kept if case.case_id not in kept[n]}) for case in self.cases]
        runs = [
            run.within((case.case_id for case in self.cases if run.number in case.by_run), kept[run.number])
            for run in self.runs
        ]
        return replace(self, runs=runs, cases=cases)

    def with_tallies(self, keeps: Callable[[Tally], bool]) -> "Board":
        """The scores on some of each case's questions."""

        def narrowed(score: TrajectoryScore) -> TrajectoryScore:
            return score.only(list(filter(keeps, score.tallies)))

        cases = [
            replace(
                case,
                by_run={number: narrowed(score) for number, score in case.by_run.items()},
                if_failed=case.if_failed and narrowed(case.if_failed),
            )
            for case in self.cases
        ]
        return replace(self, cases=cases)

    def without_mismatched(self) -> "Board":
        """Only trajectories that were read can be flagged, so a run that loses any loses its sample."""
        flagged = {n for case in self.cases for n, score in case.by_run.items() if score.is_mismatched}
        runs = [
            run.model_copy(update={"plan": Plan()}) if run.number in flagged else run for run in self.runs
        ]
        cases = [
            case.without({n for n, score in case.by_run.items() if score.is_mismatched})
            for case in self.cases
        ]
        return replace(self, runs=runs, cases=cases)
