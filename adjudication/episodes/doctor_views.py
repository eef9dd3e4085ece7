"""A doctor works cases up in the browser, under a model's rules. Of a case they get only an Observation."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from adjudication.episodes import baselines
from adjudication.episodes.baselines import DOCTORS, State, baselines_of
from adjudication.episodes.engine import CancelledError, OutOfTurnError
from adjudication.episodes.forms import TurnForm
from adjudication.episodes.models import Episode, Play
from adjudication.episodes.rules import Position
from adjudication.episodes.runs import counts, require_engine, set_cancelled
from adjudication.episodes.withheld import unsearched_for_doctor, withheld_episodes
from adjudication.review.blinding.identifiers import identifier_mask
from adjudication.review.panes import belief_bars
from adjudication.review.views.awaiting_search import until_searched
from adjudication.review.views.pictures import image_response
from adjudication.review.views.room import go_to
from cases.removed_images import shown_as
from cases.terms.suggestions import FIELDS, suggest
from cases.text_search.withholding import WAITS
from projects.access import for_roles
from projects.models import Member
from scoring.errors import InputError
from scoring.wording import count_of

_SEEN_ELSEWHERE = "You have seen that case elsewhere, so it is left out of your baseline."
_PLAYED_ELSEWHERE = (
    "You answered that turn in another tab, and that answer counts. What you typed here is below."
)


def _room_context(position: Position) -> dict[str, Any]:
    seen = [position.observation(turn) for turn in range(1, position.turn + 1)]
    units = [
        {"pane": f"{observation.turn}-{place}", "granted": granted}
        for observation in seen
        for place, granted in enumerate(observation.evidence)
    ]
    replies = [turn.reply for turn in position.turns]
    differentials = [(), *(reply.differential for reply in replies)]
    turns = [
        {
            "bars": belief_bars(reply.differential, before),
            "request": reply.request,
            "came": [granted.description for granted in after.evidence],
            "pane": f"{after.turn}-0" if after.evidence else "",
        }
        for reply, before, after in zip(replies, differentials, seen[1:], strict=False)
    ]
    now = seen[-1]
    return {
        "now": now,
        "units": units,
        "turns": turns,
        "first_pane": f"{now.turn}-0" if len(now.evidence) == 1 else "",
    }


@for_roles(*DOCTORS)
def card(request: HttpRequest, me: Member) -> HttpResponse:
    rows = []
    for play in baselines_of(me).filter(is_cancelled=False):
        baselines.drop_spoiled(play)
        if (progress := _progress(play))["left"]:
            rules = play.run.settings.model_dump(include={"setting", "reveal"})
            rows.append({"number": play.run.number, **rules, **progress})
    return render(request, "episodes/_baseline_card.html", {"baselines": rows})


@for_roles(*DOCTORS)
@require_POST
def start(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    play = get_object_or_404(baselines_of(me), run__number=number)
    if "give_up" not in request.POST:
        return _go_on(request, me, play)
    set_cancelled(play, True, by=me)
    messages.info(request, "You have given up the rest of your baseline. The project's lead can resume it.")
    return redirect("project", me.project.slug)


@for_roles(*DOCTORS)
def room(request: HttpRequest, me: Member, episode_id: UUID) -> HttpResponse:
    # Nothing is stored. The script asks only so that it leaves the page once the server is known to answer.
    if "later" in request.POST:
        return go_to(request, reverse("project", args=[me.project.slug]))
    episode = _own_episode(me, episode_id)
    play, form = episode.play, TurnForm(request.POST) if request.method == "POST" else None
    if not form and (waiting := until_searched(request, me.project, unsearched_for_doctor(episode))):
        return waiting
    if "recognised" in request.POST:
        if episode.state == State.FINISHED:
            messages.warning(request, "That case was finished in another tab, so it stays in your baseline.")
        baselines.recognise(episode)
        return _go_on(request, me, play)
    if form and form.is_valid() and (onward := _play_turn(request, me, episode, form)):
        return onward
    baselines.drop_spoiled(play)
    episode.refresh_from_db(fields=["state"])
    if episode.state == State.DROPPED:
        messages.info(request, _SEEN_ELSEWHERE)
    elif play.is_cancelled:
        messages.info(request, str(CancelledError()))
    if episode.state != State.PLAYING or play.is_cancelled or episode.case.is_retired:
        return redirect("project", me.project.slug)
    if episode.pk in withheld_episodes(play):
        messages.info(request, WAITS)
        return _go_on(request, me, play)
    position = episode.position
    context = identifier_mask(me, episode.case).over(_room_context(position)) | {
        "form": form or TurnForm(carried=position.turns[-1].reply.differential if position.turns else ()),
        "points": position.settings.points and bool(position.pictures),
        **position.settings.stated_rule,
        "token": episode.token,
        "progress": _progress(play),
        "sides": require_engine(me.project, baselines.BASELINES).sides,
    }
    return render(request, "episodes/room.html", context)


@for_roles(*DOCTORS)
@require_GET
def image(request: HttpRequest, me: Member, episode_id: UUID, number: int) -> HttpResponse:
    granted = _own_episode(me, episode_id).position.pictures
    if not 1 <= number <= len(granted):
        raise Http404
    return image_response(request, me, shown_as(me.project, granted[number - 1]))


@for_roles(*DOCTORS)
@require_GET
def terms(request: HttpRequest, me: Member) -> JsonResponse:
    """Without the project's own terminologies, which may well list its answers."""
    field, query, within = (request.GET.get(name, "")[:300] for name in ("field", "q", "within"))
    found = suggest(None, field, query, within) if field in FIELDS else []
    return JsonResponse({"results": [{"text": each.text} for each in found]})


def _own_episode(me: Member, token: UUID) -> Episode:
    started = Episode.objects.filter(play__in=baselines_of(me), revision__isnull=False)
    return get_object_or_404(started.select_related("revision", "case", "play__run__project"), token=token)


def _progress(play: Play) -> dict[str, int]:
    found = counts(play)
    done, left = found[State.FINISHED], found[State.WAITING] + found[State.PLAYING]
    return {"done": done, "left": left, "total": done + left, "playing": found[State.PLAYING]}


def _play_turn(request: HttpRequest, me: Member, episode: Episode, form: TurnForm) -> HttpResponse | None:
    """None if the page was out of date. It is then shown at the present turn, with what was typed."""
    try:
        baselines.take_turn(episode, form.cleaned_data["turn"], form.reply())
    except CancelledError:
        return _go_on(request, me, episode.play)
    except OutOfTurnError:
        if episode.state == State.PLAYING:
            form.add_error(None, _PLAYED_ELSEWHERE)
            return None
        messages.warning(request, "That case was finished in another tab, and the answer given there stands.")
    except InputError as error:
        messages.warning(request, str(error))
    if episode.state == State.DROPPED:
        messages.info(request, _SEEN_ELSEWHERE)
    return _go_on(request, me, episode.play)


def _go_on(request: HttpRequest, me: Member, play: Play) -> HttpResponse:
    try:
        if episode := baselines.next_case(play):
            return go_to(request, reverse("baseline-room", args=[me.project.slug, episode.token]))
        if left := (progress := _progress(play))["left"]:
            messages.info(
                request, f"{count_of(left, 'case waits', 'cases wait')} for a curator. Come back later."
            )
        else:
            messages.success(
                request, f"Your baseline is complete, with {count_of(progress['done'], 'case')}."
            )
    except CancelledError as error:
        messages.info(request, str(error))
    return go_to(request, reverse("project", args=[me.project.slug]))
