"""Filters that pages share."""

from collections.abc import Mapping

from django import template

from scoring import wording

register = template.Library()
register.filter("figure", wording.figure)


@register.filter
def words(identifier: object) -> str:
    return str(identifier).replace("_", " ")


@register.filter
def item(mapping: Mapping[str, object], key: str) -> object:
    return mapping.get(key)


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"
