"""Metrics that are counts, pooled over cases. A kind only says how one trajectory is counted."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import weakest
from adjudication.results.metrics import Metrics, MetricSet, SampleValues, Tally, Term, Total, TrajectoryScore
from adjudication.trajectories.records import RunSettings
from scoring.gold import Provenance
from scoring.intervals import Estimate, bounded_mean, mean_difference, pooled_ratio, ratio_difference

# No metric: the tally of the questions that a file gives an error for, which count as wrong.
ERRORS = "errors"
_BY_DEFINITION = Provenance.BY_DEFINITION.value


@dataclass(frozen=True)
class Counted:
    """One trajectory, as its kind counts it."""

    tallies: Sequence[Tally]
    # How many judgements came from each source.
    mix: Counter[str] = field(default_factory=Counter)
    # The metrics that are null for want of a judgement, and those that leave out what is not yet judged.
    lacking: Sequence[str] = ()
    partial: Sequence[str] = ()
    versions: Mapping[str, str] = field(default_factory=dict)
    # It saw other questions than the case now has.
    outdated: bool = False
    # Why it is flagged, if it is.
    flags: Sequence[str] = ()
    # For each metric of the kind's ``Correction``: what it will be out of, once all is judged.
    sizes: Mapping[str, int] = field(default_factory=dict)
    # The metrics that the reference decides, so that no reading of the trajectory could change them.
    exact: Collection[str] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class CountedMetrics(MetricSet):
    # Takes the case, one of its trajectories and the judge.
    count: Callable[[CaseGold[Any], TrajectoryData[Any, Any], str], Counted]
    # What a model's own failure scores. A case for which that counts nothing cannot be scored.
    # By default it is 0 out of 1 in the first metric.
    count_failure: Callable[[CaseGold[Any]], Counted] | None = None
    judges: Sequence[str] = ("best",)

    def score_trajectories(self, case: CaseGold[Any], judge: str) -> dict[int, TrajectoryScore]:
        return {each.run: self._score(self.count(case, each, judge)) for each in case.data.trajectories}

    def score_failure(self, case: CaseGold[Any]) -> TrajectoryScore:
        if self.count_failure:
            return self._score(self.count_failure(case))
        return self._score(Counted([Tally(self.lead, 0, 1, _BY_DEFINITION)]))

    def _score(self, counted: Counted) -> TrajectoryScore:
        return TrajectoryScore(
            metrics=_metrics_of(counted.tallies, self.metrics),
            lacking=counted.lacking,
            mix=counted.mix,
            sources=_sources_of(counted.tallies),
            versions=dict(counted.versions),
            outdated=counted.outdated,
            tallies=counted.tallies,
            partial=counted.partial,
            flags=counted.flags,
        )

    def total(self, score: TrajectoryScore, metric: str) -> Total:
        return total(score.tallies, metric)

    def estimate(
        self, metric: str, scores: Collection[TrajectoryScore], settings: RunSettings, *, is_withheld: bool
    ) -> dict[str, Any]:
        term, by_case = self.term(metric), [] if is_withheld else [each.tallies for each in scores]
        totals = [total(tallies, metric) for tallies in by_case]
        out_of = sum(of for _, of in totals)
        counted = math.fsum(count for count, _ in totals)
        found = asdict(_pooled(term, totals)) | {
            "ungraded": sum((metric in each.lacking) + (metric in each.partial) for each in scores),
            "count": (int(counted) if counted.is_integer() else counted) if out_of else None,
            "out_of": out_of,
        }
        if left := sum(unjudged(tallies, metric) for tallies in by_case):
            # The interval must hold however those turn out.
            most = _pooled(term, [_at_most(tallies, metric) for tallies in by_case])
            found |= {"unjudged": left, "at_most": most.mean, "high": most.high}
        return found

    def run_facts(self, scores: Mapping[str, TrajectoryScore], benchmark: str) -> dict[str, Any]:
        return {
            "benchmark": benchmark,
            "errors": total((tally for score in scores.values() for tally in score.tallies), ERRORS)[1],
            "flagged": {case_id: list(score.flags) for case_id, score in scores.items() if score.flags},
            # Every run's JSON is documented to have these two.
            "mismatched": [],
            "reliability": [],
        }

    def compare(
        self, metric: str, first: Mapping[str, TrajectoryScore], second: Mapping[str, TrajectoryScore]
    ) -> tuple[Estimate, Estimate, Estimate]:
        """Each interval holds however the unjudged answers turn out, so they cannot make a run the better."""
        term = self.term(metric)
        least_a, least_b, most_a, most_b = (
            [counted(scores[key].tallies, metric) for key in first]
            for counted in (total, _at_most)
            for scores in (first, second)
        )

        def difference(a: Sequence[Total], b: Sequence[Total]) -> Estimate:
            if term.is_share:
                return ratio_difference([(*x, *y) for x, y in zip(a, b, strict=True)])
            means = (
                {key: count / of for key, (count, of) in zip(first, each, strict=True)} for each in (a, b)
            )
            return mean_difference(next(means), next(means), term.bounds)

        estimates = _pooled(term, least_a), _pooled(term, least_b), difference(least_a, least_b)
        if (least_a, least_b) == (most_a, most_b):
            return estimates
        return (
            replace(estimates[0], high=_pooled(term, most_a).high),
            replace(estimates[1], high=_pooled(term, most_b).high),
            replace(estimates[2], low=difference(least_a, most_b).low, high=difference(most_a, least_b).high),
        )

    def sample_values(
        self, case: CaseGold[Any], trajectory: TrajectoryData[Any, Any], judge: str, metrics: Sequence[str]
    ) -> SampleValues:
        counted = self.count(case, trajectory, judge)
        sources, sizes = _sources_of(counted.tallies), {name: counted.sizes[name] for name in metrics}
        # An automatic judge's partial count serves, since the sample corrects whatever it leaves out.
        waiting = {*counted.lacking, *(counted.partial if judge == "physicians" else ())}
        totals = {name: total(counted.tallies, name) for name in metrics if name not in waiting}
        values = {name: count for name, (count, of) in totals.items() if of == sizes[name]}
        exact = [name for name in values if name in counted.exact or sources.get(name) == _BY_DEFINITION]
        lacking = [name for name in metrics if name not in values]
        if judge != "rules":
            return SampleValues(values, lacking, sizes, exact)
        # No judge is left. Any fixed value leaves the estimate unbiased, and the middle errs least.
        values |= {name: sizes[name] * sum(self.term(name).bounds) / 2 for name in lacking}
        return SampleValues(values, (), sizes, exact, stand_ins=lacking)


def total(tallies: Iterable[Tally], metric: str) -> Total:
    own = [tally for tally in tallies if tally.metric == metric]
    return sum(tally.count for tally in own), sum(tally.of for tally in own)


def unjudged(tallies: Iterable[Tally], metric: str) -> int:
    return sum(tally.unjudged for tally in tallies if tally.metric == metric)


def narrowed(score: TrajectoryScore, keeps: Callable[[Tally], bool]) -> TrajectoryScore:
    """The score on some of its questions."""
    kept = list(filter(keeps, score.tallies))
    return replace(score, tallies=kept, metrics=_metrics_of(kept, score.metrics), sources=_sources_of(kept))


def _at_most(tallies: Sequence[Tally], metric: str) -> Total:
    count, of = total(tallies, metric)
    return count + unjudged(tallies, metric), of


def _metrics_of(tallies: Sequence[Tally], names: Iterable[str]) -> Metrics:
    totals = {name: total(tallies, name) for name in names}
    return {name: count / of if of else None for name, (count, of) in totals.items()}


def _sources_of(tallies: Sequence[Tally]) -> dict[str, str]:
    names = dict.fromkeys(tally.metric for tally in tallies if tally.of and tally.source)
    found = {name: weakest(each.source for each in tallies if each.metric == name) for name in names}
    return {name: source for name, source in found.items() if source}


def _pooled(term: Term, totals: Sequence[Total]) -> Estimate:
    """``totals`` has one for each case, since the interval is over cases."""
    if term.is_share:
        return pooled_ratio(totals)
    return bounded_mean([count / of for count, of in totals if of], term.bounds)
