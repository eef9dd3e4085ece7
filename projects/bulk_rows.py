"""Inserting many rows that differ only in their keys, several times faster than ``bulk_create``."""

from collections.abc import Sequence

from django.db import connection, connections, models

from projects.append_only import pre_bulk_create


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
    table = f"{quoted(model._meta.db_table)} ({columns})"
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
