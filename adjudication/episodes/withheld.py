"""Holding a case back from a player, for the text in its images, and its identifiers from a model."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from adjudication.episodes import engine
from adjudication.episodes.models import Episode, Play
from adjudication.episodes.player import hidden_evidence_of
from cases.anonymising import redactor_for
from cases.outdated_stacks import OutdatedStacks
from cases.stack_upgrade import upgrade_stacks
from cases.text_search.places import shown_in, shown_places
from cases.text_search.searching import is_searching, pending_as_shown
from cases.text_search.withholding import Withheld, as_shown, why_held_back, with_copies
from projects.models import Project

_GIVEN_AWAY = (
    "It is held back, since one of its images shows text that gives the diagnosis away. "
    "Black that out or waive it under Checks, and resume the run."
)


def fail_if_held_back(episode: Episode) -> bool:
    """For a model or an agent, whose case is then missing until its run is resumed."""
    project, settings = episode.play.run.project, episode.play.run.settings
    is_hidden = hidden_evidence_of(episode.pinned.benchmark)
    units = episode.pinned.requestable if is_hidden else episode.pinned.evidence
    if is_hidden and settings.is_passive:
        units = [unit for unit in units if any(unit.id in turn for turn in episode.schedule)]
    pictures = {picture.sha256 for unit in units for picture in unit.images}
    stacks = {unit.stack.sha256 for unit in units if unit.stack and unit.images}
    if stacks:
        upgrade_stacks(project, among=as_shown(project, stacks))
    sources = as_shown(project, stacks)
    reason = why_held_back(project, as_shown(project, pictures), rendered_from=sources)
    if sources and not reason:
        reason = OutdatedStacks(project).why_held_back(sources)
    if not reason:
        given = pictures | stacks
        places = with_copies(project, (each for each in shown_places(episode.pinned) if each.sha256 in given))
        reason = _GIVEN_AWAY if Withheld(project, places).give_away(places) else ""
    if reason:
        engine.fail(episode, reason)
    return bool(reason)


def redactor_of(episode: Episode) -> Callable[[str], str]:
    return redactor_for(episode.play.run.project, episode.case.key, episode.pinned)


def withheld_episodes(play: Play) -> list[int]:
    """The ids of a doctor's that wait for a curator, as far as the next that does not."""

    def is_held(episode: Episode) -> bool:
        places = shown_places((episode.revision or episode.case.revision).record)
        return Withheld(play.run.project, places).hold(places)

    episodes = play.episodes.filter(case__is_retired=False).select_related("revision", "case__current")
    playing, waiting = (
        episodes.filter(state=each) for each in (Episode.State.PLAYING, Episode.State.WAITING)
    )
    return [each.pk for each in (*filter(is_held, playing), *takewhile(is_held, waiting.iterator(20)))]


def unsearched_for_doctor(episode: Episode) -> list[str]:
    project = episode.play.run.project
    is_open = episode.state == Episode.State.PLAYING and not episode.play.is_cancelled
    return pending_as_shown(project, shown_in(episode.pinned)) if is_open and is_searching(project) else []


def awaited_by_doctors() -> Iterator[tuple[Project, list[str]]]:
    plays = Play.objects.filter(player=Play.Player.DOCTOR, is_cancelled=False)
    playing = Episode.objects.filter(play__in=plays, state=Episode.State.PLAYING)
    for episode in playing.select_related("play__run__project"):
        yield episode.play.run.project, unsearched_for_doctor(episode)
