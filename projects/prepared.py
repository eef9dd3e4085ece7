"""Queries whose SQL is built once in each process.

Django takes about ten times as long to build a small query as the database takes to run it, and a read
makes dozens. A prepared query is still written with the ORM, so it shares its conditions with the others.
"""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any, TypeVar, TypeVarTuple
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models

Arguments = TypeVarTuple("Arguments")
Row = TypeVar("Row")
# They turn a value into what the database stores.
_FIELDS: dict[type, Any] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    UUID: models.UUIDField(),
    datetime: models.DateTimeField(),
}


@dataclass(frozen=True)
class _Slot:
    """Stands among a statement's parameters for an argument, or for one item of a list."""

    argument: int
    item: int | None = None


class _Parameter(models.Expression):
    def __init__(self, argument: int, items: int | None, field: Any) -> None:
        super().__init__(field)
        self.slots = [_Slot(argument)] if items is None else [_Slot(argument, each) for each in range(items)]

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        if not self.slots:
            raise EmptyResultSet
        return ", ".join(["%s"] * len(self.slots)), list(self.slots)


def prepared(build: Callable[[*Arguments], models.QuerySet[Any, Row]]) -> Callable[[*Arguments], list[Row]]:
    """Turns a function that returns a queryset into one that returns its rows.

    ``build`` is called once, with expressions in place of its arguments, so it may only pass them to lookups.
    It must take all else that can change, such as the time, as an argument too. An argument is an integer, a
    text, a UUID, a time, a list of one of these for ``in``, or None, which ``build`` gets as it is.
    """

    @lru_cache(maxsize=64)
    def compiled(shapes: tuple[Any, ...]) -> tuple[Any, Any, str, Any]:
        arguments: Any = [shape and _Parameter(place, *shape) for place, shape in enumerate(shapes)]
        queryset = build(*arguments)
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return queryset, compiler, sql, parameters

    @wraps(build)
    def rows(*arguments: *Arguments) -> list[Row]:
        try:
            queryset, compiler, sql, parameters = compiled(tuple(map(_shape, arguments)))
        except EmptyResultSet:
            return []
        # Copies, since threads share the originals and each has its own connection.
        queryset, compiler = queryset.all(), copy(compiler)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        filled = [_filled(each, arguments, compiler.connection) for each in parameters]
        compiler.as_sql = lambda: (sql, filled)
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)

    return rows


def _field(value: object) -> Any:
    return _FIELDS[str if isinstance(value, str) else type(value)]


def _shape(value: object) -> Hashable:
    """All of an argument that the SQL depends on."""
    if isinstance(value, list):
        return len(value), _field(value[0] if value else 0)
    return None if value is None else (None, _field(value))


def _filled(parameter: object, arguments: Any, connection: Any) -> object:
    if not isinstance(parameter, _Slot):
        return parameter
    value = arguments[parameter.argument]
    value = value if parameter.item is None else value[parameter.item]
    return _field(value).get_db_prep_value(value, connection)
