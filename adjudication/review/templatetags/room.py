"""Django loads every library of tags with the first page, so these import what they use late."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from django import template
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from adjudication.review.panes import Panes
    from adjudication.review.room import RoomStep
    from cases.benchmark_types import BenchmarkType

register = template.Library()


@register.filter
def panes(benchmark: BenchmarkType) -> Panes:
    from adjudication.review.panes import panes_of

    return panes_of(benchmark)


@register.simple_tag(takes_context=True)
def widget(context: template.Context, step: RoomStep) -> SafeString:
    """Rendered once for each kind on the page, unless its steps differ in more than their inputs' name."""
    of_whole_page = cast(dict[str, dict[str, tuple[int, str]]], context.render_context.dicts[0])
    rendered = of_whole_page.setdefault(__name__, {})
    if step.kind.name not in rendered or step.kind.choices or step.kind.proposals:
        assert context.template
        partial = context.template.engine.get_template(f"review/widgets/{step.kind.widget}.html")
        rendered[step.kind.name] = step.id, partial.render(context)
    first_id, html = rendered[step.kind.name]
    return mark_safe(html.replace(f' name="q{first_id}"', f' name="q{step.id}"'))
