"""Which new cases of an import become drafts. A file's reader asks, since a draft may lack anything."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

# "blocked" are those that cannot be opened as they are, and "incomplete" includes them.
Drafting = Literal["none", "blocked", "incomplete", "all"]

_CURRENT: ContextVar[Drafting] = ContextVar("drafting", default="none")
current_drafting = _CURRENT.get


@contextmanager
def reading_for(drafting: Drafting) -> Iterator[None]:
    token = _CURRENT.set(drafting)
    try:
        yield
    finally:
        _CURRENT.reset(token)
