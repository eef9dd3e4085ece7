"""Tags for the pages of results."""

from collections.abc import Mapping

from django import template
from django.template import Context

from adjudication.results.counts import total, unjudged
from adjudication.results.leaderboard import coverage_of, how_ranked, why_not_ranked
from adjudication.results.metrics import Term, TrajectoryScore
from adjudication.results.plans import plan_kinds
from adjudication.results.selection import ChosenResults
from scoring.intervals import Estimate
from scoring.wording import figure

register = template.Library()
register.filter(coverage_of)
register.filter(how_ranked)
register.filter(plan_kinds)
register.filter(why_not_ranked)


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
    count, of = total(score.tallies, term.name)
    if not of:
        return figure(None)
    said = str(count) if isinstance(count, int) else figure(count)
    if more := unjudged(score.tallies, term.name):
        said += f" to {count + more}"
    return f"{said} of {of}" if term.is_share else said
