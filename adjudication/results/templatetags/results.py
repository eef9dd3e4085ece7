"""Tags for the pages of results.

Django loads every library of tags with the first page, so these import what they use late.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from django import template
from django.core.paginator import Page, Paginator
from django.template import Context

from projects.models import Project
from scoring.wording import figure

if TYPE_CHECKING:
    from adjudication.results.metrics import Term, TrajectoryScore
    from adjudication.results.scores import Summary
    from adjudication.results.selection import ChosenResults
    from adjudication.review.models import ReadingPlan
    from cases.benchmark_types import BenchmarkType
    from scoring.intervals import Estimate

register = template.Library()


@register.simple_tag(takes_context=True)
def page_of(context: Context, rows: Sequence[object], size: int) -> Page[object]:
    """For _pages.html."""
    return Paginator(rows, size).get_page(context["selection"].query.get("page"))


@register.filter
def coverage_of(run: Summary) -> str:
    from adjudication.results import leaderboard

    return leaderboard.coverage_of(run)


@register.filter
def missing_in(run: Summary, selection: ChosenResults) -> str:
    from adjudication.results import leaderboard

    is_whole = not (selection.value or selection.release)
    return leaderboard.missing_in_words(run, is_whole=is_whole)


@register.filter
def up_to(ends: tuple[float, float]) -> str:
    return " up to ".join(dict.fromkeys(figure(end) for end in ends))


@register.filter
def mean_or_range(estimate: Summary) -> str:
    """The points that are scored first are not typical, so their mean must not pass for the run's."""
    if "at_least" in estimate:
        return up_to((estimate["at_least"], estimate["at_most"]))
    return figure(estimate["mean"])


@register.filter
def how_ranked(runs: Sequence[Summary], titles: Mapping[str, str] | None = None) -> str:
    from adjudication.results import leaderboard

    return leaderboard.how_ranked(runs, titles)


@register.filter
def rank_needs(runs: Sequence[Summary]) -> str:
    from adjudication.results import leaderboard

    return leaderboard.rank_needs(runs)


@register.filter
def why_not_ranked(run: Summary) -> str:
    from adjudication.results import leaderboard

    return leaderboard.why_not_ranked(run)


@register.simple_tag
def marks_of(row: Summary, metric: str, cases: int) -> dict[str, str]:
    from adjudication.results import marks

    return marks.marks_of(row, metric, cases)


@register.filter
def own_marks(question: Mapping[str, object]) -> dict[str, str]:
    from adjudication.results import marks

    return marks.own_marks(question)


@register.filter
def key_to_own_marks(runs: Sequence[Summary]) -> list[tuple[str, str]]:
    from adjudication.results import marks

    return list(marks.key_to_own_marks(runs).items())


@register.filter
def plan_kinds(benchmark: BenchmarkType, project: Project) -> list[ReadingPlan.Kind]:
    from adjudication.results import plans

    return plans.plan_kinds(benchmark, project)


@register.simple_tag(takes_context=True)
def link(context: Context, route: str, *arguments: object, **changes: object) -> str:
    """An address that keeps the judge, the release and the slice."""
    selection: ChosenResults = context["selection"]
    return selection.link(route, *arguments, **changes)


@register.filter
def with_interval(estimate: Estimate) -> str:
    return figure(estimate.mean, estimate.low, estimate.high)


@register.filter
def coverage(sources: Mapping[str, int]) -> str:
    """How much of a figure rests on physicians, or on what stands in for them."""
    if not (whole := sum(sources.values())):
        return ""
    settled = next(
        (name for name in ("physicians", "imported", "simulated") if name in sources), "physicians"
    )
    count = sources.get(settled, 0)
    # Rounding must claim neither all nor none.
    percent = (
        round(100 * count / whole) if count in (0, whole) else min(99, max(1, round(100 * count / whole)))
    )
    return f"{percent}% {settled}"


@register.filter
def counted(score: TrajectoryScore, term: Term) -> str:
    from adjudication.results.counts import total, unjudged

    count, of = total(score.tallies, term.name)
    if not of:
        return figure(None)
    said = str(count) if isinstance(count, int) else figure(count)
    if more := unjudged(score.tallies, term.name):
        said += f" to {count + more}"
    return f"{said} of {of}" if term.is_share else said
