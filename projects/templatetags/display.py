"""Filters that pages share."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime

from django import template
from django.utils import dateformat
from django.utils.html import format_html

from scoring import text_tables, wording

register = template.Library()
register.filter("figure", wording.figure)
register.filter("as_rows", text_tables.rows_of)
register.filter("is_aligned_by_spaces", text_tables.is_aligned_by_spaces)


@register.filter
def words(identifier: object) -> str:
    return str(identifier).replace("_", " ")


@register.filter
def item(mapping: Mapping[str, object], key: str) -> object:
    return mapping.get(key)


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def moment(at: datetime | None, form: str = "j M, H:i") -> str:
    """In UTC, until local_time.js puts it in the viewer's zone. That knows only the letters jMYHis."""
    if not at:
        return ""
    at = at.astimezone(UTC)
    stamp, text = at.isoformat(timespec="seconds"), dateformat.format(at, form)
    return format_html('<time datetime="{}" data-format="{}">{} UTC</time>', stamp, form, text)


@register.filter
def hours(amount: float | None) -> str:
    if amount is None:
        return "–"
    return f"{math.ceil(amount * 60)} min" if amount < 1 else f"{amount:.{int(amount < 10)}f} h"


@register.filter
def minutes(seconds: float) -> str:
    whole, rest = divmod(round(seconds), 60)
    return f"{whole} min {rest:02} s" if whole else f"{rest} s"
