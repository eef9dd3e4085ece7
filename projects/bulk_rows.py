"""Inserting many rows that differ only in their keys, several times faster than ``bulk_create``."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, connections, models

from projects.append_only import pre_bulk_create

_MOST_IN_A_STATEMENT = 500


def insert_copies(
    model: type[models.Model],
    keys: Sequence[str],
    rows: Sequence[tuple[models.Model, tuple[int | None, ...]]],
) -> None:
    """Each row is an unsaved instance, and the values that its copy has for the integer fields in ``keys``.

    An instance is cleaned of purged text and encoded once, however many rows share it. Ids rise in the order
    of the rows, and are not returned. Call this inside ``writing``.
    """
    if not rows:
        return
    originals = {id(instance): instance for instance, _ in rows}
    pre_bulk_create.send(model, rows=list(originals.values()))
    named = {field.name: field for field in model._meta.concrete_fields if not field.primary_key}
    own = [named.pop(name) for name in keys]
    database = connections[connection.alias]
    encoded = {
        key: [field.get_db_prep_save(field.pre_save(instance, True), database) for field in named.values()]
        for key, instance in originals.items()
    }
    fields, quoted = [*own, *named.values()], database.ops.quote_name
    columns = ", ".join(quoted(str(field.column)) for field in fields)
    start = f"INSERT INTO {quoted(model._meta.db_table)} ({columns}) VALUES "
    places = f"({', '.join(['%s'] * len(fields))})"
    most = database.features.max_query_params
    size = min(_MOST_IN_A_STATEMENT, most // len(fields)) if most else _MOST_IN_A_STATEMENT
    with database.cursor() as cursor:
        for first in range(0, len(rows), size):
            some = rows[first : first + size]
            values: list[Any] = []
            for instance, ids in some:
                values += (*ids, *encoded[id(instance)])
            cursor.execute(start + ", ".join([places] * len(some)), values)
