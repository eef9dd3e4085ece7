"""The Celery application. Only the processes that send or do jobs load it."""

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

TRANSPORT_ALIASES["filesystem"] = "projects.folder_queue:Transport"

app = Celery("workup")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Other threads would otherwise find an unconfigured application.
app.set_default()
