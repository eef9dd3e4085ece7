"""The parts of the room that repeat for each picture, turn or question, which are Jinja templates.

A read has thousands of values to write, and Django's engine takes about six times as long over each.
Pages stay Django templates, and take these in with ``{% fragment %}``.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, cast

import jinja2
from django.template import Engine
from django.template.defaultfilters import pluralize, truncatechars
from django.urls import reverse
from django.utils.html import json_script
from django.utils.safestring import SafeString, mark_safe
from jinja2.runtime import Context

from cases.evidence import Evidence, Picture
from scoring.boxes import WORDS
from scoring.text_tables import is_aligned_by_spaces, rows_of


def render_fragment(name: str, context: Mapping[str, Any]) -> SafeString:
    return mark_safe(_environment().get_template(name).render(context, widgets={}))


def pixels_address(route: str, slug: str, sha256: str) -> str:
    """What ``reverse`` gives for a picture or a stack, without its cost for each of hundreds."""
    return f"{_address_before_hash(route, slug)}{sha256}/"


@lru_cache(maxsize=256)
def _address_before_hash(route: str, slug: str) -> str:
    return reverse(route, args=[slug, "0"]).removesuffix("0/")


def _picture(unit: Evidence, sha256: str) -> Picture:
    """A turn keeps only hashes. The unit as the model saw it says which frame each one shows."""
    return next((each for each in unit.images if each.sha256 == sha256), None) or Picture(
        name="", sha256=sha256
    )


@jinja2.pass_context
def _widget(context: Context, step: Any) -> SafeString:
    """Rendered once for each kind on the page, unless its steps differ in more than their inputs' name."""
    kind, rendered = step.kind, cast(dict[str, tuple[int, str]], context["widgets"])
    if kind.name not in rendered or kind.choices or kind.proposals:
        partial = context.environment.get_template(f"review/widgets/{kind.widget}.jinja")
        rendered[kind.name] = step.id, partial.render(context.get_all(), step=step)
    first_id, html = rendered[kind.name]
    return mark_safe(html.replace(f' name="q{first_id}"', f' name="q{step.id}"'))


@cache
def _environment() -> jinja2.Environment:
    loaders: list[Any] = Engine.get_default().template_loaders
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder for loader in loaders for folder in loader.get_dirs()]),
        autoescape=True,
        auto_reload=False,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "address": lambda sha256, route, project: pixels_address(route, project.slug, sha256),
        "as_rows": rows_of,
        "is_aligned_by_spaces": is_aligned_by_spaces,
        "json_script": json_script,
        "picture": _picture,
        "pluralize": pluralize,
        "truncatechars": truncatechars,
    }
    environment.globals |= {"widget": _widget, "box_words": WORDS}
    return environment
