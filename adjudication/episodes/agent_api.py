"""The API through which an agent plays. Whatever it says of a case comes from an `Observation`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes import engine
from adjudication.episodes.models import Episode, Play
from adjudication.episodes.replies import repaired
from adjudication.episodes.runs import plays_of
from adjudication.episodes.withheld import fail_if_held_back, redactor_of
from adjudication.trajectories.records import SETTINGS, Location
from cases.removed_images import shown_as
from cases.shown_pictures import open_shown
from projects.api_base import ProjectAPIView
from projects.json_parser import BoundedJSONParser
from projects.models import Role
from scoring.errors import InputError

Plain = serializers.Serializer[Any]

_CONFLICT = OpenApiResponse(description="The step is for another turn, or the run is cancelled or withdrawn.")


@extend_schema_field({"oneOf": [{"type": "number"}, {"type": "string", "example": "10%"}], "nullable": True})
class _Probability(serializers.JSONField):
    """Passed on as it is, since the engine repairs it."""


class CandidateSerializer(Plain):
    default_error_messages = {"invalid": "Give an object with “diagnosis” and “probability”."}

    diagnosis = serializers.CharField(allow_blank=True)
    probability = _Probability(required=False, allow_null=True)


def _optional_text(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, allow_null=True, help_text=help_text)


@extend_schema_field(
    {
        "type": "object",
        "nullable": True,
        "properties": {"image": {"type": "integer"}, "x": {"type": "number"}, "y": {"type": "number"}},
    }
)
class _Point(serializers.JSONField):
    """Passed on as it is, since the engine repairs it."""


class LocationSerializer(Plain):
    default_error_messages = {"invalid": "Give an object with “laterality”, “region” and “substructure”."}

    laterality = _optional_text("Such as left, right, bilateral or midline.")
    region = _optional_text("Such as “temporal lobe”.")
    substructure = _optional_text("Such as “hippocampus”.")
    point = _Point(
        required=False,
        allow_null=True,
        help_text="If the episode has `points`: the number in an image's path, and shares of its size.",
    )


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
    matched = serializers.BooleanField(
        allow_null=True, help_text="Whether the last request revealed any evidence."
    )
    evidence = GrantedSerializer(many=True, help_text="What is new in this turn.")
    may_request = serializers.BooleanField(help_text="If false, send a stop.")
    is_last = serializers.BooleanField(
        help_text="Whether the episode ends with this turn, whatever you send."
    )


class EpisodeSerializer(Plain):
    id = serializers.UUIDField()
    finished = serializers.BooleanField()
    points = serializers.BooleanField(required=False, help_text="Present if the run is asked to point.")
    reveal = serializers.CharField(
        required=False,
        help_text="“examination” if a request reveals all the series of one examination. Absent otherwise.",
    )
    observation = ObservationSerializer(allow_null=True, help_text="Null once finished.")
    earlier = ObservationSerializer(many=True, help_text="So that a client that was restarted can go on.")
    repairs = serializers.ListField(child=serializers.CharField(), help_text="Made to your last reply.")


class AgentView(ProjectAPIView):
    roles = (Role.AGENT,)

    @property
    def play(self) -> Play:
        plays = plays_of(self.me.project, with_withdrawn=True)
        if not (play := plays.filter(member=self.me, player=Play.Player.AGENT).first()):
            raise PermissionDenied
        if play.run.is_withdrawn:
            raise engine.OutOfTurnError("This run has been withdrawn. Ask the project's lead to restore it.")
        return play

    def episode(self, token: UUID) -> Episode:
        return get_object_or_404(engine.episodes_of(self.play).exclude(revision=None), token=token)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, engine.OutOfTurnError | engine.CancelledError):
            return Response({"detail": str(exc)}, status=status.HTTP_409_CONFLICT)
        # Not its subclass, which asks for a second factor.
        if type(exc) is PermissionDenied:
            exc = PermissionDenied("Episodes need an agent token. A lead creates one on the Runs page.")
        return super().handle_exception(exc)

    def state_at(self, episode: Episode, turn: int, notes: Sequence[str] = ()) -> Response:
        """The same for as long as the episode lasts, so that a retried step gets the same answer."""
        position = episode.position
        finished = position.is_over and turn == position.turn
        redact, numbers = redactor_of(episode), range(1, turn + (not finished))
        seen = [asdict(position.observation(number).redacted(redact)) for number in numbers]
        for granted in (granted for observation in seen for granted in observation["evidence"]):
            where = [self.me.project.slug, episode.token]
            granted["images"] = [reverse("api-episode-image", args=[*where, n]) for n in granted["images"]]
        document = {
            "id": episode.token,
            "finished": finished,
            **({"points": True} if position.settings.points else {}),
            **position.settings.stated_rule,
            "observation": None if finished else seen.pop(),
            "earlier": seen,
            "repairs": (*position.turns[turn - 2].reply.repairs, *notes) if turn > 1 else (),
        }
        return Response(EpisodeSerializer(document).data)

    def step(self, token: UUID, action: str, serializer: type[serializers.Serializer[None]]) -> Response:
        episode, given = self.episode(token), self.valid(serializer)
        position, turn = episode.position, given["turn"]
        is_due = turn == position.turn and not position.is_over
        # A model's request would count as a stop. A program is better told.
        if action == "request_exam" and is_due and not position.observation(turn).may_request:
            raise InputError("No request is allowed in this turn. Send a stop.")
        reply = repaired(given | {"action": action})
        position = engine.step(episode, turn, reply)
        # Told and not stored, since a program's own names for fields could say which model it is.
        notes = [
            f"The field “{name}” is unknown, and was ignored." for name in unknown_fields(self.request.data)
        ]
        if position.is_over and turn == len(position.turns) and reply.location == Location():
            notes.append("No “final_location” was given, which scores 0.")
        if position.settings.points:
            if position.is_over and turn == len(position.turns) and not position.turns[-1].reply.point:
                notes.append("“final_location” has no usable “point”, which scores 0.")
        elif reply.sent_point:
            notes.append("This run was not asked to point, so “final_location.point” was ignored.")
        return self.state_at(episode, turn + 1, notes)


class Start(AgentView):
    @extend_schema(request=StartSerializer, responses={200: EpisodeSerializer, 204: None, 409: _CONFLICT})
    def post(self, request: Request, slug: str) -> Response:
        """Get the unfinished episode that has this key, or else start the next. 204 when none is left."""
        play, key = self.play, self.valid(StartSerializer)["key"]
        while episode := engine.next_episode(play, key):
            if not fail_if_held_back(episode):
                return self.state_at(episode, episode.position.turn)
        return Response(status=204)


class Current(AgentView):
    @extend_schema(responses=EpisodeSerializer)
    def get(self, request: Request, slug: str, episode_id: UUID) -> Response:
        """Where an episode stands."""
        episode = self.episode(episode_id)
        return self.state_at(episode, episode.position.turn)


class _JSONCalledAForm(BoundedJSONParser):
    """A step has nested fields, which no form can hold, and `curl -d` calls any body a form."""

    media_type = FormParser.media_type


class _StepView(AgentView):
    parser_classes = [BoundedJSONParser, _JSONCalledAForm, MultiPartParser]


class RequestExamination(_StepView):
    @extend_schema(request=RequestSerializer, responses={200: EpisodeSerializer, 409: _CONFLICT})
    def post(self, request: Request, slug: str, episode_id: UUID) -> Response:
        """Ask for one examination. It uses one step of the budget, whether or not anything is revealed."""
        return self.step(episode_id, "request_exam", RequestSerializer)


class Stop(_StepView):
    @extend_schema(request=StopSerializer, responses={200: EpisodeSerializer, 409: _CONFLICT})
    def post(self, request: Request, slug: str, episode_id: UUID) -> Response:
        """Give the answer. In a passive setting every turn is a stop, and more turns may follow."""
        return self.step(episode_id, "stop", StopSerializer)


class _AnyAccept(BaseContentNegotiation):
    """A client may well ask for `image/*`, which no renderer offers."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Image(AgentView):
    content_negotiation_class = _AnyAccept

    @extend_schema(responses={(200, "image/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, slug: str, episode_id: UUID, number: int) -> HttpResponse:
        """An image that has been revealed in this episode, as PNG or JPEG."""
        episode = self.episode(episode_id)
        granted = episode.position.pictures
        if not 1 <= number <= len(granted):
            raise Http404
        if fail_if_held_back(episode):
            raise engine.OutOfTurnError("This episode has been held back, and has ended. Start the next one.")
        image = get_object_or_404(
            self.me.project.images, sha256=shown_as(self.me.project, granted[number - 1])
        )
        # Not a FileResponse, which would add a file name.
        with open_shown(image) as file:
            return HttpResponse(
                file.read(), content_type=image.media_type, headers={"Cache-Control": "no-store"}
            )
