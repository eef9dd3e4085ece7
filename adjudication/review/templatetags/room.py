"""Django loads every library of tags with the first page, so these import what they use late."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from django import template
from django.utils.safestring import SafeString

if TYPE_CHECKING:
    from adjudication.review.panes import Panes
    from cases.benchmark_types import BenchmarkType

register = template.Library()


@register.filter
def panes(benchmark: BenchmarkType) -> Panes:
    from adjudication.review.panes import panes_of

    return panes_of(benchmark)


@register.simple_tag(takes_context=True)
def fragment(context: template.Context, name: str, **more: object) -> SafeString:
    """As ``include``, for one of the Jinja templates of `fragments`."""
    from adjudication.review.fragments import render_fragment

    return render_fragment(name, cast(dict[str, object], context.flatten()) | more)
