"""What every worker does besides jobs."""

from functools import partial

from django.contrib.sessions.backends.db import SessionStore

from adjudication.curation.text_search import search_everywhere
from adjudication.episodes.withheld import awaited_by_doctors
from adjudication.purge.pending_deletions import finish_purges
from adjudication.results.plans import start_following
from adjudication.results.project_scores import score_when_quiet
from adjudication.review.refreshing import refresh_stale_everywhere
from adjudication.review.reminders import start_reminding
from adjudication.review.stored_gold import store_gold_when_idle
from cases.intake import quarantine
from cases.models import HeldUpload
from cases.project_checks import check_changed_projects
from cases.uploads import discard_expired
from projects.authentication.attempts import forget_old_attempts
from projects.jobs import delete_stale_uploads, start_sweeping
from projects.workers import repeat


def start_chores() -> None:
    start_sweeping()
    start_reminding()
    start_following()
    repeat(refresh_stale_everywhere, every=2, name="questions")
    repeat(partial(score_when_quiet, {}), every=15, name="scores")
    repeat(store_gold_when_idle, every=30, name="gold")
    repeat(partial(check_changed_projects, {}), every=10, name="checks")
    # Its child process has a low priority, so it needs no rest.
    repeat(partial(search_everywhere, awaited_by_doctors), every=1, name="text in images", longest_rest=0)
    repeat(tidy, every=60, name="tidying")


def tidy() -> None:
    discard_expired()
    quarantine.sweep()
    forget_old_attempts()
    SessionStore.clear_expired()
    delete_stale_uploads(held=set(HeldUpload.objects.values_list("stored", flat=True)))
    finish_purges()
