"""Runs side by side: the board of their scores, their ranks, and two compared. It needs no Django."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple, cast

from adjudication.judges.verdicts import judges_among
from adjudication.results.counts import narrowed
from adjudication.results.impressions import comparisons, readers_row, setting_in_words
from adjudication.results.metrics import TOLERANCE, CaseScores, MetricSet, Tally, Term, TrajectoryScore
from adjudication.results.own_columns import own_figures
from adjudication.results.samples import automatic_figure
from adjudication.results.scores import (
    RunInfo,
    RunScores,
    Summary,
    is_withheld,
    metrics_of,
    sample_of,
    summarise_run,
)
from cases.benchmark_types import BenchmarkType
from scoring.intervals import Estimate
from scoring.plans import Plan
from scoring.protocol import REVEAL_RULES, RevealRule
from scoring.wording import count_of

T = TypeVar("T")
Given = TypeVarTuple("Given")
# Of the cases that could be scored.
_LEAST_PERCENT = 90
# Means that differ only by the order of their sums are tied.
_DIGITS = 9
_REASONS = {"ungraded": "not graded in full", "no_shared_case": "no case that all runs have"}
_OTHER_RULE = "other_reveal_rule"
_BRIEF_REASONS = {
    _OTHER_RULE: "another reveal rule",
    "ungraded": "not graded in full",
    "no_shared_case": "no shared case",
}


@dataclass(frozen=True)
class Board:
    """The scores of some runs on some cases, under one judge."""

    benchmark: BenchmarkType
    judge: str
    runs: Sequence[RunInfo]
    cases: Sequence[CaseScores]
    # In a release's board, the runs that have been played against it since it was frozen.
    later: frozenset[int] = frozenset()
    # The protocol's. Where runs differ in theirs, it says which of them are ranked.
    reveal: RevealRule = "series"
    _derived: dict[object, object] = field(default_factory=dict, init=False, repr=False, compare=False)
    # Both belong to this board alone, so a slice starts without them.
    _keeper: "Keeper | None" = field(default=None, init=False, repr=False, compare=False)

    @cached_property
    def metric_set(self) -> MetricSet:
        return metrics_of(self.benchmark, self.runs)

    @property
    def summaries(self) -> Sequence[Summary]:
        """The ranked runs in order, and then the others, without their figures by case."""
        return self.derived(leaderboard)

    def summary(self, run: RunInfo, metrics: Sequence[str] | None = None) -> dict[str, Any]:
        return summarise_run(self.benchmark, run, self.cases, self.judge, metrics, self.runs)

    def ranked(self, metrics: Sequence[str] | None = None) -> list[dict[str, Any]]:
        """Each run's summary with its rank, in the order of the runs. By default, with every metric."""
        ranks, own = ranks_of(self), own_figures(self.runs, self.cases)
        return [self.summary(run, metrics) | ranks[run.number] | own[run.number] for run in self.runs]

    def derived(self, derive: Callable[["Board", *Given], T], *given: *Given) -> T:
        """What is worked out from a board and those arguments alone, once.

        It may be stored as JSON, by the function's return annotation, under its name and their ``repr``.
        """
        if (key := (derive, repr(given))) not in self._derived:
            keep = self._keeper or _worked_out
            self._derived[key] = keep(self, derive, given)
        return cast(T, self._derived[key])

    def kept_by(self, keeper: "Keeper") -> "Board":
        """The same board, which asks the keeper for what is ``derived``."""
        board = replace(self)
        object.__setattr__(board, "_keeper", keeper)
        return board

    def document(self) -> dict[str, Any]:
        """Every metric of every run, and of each of its trajectories."""
        return {"judge": self.judge, "runs": self.ranked(), **self.beside_runs()}

    def beside_runs(self) -> dict[str, Any]:
        """What a document of scores has only where first impressions are graded."""
        return {"first_impressions": row} if (row := self.derived(first_impressions)) else {}

    def run(self, number: int) -> RunInfo | None:
        return next((run for run in self.runs if run.number == number), None)

    def scores(self, number: int) -> dict[str, TrajectoryScore]:
        run = self.run(number)
        return run.scores_in(self.cases) if run else {}

    def values(self, number: int, metric: str) -> Mapping[str, float]:
        """By case, where it is defined. Empty while the run's mean is withheld for want of grades."""
        scores, run = self.scores(number), self.run(number)
        if not run or is_withheld(self.metric_set, run, scores, self.judge, metric):
            return {}
        return {key: value for key, each in scores.items() if (value := each.metrics.get(metric)) is not None}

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
        """The scores on some of each case's questions. A sample is of whole trajectories, so it goes."""
        cases = [
            replace(
                case,
                by_run={number: narrowed(score, keeps) for number, score in case.by_run.items()},
                if_failed=case.if_failed and narrowed(case.if_failed, keeps),
            )
            for case in self.cases
        ]
        return replace(self.unsampled(), cases=cases)

    def unsampled(self) -> "Board":
        return replace(self, runs=list(map(_unsampled, self.runs)))

    def without(self, drops: Callable[[TrajectoryScore], bool]) -> "Board":
        """``drops`` may rest on what was read, so a run that loses any trajectory loses its sample."""
        dropped = [{number for number, score in case.by_run.items() if drops(score)} for case in self.cases]
        changed = set[int]().union(*dropped)
        return replace(
            self,
            runs=[_unsampled(run) if run.number in changed else run for run in self.runs],
            cases=[case.without(runs) for case, runs in zip(self.cases, dropped, strict=True)],
        )


Keeper = Callable[[Board, Callable[..., Any], tuple[object, ...]], Any]


def _worked_out(board: Board, derive: Callable[..., Any], given: tuple[object, ...]) -> Any:
    return derive(board, *given)


def leaderboard(board: Board) -> list[dict[str, Any]]:
    ranked = board.ranked((*board.metric_set.headline, *board.metric_set.charted_metrics))
    return [without_cases(run) for run in in_rank_order(ranked)]


def first_impressions(board: Board) -> dict[str, Any] | None:
    if not any(case.impressions for case in board.cases):
        return None
    term = board.metric_set.terms[0]
    return readers_row(
        board.cases, term, {run.number: board.values(run.number, term.name) for run in board.runs}
    )


def shown_readers(row: Mapping[str, Any] | None, runs: Iterable[RunInfo]) -> dict[str, Any] | None:
    """Their row, with its words and comparisons for a page."""
    names = {run.number: run.name for run in runs}
    return {**row, "words": setting_in_words(row), "compared": comparisons(row, names)} if row else None


def without_cases(run: Summary) -> dict[str, Any]:
    return {name: value for name, value in run.items() if name != "cases"}


def _unsampled(run: RunInfo) -> RunInfo:
    return run.model_copy(update={"plan": Plan()})


@dataclass(frozen=True)
class _Entrant:
    run: RunInfo
    # The cases that it has a figure for.
    scores: RunScores
    # Its sample's report, if it is ranked by the corrected score.
    sample: Summary | None


def ranks_of(board: Board) -> dict[int, dict[str, Any]]:
    """By the run's number: its rank and the figure behind it, or why it has none."""
    metric_set, runs = board.metric_set, board.runs
    scorable = {run.number: run.scorable(board.cases) for run in runs}
    scores = {run.number: run.scores_in(scorable[run.number]) for run in runs}
    # A slice of questions has no figure for whole cases. A later metric breaks ties.
    names = [
        name
        for name in (metric_set.lead, *metric_set.question_metrics)
        if any(score.metrics[name] is not None for each in scores.values() for score in each.values())
    ] or [metric_set.lead]
    found: dict[int, dict[str, Any]] = {}
    entrants = []
    for run in runs:
        own, of = scores[run.number], len(scorable[run.number])
        entrant = _entrant(metric_set, run, own, board.judge, names[0])
        if _is_enough(len(entrant.scores), of):
            entrants.append(entrant)
            reason = "no_shared_case"
        else:
            reason = "ungraded" if _is_enough(len(own), of) else "coverage"
        found[run.number] = {"rank": None, "ranked_on": None, "not_ranked": reason}
    for run in _under_another_rule([each.run for each in entrants], board.reveal):
        found[run.number]["not_ranked"] = _OTHER_RULE
    entrants = [each for each in entrants if found[each.run.number]["not_ranked"] != _OTHER_RULE]
    if not entrants or not (shared := set.intersection(*(set(each.scores) for each in entrants))):
        return found

    figures = [[_figure(metric_set, each, shared, name) for name in names] for each in entrants]
    rounded = [[round(figure, _DIGITS) for figure in each] for each in figures]
    for entrant, figure, mine in zip(entrants, figures, rounded, strict=True):
        basis = {"metric": names[0], "mean": figure[0], "n": len(shared), "corrected": bool(entrant.sample)}
        rank = 1 + sum(other > mine for other in rounded)
        found[entrant.run.number] = {"rank": rank, "ranked_on": basis, "not_ranked": None}
    return found


def _under_another_rule(runs: Sequence[RunInfo], rule: RevealRule) -> list[RunInfo]:
    """None if they all share a rule. A run without requests is the same under either."""
    asking = [run for run in runs if not run.settings.is_passive]
    others = [run for run in asking if run.settings.reveal != rule]
    return others if len(others) < len(asking) else []


def _is_enough(count: int, scorable: int) -> bool:
    return count > 0 and 100 * count >= _LEAST_PERCENT * scorable


def _entrant(metric_set: MetricSet, run: RunInfo, scores: RunScores, judge: str, metric: str) -> _Entrant:
    sample = sample_of(metric_set, run, scores, judge)
    if sample and sample["metrics"].get(metric, {}).get("mean") is not None:
        graded = (each.sample.by_judge["physicians"].values for each in scores.values() if each.sample)
        # Once physicians have graded every case, their mean is the very figure that the sample estimates.
        if judge not in ("best", "physicians") or not all(metric in values for values in graded):
            return _Entrant(run, scores, sample)
    if is_withheld(metric_set, run, scores, judge, metric):
        return _Entrant(run, {}, None)
    return _Entrant(
        run, {key: each for key, each in scores.items() if each.metrics[metric] is not None}, None
    )


def _figure(metric_set: MetricSet, entrant: _Entrant, shared: set[str], metric: str) -> float:
    run, scores = entrant.run, {key: each for key, each in entrant.scores.items() if key in shared}
    if sample := entrant.sample:
        played, judge = run.for_sample(entrant.scores)[0], sample["judge"]
        report = sample_of(metric_set, run.within(played, shared), scores, judge)
        # Otherwise none of the shared cases needs a reader.
        if report and (part := report["metrics"].get(metric)):
            if part["mean"] is not None:
                return float(part["mean"])
            # Too little of the sample is among the shared cases, so all of it gives the correction.
            here, everywhere = (
                automatic_figure(metric_set, *run.for_sample(each), judge, metric)
                for each in (scores, entrant.scores)
            )
            return metric_set.term(metric).bounds.clip(here + sample["metrics"][metric]["mean"] - everywhere)
    totals = [metric_set.total(score, metric) for score in scores.values()]
    return math.fsum(count for count, _ in totals) / (sum(of for _, of in totals) or 1)


def in_rank_order(summaries: Iterable[Summary]) -> list[Summary]:
    """Those without a rank come last, by their coverage, since their scores do not compare."""
    return sorted(summaries, key=lambda run: (run["rank"] or math.inf, 0 if run["rank"] else run["missing"]))


def coverage_of(run: Summary) -> str:
    return f"{run['scorable'] - run['missing']:,} of {count_of(run['scorable'], 'case')}"


def missing_in_words(run: Summary, *, is_whole: bool) -> str:
    """Unfinished cases are among the missing. Their count is the whole run's, so a part does not give it."""
    missing, unfinished = run["missing"], run["unfinished"]
    if not (missing and unfinished):
        return f"{missing:,} missing" if missing else "the run is unfinished" * bool(unfinished)
    if is_whole and unfinished <= missing:
        return f"{missing:,} missing ({'all' if unfinished == missing else unfinished} of them unfinished)"
    return f"{missing:,} missing (the run is unfinished)"


def why_not_ranked(run: Summary) -> str:
    """Its coverage, and any other reason. Empty for a run that has a rank."""
    if run["not_ranked"] == _OTHER_RULE:
        return f"{coverage_of(run)}, under another rule: a request revealed {_rule_in_words(run)}"
    return "" if run["rank"] else ", ".join(filter(None, (coverage_of(run), _REASONS.get(run["not_ranked"]))))


def briefly_why_not_ranked(run: Summary) -> str:
    """For a chart, which has room for one reason."""
    return _BRIEF_REASONS.get(run["not_ranked"]) or coverage_of(run)


def _rule_in_words(run: Summary) -> str:
    return REVEAL_RULES[run.get("reveal", "series")]


def rank_needs(runs: Iterable[Summary]) -> str:
    """What heads the runs without a rank."""
    rule = ", and the protocol's reveal rule" * any(run["not_ranked"] == _OTHER_RULE for run in runs)
    return f"A rank needs a graded outcome on at least {_LEAST_PERCENT}% of the cases{rule}."


def rules_differ(first: RunInfo, second: RunInfo) -> str:
    """What must be said wherever the two are compared. Empty if they had the same reveal rule."""
    a, b = first.settings, second.settings
    if a.reveal == b.reveal or a.is_passive or b.is_passive:
        return ""
    return (
        f"These runs had different rules: a request revealed {REVEAL_RULES[a.reveal]} in A, and "
        f"{REVEAL_RULES[b.reveal]} in B. A difference may come from the rule, and not from the model."
    )


def how_ranked(runs: Sequence[Summary], titles: Mapping[str, str] | None = None) -> str:
    """Pages give the metrics' titles. Files, a release's card among them, use their names."""
    if not (bases := [run["ranked_on"] for run in runs if run["rank"]]):
        return ""
    corrected = ", corrected by a sample where there is one," * any(each["corrected"] for each in bases)
    metric, cases = bases[0]["metric"], count_of(bases[0]["n"], "case")
    rule = " A request revealed a whole examination." * any(run["rank"] and "reveal" in run for run in runs)
    by = f"“{titles[metric]}”" if titles else metric
    how = f"Ranked by {by}{corrected} on the {cases} that all ranked runs have."
    return f"{how}{rule}{_mixed(runs, metric)}"


def _mixed(runs: Sequence[Summary], metric: str) -> str:
    """Judges differ in how generous they are, so that can decide a rank."""
    sources = {source for run in runs if run["rank"] for source in run["metric_sources"].get(metric, ())}
    judges = judges_among(sources)
    return f" The ranking mixes automatic judges: {', '.join(judges)}." if judges[1:] else ""


@dataclass(frozen=True)
class RunComparison:
    """One metric of two runs, on the cases where both have it."""

    first: Estimate
    second: Estimate
    difference: Estimate
    # The case and the two values, the largest difference first.
    differing: list[tuple[str, float, float]]
    # While some await a grade: how many, and the least and the most that each of the three can come to.
    ungraded: int = 0
    ranges: tuple[tuple[float, float], ...] = ()


def compared(board: Board, first: int, second: int, metric: str) -> RunComparison:
    a, b = board.values(first, metric), board.values(second, metric)
    shared = [(key, value, b[key]) for key, value in a.items() if key in b]
    differing = [row for row in shared if abs(row[1] - row[2]) > TOLERANCE]
    differing.sort(key=lambda row: -round(abs(row[1] - row[2]), 6))
    both, keys = (board.scores(first), board.scores(second)), [row[0] for row in shared]
    if metric in board.metric_set.optional:
        due_a, due_b = ({key for key, each in scores.items() if metric in each.lacking} for scores in both)
        keys += sorted((due_a.union(a) & due_b.union(b)).difference(keys))
    of_a, of_b = ({key: scores[key] for key in keys} for scores in both)
    found = RunComparison(*board.metric_set.compare(metric, of_a, of_b), differing)
    if not (ungraded := len(keys) - len(shared)):
        return found
    bounds = board.metric_set.term(metric).bounds
    (a_least, a_most), (b_least, b_most) = (
        [math.fsum(each.get(key, end) for key in keys) / len(keys) for end in (bounds.low, bounds.high)]
        for each in (a, b)
    )
    ranges = (a_least, a_most), (b_least, b_most), (a_least - b_most, a_most - b_least)
    return replace(found, ungraded=ungraded, ranges=ranges)


def compared_in(board: Board, first: int, second: int, metrics: Sequence[str]) -> dict[str, RunComparison]:
    return {metric: compared(board, first, second, metric) for metric in metrics}


def better(term: Term, found: RunComparison, first: Summary, second: Summary) -> str:
    """“A” or “B” if the paired interval says so, and physicians' grades of a sample do not say otherwise."""
    low, high = found.difference.low, found.difference.high
    if low is None or high is None or low <= 0 <= high:
        return ""
    a, b = (corrected_in(run, term.name).get("mean") for run in (first, second))
    if (a, b) != (None, None):
        gap = ((found.first.mean or 0) if a is None else a) - ((found.second.mean or 0) if b is None else b)
        if gap * low <= 0:
            return ""
    return "A" if (low > 0) != term.lower_is_better else "B"


def corrected_in(run: Summary, metric: str) -> Mapping[str, Any]:
    """Empty unless the run has a sample that corrects the metric."""
    return cast(Mapping[str, Any], run.get("sample", {}).get("metrics", {}).get(metric, {}))
