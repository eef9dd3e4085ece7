"""The log: one JSON object a line, without any text from a case, an answer or a file.

Such text gets into logs through errors' messages, so those are never written. An error's type and stack are.
"""

import errno
import json
import logging
import re
import ssl
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

OWN_PACKAGES = ("workup", "adjudication", "cases", "projects")
request_id: ContextVar[str] = ContextVar("request_id", default="")
_PLACEHOLDER = re.compile(r"%(\(\w+\))?[-#0 +\d.]*[srdf]")
# Their messages are fixed texts with placeholders. Other libraries build theirs from what they were given.
_WITH_TEMPLATES = ("celery.worker.consumer", "django.db.backends")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": _message(record),
            **({"request": request_id.get()} if request_id.get() else {}),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["errors"] = _described(record.exc_info[1])
        return json.dumps(line)


def _message(record: logging.LogRecord) -> str:
    """Workup's own messages take only numbers, ids and fixed words."""
    if record.name.partition(".")[0] in OWN_PACKAGES:
        return record.getMessage()
    if record.name.startswith(_WITH_TEMPLATES):
        return _PLACEHOLDER.sub("…", str(record.msg)).strip()
    return f"A message from {_place(record.pathname, record.lineno)}"


def _described(error: BaseException | None) -> list[dict[str, object]]:
    """The error, and then its causes."""
    chain: list[dict[str, object]] = []
    while error and len(chain) < 5:
        number = getattr(error, "errno", None)
        codes = (
            # An error of TLS has a number too, which is not the system's.
            error.reason if isinstance(error, ssl.SSLError) and hasattr(error, "reason") else None,
            errno.errorcode.get(number) if isinstance(number, int) else None,
            *(getattr(error, name, None) for name in ("sqlite_errorname", "sqlstate", "smtp_code")),
        )
        frames = traceback.walk_tb(error.__traceback__)
        chain.append(
            {
                "type": f"{type(error).__module__}.{type(error).__qualname__}",
                "code": next(filter(None, codes), None),
                "stack": [_place(frame.f_code.co_filename, line) for frame, line in frames][-30:],
            }
        )
        error = error.__cause__ or error.__context__
    return chain


def _place(file: str, line: int) -> str:
    return f"{'/'.join(Path(file).parts[-3:])}:{line}"
