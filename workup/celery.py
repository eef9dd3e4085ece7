"""The Celery application."""

import os
import warnings

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.transport import TRANSPORT_ALIASES

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "workup.settings")
# Containers run as root. The danger that Celery warns of is pickled messages, and this app takes only JSON.
warnings.filterwarnings("ignore", category=SecurityWarning)
TRANSPORT_ALIASES["filesystem"] = "workup.broker:Transport"

app = Celery("workup")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# The web server's other threads would otherwise send to an unconfigured application.
app.set_default()


@signals.worker_ready.connect
def _resume_lost_jobs(**_: object) -> None:
    from projects.jobs import start_sweeping

    start_sweeping()


@signals.worker_ready.connect
def _send_reminders(**_: object) -> None:
    from adjudication.review.reminders import start_reminding

    start_reminding()
