"""A case from the headed texts of a teaching file."""

import re
from collections.abc import Mapping
from typing import Any

from adjudication.benchmarks.workup.formats.case_sheet import value_of
from adjudication.benchmarks.workup.records import WorkupCase
from scoring.errors import InputError

_AS_WRITTEN = ("history", "diagnosis", "title", "source", "licence")
_BULLET = re.compile(r"^(?:[-*•–]|\d{1,2}[.)]) ?")


def teaching_case(texts: Mapping[str, str]) -> WorkupCase:
    """Its findings, discussion and notes are kept unread. The proposals draw on them."""
    extra = dict(texts)
    values: dict[str, Any] = {name: extra.pop(name, "") for name in _AS_WRITTEN}
    lines = [_BULLET.sub("", line) for line in extra.get("differential", "").split("\n") if line]
    for name in ("age", "sex", "differential"):
        try:
            if name == "differential" and lines[1:]:
                values[name] = lines
            elif name in extra:
                values[name] = value_of(
                    name,
                    _BULLET.sub("", extra[name]) if name == "differential" else extra[name],
                    values["diagnosis"],
                )
        except InputError:
            extra["notes"] = f"{name.capitalize()}: {extra[name]}\n{extra.get('notes', '')}".strip()
        extra.pop(name, None)
    return WorkupCase(**values, extra=extra)
