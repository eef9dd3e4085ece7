"""The Celery application."""

import logging
import os
import warnings

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.transport import TRANSPORT_ALIASES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workup.settings")
# Containers run as root. The danger that Celery warns of is pickled messages, and this app takes only JSON.
warnings.filterwarnings("ignore", category=SecurityWarning)
TRANSPORT_ALIASES["filesystem"] = "workup.backends.folder_queue:Transport"

app = Celery("workup")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# The web server's other threads would otherwise send to an unconfigured application.
app.set_default()


@signals.worker_ready.connect
def _start_chores(**_: object) -> None:
    from workup.chores import start_chores

    start_chores()


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """Celery would log in its own format, with the texts of errors, if nothing listened to this."""
    logging.captureWarnings(True)


@signals.worker_shutting_down.connect
def _leave_at_once_if_idle(**_: object) -> None:
    """Celery's own way out takes seconds. Whatever is cut short here would also survive a kill."""
    from projects.jobs import is_working

    if not is_working():
        os._exit(0)
