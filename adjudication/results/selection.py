"""Which results are asked for. Every page, file and API answer starts here, so none skips blinding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from adjudication.judges.panel import check_judge
from adjudication.judges.verdicts import judge_words
from adjudication.results.cutoffs import cutoffs_of
from adjudication.results.leaderboard import Board
from adjudication.results.metrics import Exclusion, MetricSet, Term, TrajectoryScore
from adjudication.results.own_ratings import FACET
from adjudication.results.project_scores import board_of_release, live_board
from adjudication.results.scores import RunInfo
from adjudication.results.slices import Slicer, own_facets, slice_summaries
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from cases.benchmark_types import BenchmarkType
from cases.revisions import benchmark_of, published_cases
from projects.models import Member, Project
from scoring.errors import InputError

# After a release's version. No version holds a colon.
HELD_OUT = ":held-out"
# Each has its case's id.
ScoreRows = list[tuple[str, TrajectoryScore]]


@dataclass(frozen=True)
class ChosenResults:
    project: Project
    benchmark: BenchmarkType
    # All of the query, for what only one page or table reads.
    query: Mapping[str, str]
    judge: str
    # Empty for the project as it stands.
    release: str
    facet: str
    # Empty for all cases.
    value: str
    # The kind's, if it is asked for.
    exclusion: Exclusion | None
    # A page has some twenty links to each run.
    _paths: dict[tuple[object, ...], str] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def metric_set(self) -> MetricSet:
        return self.whole.metric_set

    @cached_property
    def cutoffs(self) -> dict[str, date]:
        return cutoffs_of(self.project)

    @cached_property
    def case_pks(self) -> dict[str, int]:
        return dict(published_cases(self.project).values_list("key", "pk"))

    @cached_property
    def whole(self) -> Board:
        """Before slicing."""
        if self.release:
            version, held_out = self.release.removesuffix(HELD_OUT), self.release.endswith(HELD_OUT)
            board = board_of_release(self.project, version, self.judge, held_out=held_out)
        else:
            board = live_board(self.project, self.judge)
        return board.without(self.exclusion.applies) if self.exclusion else board

    @cached_property
    def board(self) -> Board:
        return Slicer(self.facet, self.cutoffs).slice(self.whole, self.value) if self.value else self.whole

    @property
    def terms(self) -> list[Term]:
        """The headline metrics in view. A slice of questions has no figure for whole cases."""
        return list(map(self.metric_set.term, self.metric_set.metrics_by(self.facet if self.value else "")))

    @property
    def gold(self) -> str:
        version = self.release.removesuffix(HELD_OUT)
        part = ", held-out part" if version != self.release else ""
        return f"release {version}{part}" if version else "current gold"

    @cached_property
    def facets(self) -> dict[str, str]:
        """Titles by name."""
        own = self.whole.derived(own_facets)
        return {**self.metric_set.facets, **{facet: f"Question {each.name}" for facet, each in own.items()}}

    @property
    def facet_title(self) -> str:
        """As it stands inside a sentence."""
        if self.facet.startswith(FACET):
            return f"question {self.facet.removeprefix(FACET)}"
        title = self.metric_set.facets[self.facet]
        return title if title[:2].isupper() else title.lower()

    @property
    def cases(self) -> str:
        sliced = f"{self.facet_title}: {self.value.replace('_', ' ')}" if self.value else "all cases"
        return sliced + (f", without {self.exclusion.words}" if self.exclusion else "")

    @property
    def caption(self) -> str:
        """Goes with whatever leaves the page."""
        synthetic = " Synthetic data." if self.project.is_synthetic else ""
        return f"Judge: {judge_words(self.judge)}. Scored on {self.gold}; {self.cases}.{synthetic}"

    def link(self, route: str, *arguments: object, **changes: object) -> str:
        """An address that keeps the part of the query that goes along from page to page."""
        kept = {
            "judge": self.judge if self.judge != "best" else "",
            "release": self.release,
            "by": self.facet if self.value else "",
            "value": self.value,
            **({self.exclusion.parameter: "1"} if self.exclusion else {}),
        }
        given = {name: value for name, value in kept.items() if value} | changes
        query = urlencode({name: value for name, value in given.items() if value != ""})
        if (key := (route, *arguments)) not in self._paths:
            self._paths[key] = reverse(route, args=[self.project.slug, *arguments])
        return self._paths[key] + (f"?{query}" if query else "")

    def number(self, name: str) -> int | None:
        text = self.query.get(name, "")
        if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise InputError(f"Give “{name}” as a whole number.")
        return int(text) if text else None

    def run(self, name: str) -> RunInfo:
        if not (run := self.board.run(self.number(name) or 0)):
            raise InputError(f"Give “{name}” as the number of a run that these results have.")
        return run

    def runs(self) -> Sequence[RunInfo]:
        return [self.run("run")] if self.query.get("run") else self.board.runs

    def metric(self, among: Sequence[str] = ()) -> str:
        """One that is not ``among`` those that apply gives way to the first that does."""
        headline = self.metric_set.headline
        if (metric := self.query.get("metric") or headline[0]) not in headline:
            raise InputError(f"“{metric}” is not a headline metric. Choose one of: {', '.join(headline)}.")
        return metric if not among or metric in among else among[0]

    def sliced_metric(self) -> str:
        return self.metric(self.metric_set.metrics_by(self.facet))

    def slices(self, most: int | None = None) -> tuple[dict[str, dict[int, dict[str, Any]]], int]:
        """Each slice's summary of each run for the chosen metric, and how many slices were left out."""
        return self.whole.derived(
            slice_summaries, Slicer(self.facet, self.cutoffs), self.sliced_metric(), most
        )


def select(me: Member, query: Mapping[str, str]) -> ChosenResults:
    query = {name: query[name].replace("\0", "") for name in query}
    check_judge(me.project, judge := query.get("judge") or "best")
    benchmark = benchmark_of(me.project)
    facets, exclusion = benchmark.metrics.facets, benchmark.metrics.exclusion
    facet = query.get("by") or next(iter(facets))
    if exclusion and query.get(exclusion.parameter, "").lower() not in ("1", "true"):
        exclusion = None
    release, value = query.get("release", ""), query.get("value", "")
    selection = ChosenResults(me.project, benchmark, query, judge, release, facet, value, exclusion)
    if facet not in facets and facet not in selection.facets:
        offered = ", ".join(selection.facets)
        raise InputError(f"Results cannot be sliced by “{facet}”. Choose one of: {offered}.")
    # Scored first, so that the exposure covers a run that arrives meanwhile.
    # Scores and slices also tell what readers settled about a case.
    reveal(me, [ExposureType.RUN_IDENTITY, *[ExposureType.CASE_ANSWERS] * bool(selection.whole.runs)])
    return selection


def worst_first(selection: ChosenResults, number: int) -> ScoreRows:
    """A run's trajectories. With a metric in the query, the worst come first."""
    if selection.query.get("outcome") or selection.query.get("bin"):
        raise InputError("These results have no outcome or confidence. Leave out “outcome” and “bin”.")
    rows = list(selection.board.scores(number).items())
    if selection.query.get("metric"):
        metric = selection.metric()
        sign = -1 if selection.metric_set.term(metric).lower_is_better else 1
        rows.sort(key=lambda row: (row[1].metrics[metric] is None, sign * (row[1].metrics[metric] or 0)))
    return rows
