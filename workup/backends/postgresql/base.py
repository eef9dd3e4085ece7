"""PostgreSQL, with JSON kept as the text that was written, as SQLite keeps it.

`jsonb` reorders keys, rewrites numbers and refuses an escaped NUL, so a file that went in would not come out
the same. The price is that no query can look inside a JSON field.
"""

from json import JSONEncoder
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations

_MOST_PREPARED = 250


class _PreparingCursor(psycopg.Cursor[Any]):
    """The server keeps the plan of a statement that comes again. Making it takes longer than running it."""

    def execute(self, *arguments: Any, **options: Any) -> Any:
        self.connection.prepare_threshold, self.connection.prepared_max = 1, _MOST_PREPARED
        try:
            return super().execute(*arguments, **options)
        finally:
            # Or psycopg would keep the text of every other statement too, to count it.
            self.connection.prepare_threshold = None


class DatabaseOperations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: type[JSONEncoder] | None) -> Any:
        return super(operations.DatabaseOperations, self).adapt_json_value(value, encoder)

    def last_executed_query(self, cursor: Any, sql: Any, params: Any) -> Any:
        """Django logs a COPY before it has begun, and so as nothing."""
        return super().last_executed_query(cursor, sql, params) or sql


class DatabaseWrapper(base.DatabaseWrapper):
    data_types = base.DatabaseWrapper.data_types | {"JSONField": "text"}
    ops_class = DatabaseOperations
    # Set by `projects.prepared` around each of its statements.
    prepares = False

    def create_cursor(self, name: str | None = None) -> Any:
        return _PreparingCursor(self.connection) if self.prepares else super().create_cursor(name)
