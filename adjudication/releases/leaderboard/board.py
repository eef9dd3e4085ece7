"""The scores of some runs on some cases, under one judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from adjudication.releases.benchmarks.scheme import Scheme, Tally
from adjudication.releases.benchmarks.schemes import SCHEMES
from adjudication.releases.case_scores import CaseScores, TrajectoryScore
from adjudication.releases.scores import GRADING_BY_DEGREES, RunInfo, summarise_run
from scoring.intervals import Estimate, bootstrap_mean
from scoring.metrics import OUTCOMES
from scoring.reading_plan import Plan


@dataclass(frozen=True)
class Board:
    judge: str
    runs: Sequence[RunInfo]
    cases: Sequence[CaseScores]
    # In a release's board, the runs that have been played against it since it was frozen.
    later: frozenset[int] = field(default_factory=frozenset)

    @property
    def scheme(self) -> Scheme:
        """Without a run there is nothing to score, and any will do."""
        return self.runs[0].scheme if self.runs else SCHEMES["workup"]

    @cached_property
    def summaries(self) -> list[dict[str, Any]]:
        """The leaderboard: the best in the lead metric first."""
        scheme = self.scheme
        shown = [name for name in scheme.metrics if name in scheme.headline or name in OUTCOMES]
        rows = [summarise_run(run, self.cases, self.judge, shown) for run in self.runs]

        def rank(row: dict[str, Any]) -> list[tuple[bool, float]]:
            # A slice of questions has no figure for whole cases.
            means = (row["metrics"][name]["mean"] for name in (scheme.lead, *scheme.question_metrics))
            return [(mean is None, -(mean or 0)) for mean in means]

        return sorted(rows, key=rank)

    @cached_property
    def by_turn(self) -> dict[int, list[Estimate]]:
        """For each run whose leading diagnoses are all graded, their mean score in each turn."""
        turns = {
            run.number: list(zip(*(score.by_turn for score in self.scores(run.number).values()), strict=True))
            for run in self.runs
            if not run.settings.is_final_answer
        }
        return {
            number: [bootstrap_mean(turn) for turn in columns]
            for number, columns in turns.items()
            if columns and not any(None in turn for turn in columns)
        }

    def document(self) -> dict[str, Any]:
        """Every metric of every run, and of each of its trajectories."""
        return {
            "judge": self.judge,
            "runs": [summarise_run(run, self.cases, self.judge) for run in self.runs],
        }

    def run(self, number: int) -> RunInfo | None:
        return next((run for run in self.runs if run.number == number), None)

    def scores(self, number: int) -> dict[str, TrajectoryScore]:
        run = self.run(number)
        return {case.case_id: score for case in self.cases if run and (score := run.score_in(case))}

    def values(self, number: int, metric: str) -> Mapping[str, float]:
        """By case, where it is defined. Empty while the run's mean is withheld for want of grades."""
        scores = self.scores(number)
        is_by_degrees = self.scheme.count or self.judge in GRADING_BY_DEGREES
        if is_by_degrees and any(metric in each.lacking for each in scores.values()):
            return {}
        return {key: value for key, each in scores.items() if (value := each.metrics[metric]) is not None}

    def where(self, keeps: Callable[[CaseScores, RunInfo], bool]) -> "Board":
        """``keeps`` must not depend on grades, or what is left of a sample is not random."""
        kept = {run.number: {case.case_id for case in self.cases if keeps(case, run)} for run in self.runs}
        cases = [
            replace(case, by_run={n: score for n, score in case.by_run.items() if case.case_id in kept[n]})
            for case in self.cases
        ]
        runs = [run.within(self.scores(run.number), kept[run.number]) for run in self.runs]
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
            replace(case, by_run={n: score for n, score in case.by_run.items() if not score.is_mismatched})
            for case in self.cases
        ]
        return replace(self, runs=runs, cases=cases)
