"""The page of the validity gate's rules."""

import re
from itertools import zip_longest

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from adjudication.benchmarks.tools.api import MeasurementRules
from adjudication.benchmarks.tools.gate_rules import EXAMPLE, LONGEST_REASON, gate_protocol, set_rules
from projects.access import for_roles
from projects.membership import MANAGERS
from projects.models import Member
from scoring.errors import InputError
from scoring.measurement_rules import MeasurementRule

Row = dict[str, list[str]]
_COLUMNS = tuple(MeasurementRule.model_fields)


@for_roles(*MANAGERS)
def measurement_rules(request: HttpRequest, me: Member) -> HttpResponse:
    try:
        protocol = gate_protocol(me.project)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("cases", me.project.slug)
    version, reason = protocol.version, request.POST.get("reason", "").replace("\0", "")
    rows = [rule.model_dump(mode="json") for rule in protocol.settings.measurement_rules]
    example = EXAMPLE.model_dump(mode="json")
    if request.method == "POST":
        shown = request.POST.get("version", "")
        version, rows = int(shown) if shown.isdecimal() and len(shown) < 10 else 0, _rows_in(request.POST)
        if "example" in request.POST:
            rows.append(example)
        elif "another" not in request.POST:
            try:
                saved = set_rules(rows, by=me, reason=reason, based_on=version)
            except InputError as error:
                messages.error(request, str(error))
            else:
                outcome = "Nothing changed." if saved == protocol else f"Version {saved.version} is in force."
                messages.success(request, outcome)
                return redirect("measurement-rules", me.project.slug)
    context = {
        "rows": [*rows, {}],
        "example": None if example in rows else example,
        "version": version,
        "reason": reason,
        "longest_reason": LONGEST_REASON,
    }
    return render(request, "cases/measurement_rules.html", context)


def _rows_in(data: QueryDict) -> list[Row]:
    """A row that is left empty is no rule."""
    lines = zip_longest(*map(data.getlist, _COLUMNS), fillvalue="")
    rows = (dict(zip(_COLUMNS, map(_phrases, line), strict=True)) for line in lines)
    return [row for row in rows if any(row.values())]


def _phrases(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;]", text.replace("\0", ""))))))


routes = [path("measurement-rules/", measurement_rules, name="measurement-rules")]
endpoints = [path("measurement-rules/", MeasurementRules.as_view(), name="api-measurement-rules")]
