"""What every worker does besides jobs."""

import os
import threading
import time
from contextlib import suppress
from functools import partial

from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError, connection, transaction

from adjudication.curation.text_search import search_everywhere
from adjudication.episodes.withheld import awaited_by_doctors
from adjudication.purge.models import OwedDeletion
from adjudication.purge.pending_deletions import finish_purges
from adjudication.results.plans import start_following
from adjudication.results.preparing import score_when_quiet, store_gold_when_quiet
from adjudication.review.leases import reserved_until
from adjudication.review.models import Read
from adjudication.review.refreshing import refresh_stale_everywhere
from adjudication.review.reminders import start_reminding
from cases.intake import quarantine
from cases.models import HeldUpload
from cases.project_checks import check_changed_projects
from cases.uploads import discard_expired
from projects.authentication.attempts import forget_old_attempts
from projects.jobs import LIVE, delete_stale_uploads, start_sweeping
from projects.models import Job
from projects.workers import finish_chores, is_working, pulse_file, repeat, store_pulse
from workup.home import clear_scratch
from workup.resting import LINGERING_SECONDS, RESTING, RESTS_AFTER, Writes


def start_chores() -> None:
    # Made first, so that no write falls between a chore's first round and the watch.
    rest = _Rest(float(os.environ[RESTS_AFTER])) if RESTS_AFTER in os.environ else None
    start_sweeping(pulse_file().touch if rest else store_pulse)
    start_reminding()
    start_following()
    repeat(refresh_stale_everywhere, every=2, name="questions")
    repeat(partial(score_when_quiet, {}), every=15, name="scores")
    repeat(partial(store_gold_when_quiet, {}), every=30, name="gold")
    repeat(partial(check_changed_projects, {}), every=10, name="checks")
    # Its child process has a low priority, so it needs no rest.
    repeat(partial(search_everywhere, awaited_by_doctors), every=1, name="text in images", longest_rest=0)
    repeat(tidy, every=60, name="tidying", follows_writes=False)
    if rest:
        threading.Thread(target=rest.when_done, name="resting", daemon=True).start()


def tidy() -> None:
    clear_scratch()
    discard_expired()
    quarantine.sweep()
    forget_old_attempts()
    SessionStore.clear_expired()
    delete_stale_uploads(held=set(HeldUpload.objects.values_list("stored", flat=True)))
    finish_purges()


class _Rest:
    """Ends the worker once it has nothing to do: see `workup.resting`."""

    def __init__(self, quiet_seconds: float) -> None:
        self._quiet_seconds = quiet_seconds
        self._writes = Writes(connection.settings_dict["NAME"])
        self._version, self._written_at = self._writes.version(), time.monotonic()
        self._leased_at_start = reserved_until()

    def when_done(self) -> None:
        while True:
            time.sleep(0.5)
            with suppress(DatabaseError):
                if self._is_due():
                    # The lock lasts until the process has gone, so every later write wakes a new worker.
                    with transaction.atomic():
                        if self._is_due():
                            os._exit(RESTING)

    def _is_due(self) -> bool:
        if (version := self._writes.version()) != self._version:
            self._version, self._written_at = version, time.monotonic()
        quiet = time.monotonic() - self._written_at
        return (
            quiet >= self._quiet_seconds
            and (quiet >= LINGERING_SECONDS or not self._has_anyone_read())
            and not (is_working() or Job.objects.filter(state__in=LIVE).exists())
            and not OwedDeletion.objects.exists()
            and finish_chores(self._written_at)
        )

    def _has_anyone_read(self) -> bool:
        """Then the reader's next key press would only start another worker."""
        reads = Read.objects.filter(state__in=(Read.State.DRAFT, Read.State.SUBMITTED))
        return reads.filter(lease_until__gt=self._leased_at_start).exists()
