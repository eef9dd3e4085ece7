"""What it takes to score a kind of benchmark."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from adjudication.benchmarks.workup.metrics.trajectory import Metrics
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.grades import JUDGE_NAMES, weakest
from adjudication.results.glossary import Term
from scoring.benchmarks import Benchmark
from scoring.intervals import Estimate, bounded_mean, pooled_ratio

Facets = Mapping[str, tuple[str, ...]]
CUTOFF = "cutoff"
UNSTATED = "not stated"
# No metric: the tally of the questions that a file gives an error for, which count as wrong.
ERRORS = "errors"
CASE_FACETS = {"section": "Section", "tag": "Tag", CUTOFF: "Training cut-off"}


class Tally(NamedTuple):
    """So many out of so many, towards one metric. A metric that is not a share is out of 1."""

    metric: str
    count: float  # type: ignore[assignment]
    of: int
    # The weakest of the labels behind it. Empty if it needs none.
    source: str
    # For one that is about a single question of the case.
    facets: Facets = {}
    # How many more it would count if all that the rules left unjudged turned out to count.
    unjudged: int = 0


@dataclass(frozen=True)
class Counted:
    """One trajectory, as a scheme's scorer finds it."""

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


@dataclass(frozen=True)
class MetricSet:
    benchmark: Benchmark
    # The headline metrics. The first ranks the runs.
    terms: Sequence[Term]
    # Titles by name. Results are first sliced by the first.
    facets: Mapping[str, str]
    # None for workups, whose metrics are not counts.
    count: Callable[[CaseGold, TrajectoryData[Any], str], Counted] | None = None
    # What a model's own failure scores. A case for which that counts nothing cannot be scored.
    count_failure: Callable[[CaseGold], Counted] | None = None
    # The facets that divide a case's questions, and the metrics that such a slice has.
    question_facets: Sequence[str] = ()
    question_metrics: Sequence[str] = ()
    more_metrics: Sequence[str] = ()
    # The judges that can make a difference.
    judges: Sequence[str] = JUDGE_NAMES
    # How to read the leaderboard.
    reading: str = ""

    @property
    def headline(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms)

    @property
    def lead(self) -> str:
        return self.terms[0].name

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*self.headline, *self.more_metrics)

    def metrics_by(self, facet: str) -> Sequence[str]:
        """The headline metrics that its slices have."""
        return self.question_metrics if facet in self.question_facets else self.headline

    def term(self, name: str) -> Term:
        return next(term for term in self.terms if term.name == name)


def total(tallies: Iterable[Tally], metric: str) -> tuple[float, int]:
    own = [tally for tally in tallies if tally.metric == metric]
    return sum(tally.count for tally in own), sum(tally.of for tally in own)


def unjudged(tallies: Iterable[Tally], metric: str) -> int:
    return sum(tally.unjudged for tally in tallies if tally.metric == metric)


def at_most(tallies: Sequence[Tally], metric: str) -> tuple[float, int]:
    count, of = total(tallies, metric)
    return count + unjudged(tallies, metric), of


def metrics_of(tallies: Sequence[Tally], names: Iterable[str]) -> Metrics:
    totals = {name: total(tallies, name) for name in names}
    return {name: count / of if of else None for name, (count, of) in totals.items()}


def sources_of(tallies: Sequence[Tally]) -> dict[str, str]:
    names = dict.fromkeys(tally.metric for tally in tallies if tally.of and tally.source)
    found = {name: weakest(each.source for each in tallies if each.metric == name) for name in names}
    return {name: source for name, source in found.items() if source}


def pooled(term: Term, totals: Sequence[tuple[float, int]]) -> Estimate:
    """``totals`` has one for each case, since the interval is over cases."""
    if term.is_share:
        return pooled_ratio(totals)
    return bounded_mean([count / of for count, of in totals if of], term.bounds)
