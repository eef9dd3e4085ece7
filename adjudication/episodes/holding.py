"""Holding a case back from a player, for the text in its images."""

from itertools import takewhile

from adjudication.episodes import engine
from adjudication.episodes.models import Episode, Play
from cases.text_search.gate import why_held_back
from cases.text_search.places import shown_in
from cases.text_search.withholding import as_shown, withheld_as_shown


def fail_if_held_back(episode: Episode) -> bool:
    """For a model or an agent, whose case is then missing until its run is resumed."""
    project, settings = episode.play.run.project, episode.play.run.settings
    units = episode.pinned.requestable if settings.benchmark == "workup" else episode.pinned.evidence
    if settings.benchmark == "workup" and settings.is_passive:
        units = [unit for unit in units if any(unit.id in turn for turn in episode.schedule)]
    pictures = as_shown(project, (picture.sha256 for unit in units for picture in unit.images))
    stacks = as_shown(project, (unit.stack.sha256 for unit in units if unit.stack and unit.images))
    if reason := why_held_back(project, pictures, rendered_from=stacks):
        engine.fail(episode, reason)
    return bool(reason)


def withheld_episodes(play: Play) -> list[int]:
    """The ids of those that wait for a curator, as far as the next that does not.

    A doctor, like a reader, does not wait for the search.
    """
    if not (withheld := withheld_as_shown(play.run.project)):
        return []

    def is_held(episode: Episode) -> bool:
        return bool(withheld & shown_in((episode.revision or episode.case.revision).record))

    episodes = play.episodes.filter(case__is_retired=False).select_related("revision", "case__current")
    playing, waiting = (
        episodes.filter(state=each) for each in (Episode.State.PLAYING, Episode.State.WAITING)
    )
    return [each.pk for each in (*filter(is_held, playing), *takewhile(is_held, waiting.iterator(20)))]
