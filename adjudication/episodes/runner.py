"""Plays what is left of a model's run, several cases at once. Commands and jobs both come here."""

import threading
import time
import uuid

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet

from adjudication.episodes import engine
from adjudication.episodes.chat.client import ChatClient, ChatInterrupted
from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.chat.faults import ChatError
from adjudication.episodes.conversations import NoUsableReplyError, play_episode, play_script
from adjudication.episodes.model_runs import options_of
from adjudication.episodes.models import Episode, Play, Runner
from adjudication.episodes.player import CaseFailedError, Prompts, player_of
from adjudication.episodes.runs import counts
from adjudication.episodes.withheld import fail_if_held_back
from cases.revisions import benchmark_of
from projects.jobs import lease_end
from projects.progress import CancelledError, Progress, Warn, to_the_end
from projects.purged_text import purged_texts
from projects.transactions import writing
from scoring.errors import InputError

# So that an endpoint that is down does not fail every case in turn.
ENDPOINT_FAILURES_IN_A_ROW = 5
_TICK = 0.2

State = Episode.State


def cases_left(play: Play) -> int:
    found = counts(play)
    return found[State.WAITING] + found[State.PLAYING]


def play_run(play: Play, progress: Progress, warn: Warn = lambda _: None) -> None:
    """Returns when every case has ended, or the run is cancelled. Whatever else stops it is raised."""
    lease = _Lease(play, progress)
    try:
        while lease.keep_while_wanted():
            _Lanes(play, lease, warn).play(progress)
    except BaseException as error:
        if isinstance(error, CancelledError):
            # The run keeps its job, so that a retry of that goes on with it.
            lease.release(error=str(error))
        elif isinstance(error, InputError):
            lease.release(error=str(error), job=None)
        else:
            lease.release()
        raise


class _Lease:
    """The sole right to play a run, so that a command and a job never both pay for a turn."""

    def __init__(self, play: Play, progress: Progress) -> None:
        self._play, self._holder = play, uuid.uuid4()
        self._renewed = time.monotonic()
        runners = Runner.objects.filter(pk=play.pk)
        found = runners.get()
        # A holder that was killed stops renewing, so its lease is worth waiting out.
        while (runner := runners.get()).is_held and runner.lease_until == found.lease_until:
            progress("Waiting for an earlier attempt to end", 0, 0)
            time.sleep(_TICK)
        with writing(play.run.project):
            if runners.get().is_held:
                raise InputError(
                    f"Run {play.run.number} is being played already. Follow it on the Runs page."
                )
            runners.update(holder=self._holder, lease_until=lease_end(), error="", trouble="")

    @property
    def _mine(self) -> QuerySet[Runner]:
        return Runner.objects.filter(pk=self._play.pk, holder=self._holder)

    def is_wanted(self) -> bool:
        """Call this often, since it also renews the lease."""
        if time.monotonic() - self._renewed > settings.WORKUP_JOB_LEASE_SECONDS / 6:
            self._mine.update(lease_until=lease_end())
            self._renewed = time.monotonic()
        return self._mine.filter(play__is_cancelled=False).exists()

    def keep_while_wanted(self) -> bool:
        # Under the lock, so that a resume either is seen here, or finds the run idle and starts a job.
        with writing(self._play.run.project):
            if self.is_wanted() and cases_left(self._play):
                self._play.episodes.filter(state=State.PLAYING).update(state=State.WAITING)
                return True
            self.release(job=None)
            return False

    def note(self, trouble: str) -> None:
        self._mine.update(trouble=self._cleaned(trouble))

    def release(self, error: str = "", **more: object) -> None:
        self._mine.update(holder=None, lease_until=None, trouble="", error=self._cleaned(error), **more)

    def _cleaned(self, text: str) -> str:
        """An endpoint's error may quote anything, and ``update`` passes by the cleaning of saved rows."""
        return text and purged_texts(self._play.run.project).cleaned(text)


class _Lanes:
    """Threads that each take the next case, until none is left or one of them calls a stop."""

    def __init__(self, play: Play, lease: _Lease, warn: Warn) -> None:
        runner, config = Runner.objects.get(pk=play.pk), play.run.extra["run_config"]
        self._play, self._lease, self._count = play, lease, runner.concurrency
        self._script = player_of(benchmark_of(play.run.project)).scripts.get(play.run.settings.setting)
        self._prompts = config["prompts"]
        self._client = ChatClient(endpoint_named(runner.endpoint), play.run.settings.model)
        self._warn, self._trouble = warn, ""
        self._stop = self._client.stop
        self._errors: list[Exception] = []
        self._endpoint_failures = 0

    def play(self, progress: Progress) -> None:
        ended = [threading.Event() for _ in range(self._count)]
        with self._client:
            try:
                for lane, event in enumerate(ended):
                    threading.Thread(target=self._lane, args=(f"lane {lane}", event), daemon=True).start()
                self._watch(ended, progress, "Playing cases")
            except KeyboardInterrupt:
                self._stop.set()
                self._watch(ended, progress, "Saving the replies on their way (Ctrl-C again drops them)")
                raise
            except CancelledError:
                self._stop.set()
                self._watch(ended, to_the_end(progress), "Saving the replies on their way")
                raise
            finally:
                self._stop.set()
        if self._errors:
            raise self._errors[0]

    def _watch(self, ended: list[threading.Event], progress: Progress, stage: str) -> None:
        for event in ended:
            is_over = False
            while not is_over:
                is_over = event.wait(_TICK)
                if not self._lease.is_wanted():
                    self._stop.set()
                if (trouble := self._client.trouble) != self._trouble:
                    self._trouble = trouble
                    self._lease.note(trouble)
                    if trouble:
                        self._warn(f"{trouble} Trying again.")
                found = counts(self._play)
                progress(stage, found[State.FINISHED] + found[State.FAILED], sum(found.values()))

    def _lane(self, key: str, ended: threading.Event) -> None:
        try:
            # Its own copy, since the engine refreshes it.
            play = Play.objects.select_related("run__project").get(pk=self._play.pk)
            while not self._stop.is_set() and (episode := engine.next_episode(play, key)):
                # The token limit may have been raised meanwhile.
                play.run.refresh_from_db(fields=["extra"])
                self._client.options = options_of(play.run)
                self._play_one(episode)
        except (ChatInterrupted, engine.CancelledError):
            pass
        except Exception as error:
            self._errors.append(error)
            self._stop.set()
        finally:
            connection.close()
            ended.set()

    def _play_one(self, episode: Episode) -> None:
        # At the start, so that no turn is paid for in vain.
        if fail_if_held_back(episode):
            return
        try:
            if self._script:
                play_script(episode, self._client, self._script, Prompts(self._prompts))
            else:
                play_episode(episode, self._client, self._prompts)
        except CaseFailedError as error:
            engine.fail(episode, str(error), is_own=isinstance(error, NoUsableReplyError))
        except ChatError as error:
            if error.fatal:
                raise
            engine.fail(episode, str(error))
            # Otherwise a few cases that can never be played would stop every resume before the rest.
            if error.is_particular or episode.has_failed:
                return
            self._endpoint_failures += 1
            if self._endpoint_failures >= ENDPOINT_FAILURES_IN_A_ROW:
                raise InputError(f"{ENDPOINT_FAILURES_IN_A_ROW} cases in a row failed. {error}") from None
        else:
            self._endpoint_failures = 0
