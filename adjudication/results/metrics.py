"""What it takes to score a kind of benchmark, and the scores that come of it. It needs no Django."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.verdicts import JUDGE_NAMES
from adjudication.results.own_ratings import Rated
from adjudication.trajectories.records import RunSettings
from scoring.intervals import SHARE, Bounds, Estimate
from scoring.judge_names import is_named
from scoring.protocol import Depth

Metrics = dict[str, float | None]
Facets = Mapping[str, tuple[str, ...]]
# So many, out of so many.
Total = tuple[float, int]

CUTOFF = "cutoff"
CASE_FACETS = {"section": "Section", "tag": "Tag", CUTOFF: "Training cut-off"}
# Scores that differ by less are the same.
TOLERANCE = 1e-6


class Term(NamedTuple):
    """A metric, with the plain words that pages show for it."""

    name: str
    title: str
    meaning: str
    lower_is_better: bool = False
    # Otherwise it is a mean over cases, which may pass 1.
    is_share: bool = True
    # What it can be on one case.
    bounds: Bounds = SHARE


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
class SampleValues:
    """One judge's values for one trajectory, of the metrics that a sample can correct."""

    values: dict[str, float]
    # The metrics for which it lacks a judgement.
    lacking: Collection[str]
    # What each value is out of, if not 1. It is the same under every judge.
    sizes: Mapping[str, int] = field(default_factory=dict)
    # The metrics that no reading of this trajectory could change.
    exact: Collection[str] = ()
    # Those whose value only stands in for a judgement that this judge cannot make.
    stand_ins: Collection[str] = ()


@dataclass(frozen=True)
class Sampled:
    """What a sample needs of one trajectory."""

    metrics: Sequence[str]
    # The automatic judges that have graded it, in the project's order of preference.
    available: Sequence[str]
    by_judge: dict[str, SampleValues]


@dataclass(frozen=True, slots=True, kw_only=True)
class TrajectoryScore:
    """A kind whose own pages need more extends it, with fields that JSON gives back as they were."""

    metrics: Metrics
    # The metrics that are null for want of a judgement.
    lacking: Collection[str] = ()
    # How many judgements came from each source.
    mix: Counter[str]
    # For each headline metric that rests on labels, the weakest of their sources.
    sources: dict[str, str]
    versions: dict[str, str] = field(default_factory=dict)
    outdated: bool = False
    sample: Sampled | None = None
    # These three are for metrics that are counts, as in ``Counted``.
    tallies: Sequence[Tally] = ()
    partial: Collection[str] = ()
    flags: Sequence[str] = ()


class ImpressionScore(NamedTuple):
    """Of one reader's first impression."""

    reader: str
    # The impression's own provenance.
    origin: str
    is_blank: bool
    score: float | None
    # Of its grade.
    source: str
    # "agreed", "ruled", "own" if only its authors gave the settled grade, or else empty.
    settled_by: str


@dataclass(frozen=True, slots=True)
class CaseScores:
    """It rests on no other case, so it can be kept until this one changes."""

    metric_set: "MetricSet"
    case_id: str
    is_settled: bool
    references: Counter[str]
    # What results can be sliced by.
    facets: Facets
    published: str
    by_run: dict[int, TrajectoryScore]
    # What a model's own failure scores, where the case decides that and not the run.
    if_failed: TrajectoryScore | None = None
    # The runs for which a slice or a filter leaves it out, so that they do not miss it.
    not_for: frozenset[int] = frozenset()
    impressions: Sequence[ImpressionScore] = ()
    # The lead's own questions, by name.
    own: Mapping[str, Rated] = field(default_factory=dict)

    @property
    def is_scorable(self) -> bool:
        """A case whose questions have no key is not."""
        return not self.if_failed or bool(self.if_failed.tallies)

    def without(self, runs: set[int]) -> "CaseScores":
        by_run = {number: score for number, score in self.by_run.items() if number not in runs}
        return replace(self, by_run=by_run, not_for=self.not_for | runs) if runs else self


@dataclass(frozen=True)
class Correction:
    """What physicians' reading of a random sample can estimate for the whole run."""

    # Those that reading at each depth settles. Each is bounded, and no judgement moves what it is out of.
    metrics: Mapping[Depth, Sequence[str]]
    # Those whose intervals say when to stop.
    watched: Sequence[str]


@dataclass(frozen=True)
class Exclusion:
    """Trajectories that results can be shown without."""

    # The query's parameter that leaves them out.
    parameter: str
    # As in "Without ...".
    words: str
    applies: Callable[[Any], bool]


def in_order(*values: str) -> Callable[[str], int]:
    """For ``MetricSet.facet_order``. Any other value comes after these."""
    return lambda value: values.index(value) if value in values else len(values)


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricSet(ABC):
    """A kind whose metrics are counts takes ``CountedMetrics``, which has every method."""

    # The headline metrics. The first ranks the runs.
    terms: Sequence[Term]
    # More of them, each with the runs that have it. The scores of other runs lack its key.
    optional_terms: Mapping[Term, Callable[[RunSettings], bool]] = field(default_factory=dict)
    score_type: type[TrajectoryScore] = TrajectoryScore
    # The others, with their titles.
    more_metrics: Mapping[str, str] = field(default_factory=dict)
    # Those of them that the leaderboard's charts need.
    charted_metrics: Sequence[str] = ()
    # Titles by name. Results are first sliced by the first.
    facets: Mapping[str, str] = field(default_factory=lambda: CASE_FACETS)
    facet_values: Callable[[CaseGold[Any]], Facets] = lambda case: case.reference.facets()
    # The place of a value, for the facets whose values are not shown by the alphabet.
    facet_order: Mapping[str, Callable[[str], float]] = field(default_factory=dict)
    # The facets that divide a case's questions, and the metrics that such a slice has.
    question_facets: Sequence[str] = ()
    question_metrics: Sequence[str] = ()
    # Whether a run's JSON has its slices.
    lists_slices: bool = True
    # The judges that can make a difference.
    judges: Sequence[str] = JUDGE_NAMES
    # Those that give a mean while some trajectory lacks a grade. What others grade first is not typical.
    partial_judges: Sequence[str] = ()
    # By a metric's name and a run's setting. JSON and files keep such a figure, and screens leave it out.
    has_meaning: Callable[[str, str], bool] = lambda metric, setting: True
    # Whether the rules may leave an answer unjudged, so that a figure is a range.
    has_ranges: bool = False
    # Whether a results file may give an error for a question, which counts as wrong.
    has_errors: bool = False
    exclusion: Exclusion | None = None
    # Without it a sample only limits what is read.
    correction: Correction | None = None
    # The kind and subject of each question on a trajectory that its automatic judge cannot settle alone.
    unsure: Callable[[CaseGold[Any], TrajectoryData[Any, Any]], Iterable[tuple[str, str]]] | None = None
    # How to read the leaderboard, as a release's card says it, and as the page does if that differs.
    reading: str = ""
    page_reading: str = ""

    def takes(self, judge: str) -> bool:
        """A team's own judges grade what `llm` does."""
        return ("llm" if is_named(judge) else judge) in self.judges

    def for_runs(self, runs: Collection[RunSettings]) -> "MetricSet":
        """With the optional terms that any of these has among its headline metrics."""
        had = tuple(term for term, has in self.optional_terms.items() if any(map(has, runs)))
        return _with_terms(self, had) if had else self

    @cached_property
    def optional(self) -> frozenset[str]:
        return frozenset(term.name for term in self.optional_terms)

    @property
    def headline(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms)

    @property
    def lead(self) -> str:
        return self.terms[0].name

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*self.headline, *self.more_metrics)

    @cached_property
    def titles(self) -> dict[str, str]:
        """Of every metric, by its name."""
        return {term.name: term.title for term in (*self.terms, *self.optional_terms)} | dict(
            self.more_metrics
        )

    def metrics_by(self, facet: str) -> Sequence[str]:
        """The headline metrics that its slices have."""
        return self.question_metrics if facet in self.question_facets else self.headline

    def term(self, name: str) -> Term:
        return next(term for term in self.terms if term.name == name)

    @abstractmethod
    def score_trajectories(self, case: CaseGold[Any], judge: str) -> Mapping[int, TrajectoryScore]:
        """By run. It grades nothing: the automatic judges' verdicts come with the case's trajectories."""

    def score_under(
        self, case: CaseGold[Any], judges: Sequence[str]
    ) -> Sequence[Mapping[int, TrajectoryScore]]:
        """``score_trajectories`` for each judge. A kind may do once what is the same under all."""
        return [self.score_trajectories(case, judge) for judge in judges]

    def score_failure(self, case: CaseGold[Any]) -> TrajectoryScore | None:
        """``CaseScores.if_failed``."""
        return None

    def failure_in(self, case: CaseScores, settings: RunSettings) -> TrajectoryScore | None:
        """What a model's own failure on the case scores, in such a run."""
        return case.if_failed

    @abstractmethod
    def total(self, score: TrajectoryScore, metric: str) -> Total:
        """What the trajectory adds to its run's figure. It is out of 0 where the metric is null."""

    @abstractmethod
    def estimate(
        self, metric: str, scores: Collection[TrajectoryScore], settings: RunSettings, *, is_withheld: bool
    ) -> dict[str, Any]:
        """A run's figure, as its JSON has it: the fields of an ``Estimate``, "ungraded" and any others."""

    @abstractmethod
    def run_facts(self, scores: Mapping[str, TrajectoryScore], benchmark: str) -> dict[str, Any]:
        """What else a run's JSON has, from its scores by case and its kind's name."""

    @abstractmethod
    def compare(
        self, metric: str, first: Mapping[str, TrajectoryScore], second: Mapping[str, TrajectoryScore]
    ) -> tuple[Estimate, Estimate, Estimate]:
        """Each run's figure and their difference. Both have the metric on the same cases.

        For an optional metric, either may still await its grade on some of them.
        """

    @abstractmethod
    def sample_values(
        self, case: CaseGold[Any], trajectory: TrajectoryData[Any, Any], judge: str, metrics: Sequence[str]
    ) -> SampleValues:
        """The judge is `physicians` or an automatic one, and the metrics are those of its ``Correction``."""


@cache
def _with_terms(metric_set: MetricSet, more: tuple[Term, ...]) -> MetricSet:
    return replace(metric_set, terms=(*metric_set.terms, *more))
