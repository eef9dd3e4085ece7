"""The fields of a source that no column was mapped to. They may still state an age, or the findings."""

import re
from collections.abc import Iterator

from adjudication.benchmarks.workup.records import WorkupCase
from cases.formats.grid import title_key

_LONGEST = 20_000


def stated(case: WorkupCase, titles: str) -> list[str]:
    """The distinct texts of the case's and its evidence's fields that have one of these titles."""
    holders = [case.extra, *(each.extra for each in case.evidence), *(each.extra for each in case.figures)]
    wanted = {title_key(title) for title in titles.split(", ")}
    texts = (
        text for title, text in _texts(holders, "") if title_key(re.split("[./›>]", title)[-1]) in wanted
    )
    return list(dict.fromkeys(filter(None, texts)))


def _texts(value: object, title: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _texts(each, name)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each, title)
    elif isinstance(value, str | int | float):
        yield title, str(value).strip()[:_LONGEST]
