"""PostgreSQL, with JSON kept as the text that was written, as SQLite keeps it.

`jsonb` reorders keys, rewrites numbers and refuses an escaped NUL, so a file that went in would not come out
the same. The price is that no query can look inside a JSON field.
"""

from json import JSONEncoder
from typing import Any

from django.db.backends.postgresql import base, operations


class DatabaseOperations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: type[JSONEncoder] | None) -> Any:
        return super(operations.DatabaseOperations, self).adapt_json_value(value, encoder)


class DatabaseWrapper(base.DatabaseWrapper):
    data_types = base.DatabaseWrapper.data_types | {"JSONField": "text"}
    ops_class = DatabaseOperations
