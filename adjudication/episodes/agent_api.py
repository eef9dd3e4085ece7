"""The API through which an agent plays. Whatever it says of a case comes from an `Observation`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers, status
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes import engine
from adjudication.episodes.agent_serializers import (
    EpisodeSerializer,
    RequestSerializer,
    StartSerializer,
    StopSerializer,
    unknown_fields,
)
from adjudication.episodes.models import Episode, Play
from adjudication.episodes.replies import repaired
from adjudication.episodes.runs import plays_of
from adjudication.episodes.withheld import fail_if_held_back
from adjudication.trajectories.records import Location
from cases.removed_images import shown_as
from cases.shown_pictures import open_shown
from projects.api_base import ProjectAPIView
from projects.models import Role
from scoring.errors import InputError

_CONFLICT = OpenApiResponse(description="The step is for another turn, or the run is cancelled or withdrawn.")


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
        seen = [asdict(position.observation(number)) for number in range(1, turn + (not finished))]
        for granted in (granted for observation in seen for granted in observation["evidence"]):
            where = [self.me.project.slug, episode.token]
            granted["images"] = [reverse("api-episode-image", args=[*where, n]) for n in granted["images"]]
        document = {
            "id": episode.token,
            "finished": finished,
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


class RequestExamination(AgentView):
    @extend_schema(request=RequestSerializer, responses={200: EpisodeSerializer, 409: _CONFLICT})
    def post(self, request: Request, slug: str, episode_id: UUID) -> Response:
        """Ask for one examination. It uses one step of the budget, whether or not anything is revealed."""
        return self.step(episode_id, "request_exam", RequestSerializer)


class Stop(AgentView):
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
