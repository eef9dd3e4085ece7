"""Small pieces of English for messages."""

from collections.abc import Sequence


def count_of(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def some_of(names: Sequence[str], limit: int = 5) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def figure(value: float | None, low: float | None = None, high: float | None = None) -> str:
    """A number with its interval. What is undefined is a dash, never 0."""
    if value is None:
        return "–"
    return f"{value:z.2f}" if low is None or high is None else f"{value:z.2f} ({low:z.2f} to {high:z.2f})"
