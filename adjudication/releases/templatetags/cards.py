"""Filters for a release's card, in which text from people and files must stay text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from django import template

from adjudication.releases.models import FaceStatement
from scoring.wording import figure

register = template.Library()
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)|^[#=+-]")


@register.filter
def inline(text: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


@register.filter
def quoted(text: str) -> str:
    return "\n>\n".join(f"> {inline(line)}" for line in text.splitlines() if line.strip())


@register.filter
def share_of(count: int, total: int) -> str:
    return f"{count / total:.1%}" if total else "–"


@register.filter
def coefficient(found: Mapping[str, Any], name: str) -> str:
    """One of an agreement's coefficients, with its interval."""
    if "intervals" in found:
        return figure(found[name], *found["intervals"][name])
    return figure(found[name]["value"], found[name]["low"], found[name]["high"])


@register.filter
def face_counts(faces: Iterable[Mapping[str, Any]]) -> list[tuple[str, int]]:
    titles = dict(FaceStatement.Says.choices)
    return sorted(Counter(str(titles.get(each["statement"], "No statement")) for each in faces).items())
