"""Inserting many rows that differ only in their keys, several times faster than ``bulk_create``."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection, connections, models

from projects.append_only import pre_bulk_create
from projects.progress import in_batches, silent

# For fewer rows, a long statement takes longer to parse than it saves.
_MANY = 200
Rows = Sequence[tuple[models.Model, tuple[int | None, ...]]]


def insert_copies(model: type[models.Model], keys: Sequence[str], rows: Rows) -> None:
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
    columns = [quoted(str(field.column)) for field in fields]
    if database.vendor == "sqlite" and len(rows) >= _MANY:
        _insert_many(quoted(model._meta.db_table), columns[: len(own)], columns[len(own) :], encoded, rows)
        return
    table = f"{quoted(model._meta.db_table)} ({', '.join(columns)})"
    filled = ([*ids, *encoded[id(instance)]] for instance, ids in rows)
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.executemany(
                f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(fields))})", list(filled)
            )
            return
        with database.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in filled:
                copy.write_row(row)


def _insert_many(
    table: str, keys: Sequence[str], others: Sequence[str], encoded: Mapping[int, list[Any]], rows: Rows
) -> None:
    """Binding values is half of SQLite's work, so those that all rows share are bound once a statement."""
    columns = dict(zip(others, zip(*encoded.values(), strict=True), strict=True))
    shared = {name: values[0] for name, values in columns.items() if values.count(values[0]) == len(values)}
    varying = [name for name in others if name not in shared]
    rest = {key: [columns[name][place] for name in varying] for place, key in enumerate(encoded)}
    start = f"INSERT INTO {table} ({', '.join([*shared, *keys, *varying])}) SELECT {'%s, ' * len(shared)}*"
    places = ["%s"] * (len(keys) + len(varying))
    size = ((connection.features.max_query_params or 0) - len(shared)) // len(places)
    with connection.cursor() as cursor:
        for some in in_batches(rows, size, "", silent):
            filled = [*shared.values()]
            for instance, ids in some:
                filled += (*ids, *rest[id(instance)])
            values = ", ".join([f"({', '.join(places)})"] * len(some))
            cursor.execute(f"{start} FROM (VALUES {values})", filled)
