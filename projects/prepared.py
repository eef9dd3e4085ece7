"""Queries whose SQL is built once in each process.

Django takes about ten times as long to build a small query as the database takes to run it, and a read
makes dozens. A prepared query is still written with the ORM, so it shares its conditions with the others.
On PostgreSQL its plan is kept too, for each connection.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, wraps
from typing import Any, TypeVar, TypeVarTuple
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models.sql import UpdateQuery
from django.db.models.sql.constants import ROW_COUNT

from projects.append_only import AppendOnly, AppendOnlyError

Arguments = TypeVarTuple("Arguments")
Row = TypeVar("Row")
# They turn a value into what the database stores.
_FIELDS: dict[type, Any] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    UUID: models.UUIDField(),
    datetime: models.DateTimeField(),
    bool: models.BooleanField(),
    dict: models.JSONField(),
}
# The compiler of the statement that this thread is running.
_running: ContextVar[Any] = ContextVar("running")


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


class _Statement:
    def __init__(self, query: Any) -> None:
        self.compiler = query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = self.compiler.as_sql()

    @contextmanager
    def filled_with(self, arguments: Any) -> Iterator[Any]:
        """A copy of its compiler, since threads share the original and each has its own connection."""
        compiler = copy(self.compiler)
        compiler.connection = connection = connections[DEFAULT_DB_ALIAS]
        filled = [_filled(each, arguments, connection) for each in self.parameters]
        compiler.as_sql = lambda: (self.sql, filled)
        earlier, compiler.connection.prepares = _running.set(compiler), True
        try:
            yield compiler
        finally:
            compiler.connection.prepares = False
            _running.reset(earlier)


def prepared(build: Callable[[*Arguments], models.QuerySet[Any, Row]]) -> Callable[[*Arguments], list[Row]]:
    """Turns a function that returns a queryset into one that returns its rows.

    ``build`` is called once, with expressions in place of its arguments, so it may only pass them to lookups.
    It must take all else that can change, such as the time, as an argument too. An argument is of a type in
    `_FIELDS`, a list of one of these for ``in``, or None, which ``build`` gets as it is.
    """

    @lru_cache(maxsize=64)
    def compiled(shapes: tuple[Any, ...]) -> tuple[Any, _Statement]:
        queryset: Any = build(*_stand_ins(shapes))
        statement = _Statement(queryset.query)
        compiler = statement.compiler
        converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda _: converters
        queryset.query.get_compiler = lambda *_, **__: _running.get()
        return queryset, statement

    @wraps(build)
    def rows(*arguments: *Arguments) -> list[Row]:
        try:
            queryset, statement = compiled(tuple(map(_shape, arguments)))
        except EmptyResultSet:
            return []
        with statement.filled_with(arguments):
            # Not the queryset itself, which would keep the rows.
            return list(queryset._iterable_class(queryset))

    return rows


def prepared_update(
    build: Callable[[*Arguments], tuple[models.QuerySet[Any], dict[str, Any]]],
) -> Callable[[*Arguments], int]:
    """As `prepared`, for a function that returns rows and their new values. It returns how many matched.

    Like ``update``, it sends no signal, so it cleans no text of what was purged.
    """

    @lru_cache(maxsize=64)
    def compiled(shapes: tuple[Any, ...]) -> _Statement:
        queryset, values = build(*_stand_ins(shapes))
        if issubclass(queryset.model, AppendOnly):
            raise AppendOnlyError(queryset.model)
        query: Any = queryset.query.chain(UpdateQuery)
        query.add_update_values(values)
        query.clear_select_clause()
        return _Statement(query)

    @wraps(build)
    def update(*arguments: *Arguments) -> int:
        try:
            statement = compiled(tuple(map(_shape, arguments)))
        except EmptyResultSet:
            return 0
        with transaction.mark_for_rollback_on_error(), statement.filled_with(arguments) as compiler:
            return int(compiler.execute_sql(ROW_COUNT))

    return update


def _stand_ins(shapes: tuple[Any, ...]) -> Any:
    return [shape and _Parameter(place, *shape) for place, shape in enumerate(shapes)]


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
