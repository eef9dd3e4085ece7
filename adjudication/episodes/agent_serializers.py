"""What an agent sends and receives."""

from collections.abc import Mapping
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from adjudication.trajectories.records import SETTINGS

Plain = serializers.Serializer[Any]


@extend_schema_field({"oneOf": [{"type": "number"}, {"type": "string", "example": "10%"}], "nullable": True})
class _Probability(serializers.JSONField):
    """Passed on as it is, since the engine repairs it."""


class CandidateSerializer(Plain):
    default_error_messages = {"invalid": "Give an object with “diagnosis” and “probability”."}

    diagnosis = serializers.CharField(allow_blank=True)
    probability = _Probability(required=False, allow_null=True)


def _optional_text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, allow_null=True, help_text=help_text)


class LocationSerializer(Plain):
    default_error_messages = {"invalid": "Give an object with “laterality”, “region” and “substructure”."}

    laterality = _optional_text("Such as left, right, bilateral or midline.")
    region = _optional_text("Such as “temporal lobe”.")
    substructure = _optional_text("Such as “hippocampus”.")


class StartSerializer(Plain):
    key = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="One for each episode that you play at once."
    )


class _StepSerializer(Plain):
    turn = serializers.IntegerField(min_value=1, help_text="That of the observation which this answers.")
    current_differential = CandidateSerializer(many=True, help_text="Four, whose probabilities sum to 1.")


class RequestSerializer(_StepSerializer):
    requested_examination = serializers.CharField(help_text="Free text, such as “MRI of the brain, FLAIR”.")


class StopSerializer(_StepSerializer):
    final_location = LocationSerializer(required=False, allow_null=True)


def unknown_fields(reply: Mapping[str, Any]) -> list[str]:
    """A misnamed optional field would otherwise cost marks without a word. The first few."""
    known = {"action", *RequestSerializer().fields, *StopSerializer().fields}
    names = [name for name in reply if name not in known]
    for holder, serializer in (
        ("current_differential", CandidateSerializer),
        ("final_location", LocationSerializer),
    ):
        given, known = reply.get(holder), set(serializer().fields)
        parts = [part for part in (given if isinstance(given, list) else [given]) if isinstance(part, dict)]
        names += [f"{holder}.{name}" for part in parts for name in part if name not in known]
    return list(dict.fromkeys(names))[:10]


class GrantedSerializer(Plain):
    description = serializers.CharField(help_text="Its modality, sequence, region, contrast and time point.")
    text = serializers.CharField(
        allow_blank=True, help_text="Evidence that is text, such as laboratory results."
    )
    findings = serializers.ListField(child=serializers.CharField(), help_text="Only with oracle-findings.")
    images = serializers.ListField(child=serializers.CharField(), help_text="Paths to GET with the token.")


class ObservationSerializer(Plain):
    turn = serializers.IntegerField()
    setting = serializers.ChoiceField(SETTINGS)
    history = serializers.CharField()
    budget = serializers.IntegerField(help_text="How many requests a case allows.")
    requests_left = serializers.IntegerField()
    hidden_units = serializers.IntegerField(help_text="How many examinations were hidden at the start.")
    priors = serializers.ListField(
        child=serializers.CharField(), help_text="Earlier examinations to request."
    )
    matched = serializers.BooleanField(allow_null=True, help_text="Whether the last request revealed a unit.")
    evidence = GrantedSerializer(many=True, help_text="What is new in this turn.")
    may_request = serializers.BooleanField(help_text="If false, send a stop.")
    is_last = serializers.BooleanField(
        help_text="Whether the episode ends with this turn, whatever you send."
    )


class EpisodeSerializer(Plain):
    id = serializers.UUIDField()
    finished = serializers.BooleanField()
    observation = ObservationSerializer(allow_null=True, help_text="Null once finished.")
    earlier = ObservationSerializer(many=True, help_text="So that a client that was restarted can go on.")
    repairs = serializers.ListField(child=serializers.CharField(), help_text="Made to your last reply.")
