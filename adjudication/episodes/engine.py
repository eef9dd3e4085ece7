"""Playing an episode. Agents, models and doctors all go through these functions."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from adjudication.episodes.models import Episode, Play, corrected_findings
from adjudication.episodes.replies import Reply
from adjudication.episodes.rules import PlayedTurn, Position, comes_along, resolve, schedule_for
from adjudication.review.loading import case_gold
from adjudication.trajectories.models import Run, Trajectory
from adjudication.trajectories.points import GivenPoint
from adjudication.trajectories.records import BaseTrajectory, ExamRequest
from cases.picture_sizes import shown_size
from cases.revisions import mark_changed
from projects.purged_text import purged_texts
from projects.transactions import writing
from scoring.digests import digest
from scoring.errors import InputError
from scoring.matching.matcher import VERSION as MATCHER_VERSION

State = Episode.State


class OutOfTurnError(InputError):
    """The step is for another turn, or that turn was played otherwise."""


class CancelledError(InputError):
    def __init__(self) -> None:
        super().__init__("This run has been cancelled. Ask the project's lead to resume it.")


def episodes_of(play: Play) -> QuerySet[Episode]:
    return play.episodes.select_related("revision", "case")


def next_episode(play: Play, key: str = "", among: Q | None = None) -> Episode | None:
    """The unfinished episode that was started with this key, or else a new one. None if none is left.

    Players that work on several episodes at once give each line of work its own key.
    """
    with writing(play.run.project):
        _check_live(play)
        episodes = episodes_of(play).filter(among or Q(), case__is_retired=False)
        if episode := episodes.filter(state=State.PLAYING, started_with=digest(key)).first():
            return episode
        if episode := episodes.filter(state=State.WAITING).first():
            episode.state, episode.started_with = State.PLAYING, digest(key)
            if episode.revision is None:
                _pin(episode)
            episode.save()
        return episode


def step(episode: Episode, turn: int, reply: Reply, details: Mapping[str, Any] | None = None) -> Position:
    """Play a turn. Sending the same reply for it again changes nothing, and so is safe."""
    play = episode.play
    with writing(play.run.project):
        episode.refresh_from_db(fields=["state", "turns"])
        position = episode.position
        reply = _with_point(reply, position, turn, is_resized=bool((details or {}).get("changed_pictures")))
        if purged := purged_texts(play.run.project):
            reply = Reply.model_validate(purged.cleaned(reply.model_dump(mode="json")))
        if 1 <= turn < position.turn:
            if position.turns[turn - 1].reply != _within_rules(reply, position, turn):
                raise OutOfTurnError(f"Turn {turn} has been played with another reply, which stands.")
            return position
        if episode.state != State.PLAYING:
            raise OutOfTurnError("This episode has ended. Start the next one.")
        if turn != position.turn:
            raise OutOfTurnError(f"This episode is at turn {position.turn}, and not at turn {turn}.")
        _check_live(play)
        played = _played(episode, position, _within_rules(reply, position, turn), details or {})
        episode.turns = [*episode.turns, played.model_dump(mode="json")]
        if (position := episode.position).is_over:
            _finish(episode, position)
        episode.save(update_fields=["state", "turns"])
        return position


def note_turn(episode: Episode, turn: int, details: Mapping[str, Any]) -> None:
    """A scripted episode has finished this turn. Noting it again changes nothing."""
    with writing(episode.play.run.project):
        _check_live(episode.play)
        episode.refresh_from_db(fields=["turns"])
        if turn > len(episode.turns):
            episode.turns = [*episode.turns, dict(details)]
            episode.save(update_fields=["turns"])


def end_script(episode: Episode, record: BaseTrajectory) -> None:
    with writing(episode.play.run.project):
        episode.refresh_from_db(fields=["state", "turns"])
        if episode.state == State.PLAYING:
            _store(episode, record, {"turns": episode.turns})
            episode.save(update_fields=["state"])


def fail(episode: Episode, error: str, *, is_own: bool = False) -> None:
    """The model's own failure counts as wrong, and any other is missing. Finished turns stay for a retry."""
    with writing(episode.play.run.project):
        if Episode.objects.filter(pk=episode.pk, state=State.PLAYING).update(
            state=State.FAILED, has_failed=True
        ):
            run = Run.objects.get(pk=episode.play.pk)
            run.failures[episode.case.key] = error
            if is_own:
                run.own_failures.append(episode.case.key)
            run.save(update_fields=["failures", "own_failures"])


def put_back(play: Play, *, own_too: bool = False, cases: Sequence[int] | None = None) -> None:
    """Cases that are missing wait to be played again. A second chance for the player is put on record."""
    with writing(play.run.project):
        run = Run.objects.get(pk=play.pk)
        failed = play.episodes.filter(state=State.FAILED, **{} if cases is None else {"case__in": cases})
        own = failed.filter(case__key__in=run.own_failures)
        if not own_too:
            failed = failed.exclude(case__key__in=run.own_failures)
        elif own.exists():
            for episode in own:
                episode.calls.filter(turn__gt=len(episode.turns)).update(is_written_off=True)
            config = run.extra["run_config"]
            config["second_chances"] = config.get("second_chances", 0) + len(own)
        keys = set(failed.values_list("case__key", flat=True))
        failed.update(state=State.WAITING)
        run.failures = {key: error for key, error in run.failures.items() if key not in keys}
        run.own_failures = [key for key in run.own_failures if key not in keys]
        run.save(update_fields=["failures", "own_failures", "extra"])
        play.run.refresh_from_db(fields=["failures", "own_failures", "extra"])


def _check_live(play: Play) -> None:
    play.refresh_from_db(fields=["is_cancelled"])
    if play.is_cancelled:
        raise CancelledError


def _pin(episode: Episode) -> None:
    play, case = episode.play, episode.case
    settings = play.run.settings
    released = case.released.filter(version=settings.release).first()
    if settings.release and not released:
        raise InputError(f"Release {settings.release} has been withdrawn, so this run cannot go on.")
    episode.revision = released.revision if released else case.revision
    gives_findings = settings.setting == "oracle-findings"
    if settings.is_passive or gives_findings:
        reference = released.reference if released else case_gold(case).reference
        episode.schedule = schedule_for(reference, settings, f"{play.seed}:{case.key}")
        if gives_findings:
            episode.findings = corrected_findings(reference, episode.revision.record)


def _with_point(reply: Reply, position: Position, turn: int, *, is_resized: bool) -> Reply:
    """Only an answer has one, and only on what had been shown by its turn."""
    changes: dict[str, object] = {"sent_point": None}
    is_playable = 1 <= turn <= position.turn - position.is_over
    if position.settings.points and is_playable and _within_rules(reply, position, turn).action == "stop":
        given = GivenPoint(reply.sent_point, position.pictures_by(turn), is_resized=is_resized)
        point, repairs = given.read(shown_size)
        changes |= {"point": point, "repairs": (*reply.repairs, *repairs)}
    return reply.model_copy(update=changes)


def _within_rules(reply: Reply, position: Position, turn: int) -> Reply:
    if reply.action == "stop" or position.observation(turn).may_request:
        return reply
    repairs = (*reply.repairs, "No request was allowed, so the reply counted as a stop.")
    return reply.model_copy(update={"action": "stop", "request": "", "repairs": repairs})


def _played(episode: Episode, position: Position, reply: Reply, details: Mapping[str, Any]) -> PlayedTurn:
    if reply.action == "stop":
        return PlayedTurn(reply=reply, details=dict(details))
    found = resolve(case_gold(episode.case), reply.request, position.revealed, position.case)
    along = comes_along(position.case, position.settings.reveal, reply.request, found.unit, position.revealed)
    return PlayedTurn(
        reply=reply,
        request=ExamRequest(text=reply.request, revealed=found.unit, refusal=found.refusal, along=along),
        decision={"resolution_reason": found.reason, "matcher_version": MATCHER_VERSION},
        details=dict(details),
    )


def _finish(episode: Episode, position: Position) -> None:
    # Under the names that an imported trajectory has, since a run is exported in the same form.
    extra = {
        "turns": [
            turn.details | {"parse_warning": " ".join(turn.reply.repairs) or None} for turn in position.turns
        ],
        "requests": [turn.decision for turn in position.turns if turn.request],
    }
    _store(episode, position.as_trajectory(), extra)


def _store(episode: Episode, record: BaseTrajectory, extra: Mapping[str, Any]) -> None:
    run = episode.play.run
    Trajectory.objects.create(
        run=run,
        case=episode.case,
        revision_id=episode.revision_id or 0,
        kind=record.kind,
        data=record.model_dump(mode="json"),
        extra=extra,
    )
    episode.state = State.FINISHED
    mark_changed(run.project, [episode.case_id])
