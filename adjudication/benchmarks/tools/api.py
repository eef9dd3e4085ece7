"""The API for the validity gate's rules."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.benchmarks.tools.gate_rules import LONGEST_REASON, gate_protocol, set_rules
from projects.api_base import ProjectAPIView
from projects.models import Protocol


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
