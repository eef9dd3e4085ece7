"""Going through a large table without holding all of it."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet


def pages_of(rows: QuerySet[Any], *columns: Any, size: int) -> Iterator[list[tuple[Any, ...]]]:
    """Each row has its primary key, and then the columns. On PostgreSQL, ``iterator`` fetches all at once."""
    ordered = rest = rows.order_by("pk").values_list("pk", *columns)
    while page := list(rest[:size]):
        yield page
        rest = ordered.filter(pk__gt=page[-1][0])
