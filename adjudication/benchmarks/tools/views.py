"""Setting the gate's rules, by page or API: the one part of the protocol that a curator may change."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from drf_spectacular.utils import extend_schema
from pydantic import ValidationError
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.benchmarks.tools.records import ToolCase
from cases.revisions import benchmark_of
from projects.access import for_roles
from projects.api_base import ProjectAPIView
from projects.membership import MANAGERS
from projects.models import Member, Project, Protocol
from projects.protocols import current_protocol, set_protocol
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.measurement_rules import MeasurementRule
from scoring.protocol import ProtocolSettings

LONGEST_REASON = 500
_EXAMPLE = MeasurementRule(
    measurement=("cardiothoracic ratio", "CTR"), not_on=("AP", "anteroposterior", "supine", "portable")
)
_PHRASES = "up to 20 phrases, each with a letter or digit and at most 100 characters"

Row = dict[str, list[str]]
_COLUMNS = tuple(MeasurementRule.model_fields)


def gate_protocol(project: Project) -> Protocol:
    benchmark_of(project).require("The validity gate", lambda of: of.case_record is ToolCase)
    return current_protocol(project)


def set_rules(
    rules: Sequence[Mapping[str, Any]], *, by: Member, reason: str, based_on: int | None = None
) -> Protocol:
    """``based_on`` is the version that the member was shown. Later changes to other settings stay."""
    checked = tuple(_checked(rule, number) for number, rule in enumerate(rules, 1))
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        raise InputError(f"Say why the rules change, in at most {LONGEST_REASON} characters.")
    with writing(by.project):
        now = gate_protocol(by.project).settings
        if based_on is not None and checked != now.measurement_rules:
            shown = by.project.protocols.filter(version=based_on).first()
            stale = "Someone else has changed the rules meanwhile. Load them again, and redo yours."
            require_seen(shown.settings.measurement_rules if shown else "", now.measurement_rules, stale)
        try:
            settings = ProtocolSettings.model_validate(dict(now) | {"measurement_rules": checked})
        except ValidationError:
            raise InputError("That is more rules than a protocol can hold. Merge some.") from None
        return set_protocol(by.project, settings, by=by, reason=reason)


def _checked(rule: Mapping[str, Any], number: int) -> MeasurementRule:
    if not rule.get("measurement"):
        raise InputError(f"Rule {number}: name the measurement.")
    if not rule.get("only_on") and not rule.get("not_on"):
        raise InputError(f"Rule {number}: say on which images it applies, or on which it does not.")
    try:
        return MeasurementRule.model_validate(rule)
    except ValidationError as error:
        raise InputError(f"Rule {number}, {error.errors()[0]['loc'][0]}: give {_PHRASES}.") from None


class MeasurementRuleSerializer(serializers.Serializer[None]):
    measurement = serializers.ListField(child=serializers.CharField(), help_text="Its names.")
    only_on = serializers.ListField(child=serializers.CharField(), default=list)
    not_on = serializers.ListField(child=serializers.CharField(), default=list)


class MeasurementRulesSerializer(serializers.Serializer[None]):
    rules = MeasurementRuleSerializer(many=True)
    version = serializers.IntegerField(
        min_value=1,
        max_value=2**31 - 1,
        required=False,
        help_text="The protocol's. If it is sent, rules that have changed since then are not overwritten.",
    )
    reason = serializers.CharField(max_length=LONGEST_REASON, write_only=True)


class MeasurementRules(ProjectAPIView):
    @extend_schema(responses=MeasurementRulesSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """The rules in force, in a project of tool-using agents."""
        return _rules_of(gate_protocol(self.me.project))

    @extend_schema(request=MeasurementRulesSerializer, responses=MeasurementRulesSerializer)
    def put(self, request: Request, slug: str) -> Response:
        """Replace them all. A change makes a new version of the protocol."""
        given = self.valid(MeasurementRulesSerializer)
        return _rules_of(
            set_rules(given["rules"], by=self.me, reason=given["reason"], based_on=given.get("version"))
        )


def _rules_of(protocol: Protocol) -> Response:
    rules = [rule.model_dump(mode="json") for rule in protocol.settings.measurement_rules]
    return Response({"rules": rules, "version": protocol.version})


@for_roles(*MANAGERS)
def measurement_rules(request: HttpRequest, me: Member) -> HttpResponse:
    try:
        protocol = gate_protocol(me.project)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("cases", me.project.slug)
    version, reason = protocol.version, request.POST.get("reason", "").replace("\0", "")
    rows = [rule.model_dump(mode="json") for rule in protocol.settings.measurement_rules]
    example = _EXAMPLE.model_dump(mode="json")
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
    return render(request, "tools/measurement_rules.html", context)


def _rows_in(data: QueryDict) -> list[Row]:
    """A row that is left empty is no rule."""
    lines = zip_longest(*map(data.getlist, _COLUMNS), fillvalue="")
    rows = (dict(zip(_COLUMNS, map(_phrases, line), strict=True)) for line in lines)
    return [row for row in rows if any(row.values())]


def _phrases(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;]", text.replace("\0", ""))))))
