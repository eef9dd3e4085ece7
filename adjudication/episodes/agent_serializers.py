"""What an agent sends and receives."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from adjudication.trajectories.records import SETTINGS

Plain = serializers.Serializer[Any]


@extend_schema_field({"oneOf": [{"type": "number"}, {"type": "string", "example": "10%"}], "nullable": True})
class _Probability(serializers.JSONField):
    """Passed on as it is, since the engine repairs it."""


class CandidateSerializer(Plain):
    diagnosis = serializers.CharField(allow_blank=True)
    probability = _Probability(required=False, allow_null=True)


class LocationSerializer(Plain):
    laterality = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    region = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    substructure = serializers.CharField(required=False, allow_blank=True, allow_null=True)


class StartSerializer(Plain):
    key = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="One for each episode that you play at once."
    )


class _StepSerializer(Plain):
    turn = serializers.IntegerField(min_value=1, help_text="That of the observation which this answers.")
    current_differential = CandidateSerializer(many=True, help_text="Four, whose probabilities sum to 1.")


class RequestSerializer(_StepSerializer):
    requested_examination = serializers.CharField()


class StopSerializer(_StepSerializer):
    final_location = LocationSerializer(required=False, allow_null=True)


class GrantedSerializer(Plain):
    description = serializers.CharField()
    text = serializers.CharField(allow_blank=True)
    findings = serializers.ListField(child=serializers.CharField(), help_text="Only with oracle-findings.")
    images = serializers.ListField(child=serializers.CharField(), help_text="Paths to GET with the token.")


class ObservationSerializer(Plain):
    turn = serializers.IntegerField()
    setting = serializers.ChoiceField(SETTINGS)
    history = serializers.CharField()
    budget = serializers.IntegerField()
    requests_left = serializers.IntegerField()
    hidden_units = serializers.IntegerField(help_text="At the start.")
    priors = serializers.ListField(child=serializers.CharField())
    matched = serializers.BooleanField(allow_null=True, help_text="Whether the last request revealed a unit.")
    evidence = GrantedSerializer(many=True, help_text="What is new in this turn.")
    may_request = serializers.BooleanField()
    is_last = serializers.BooleanField()


class EpisodeSerializer(Plain):
    id = serializers.UUIDField()
    finished = serializers.BooleanField()
    observation = ObservationSerializer(allow_null=True, help_text="Null once finished.")
    earlier = ObservationSerializer(many=True, help_text="So that a client that was restarted can go on.")
    repairs = serializers.ListField(child=serializers.CharField(), help_text="Made to your last reply.")
